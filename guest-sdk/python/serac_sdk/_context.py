from datetime import datetime, timedelta
from typing import TypeVar, cast

from . import _config, _wire
from ._scalars import EPOCH
from ._schema import Column, Schema

_T = TypeVar("_T")


class Context:
    """What a task is told when it opens."""

    source: Schema
    target: Schema
    keys: tuple[tuple[Column, Column], ...]
    """The source and target columns of the task's `on`. A transform has none."""
    run_id: str
    run_timestamp: datetime
    """In UTC. The task's clock stands still at this time."""
    reads_changes: bool
    """Whether the source is a change feed, with `_change_type`, `_commit_version` and `_commit_timestamp`."""

    def __init__(self, given: _wire.Context) -> None:
        options = dict(given.options)
        self._case_sensitive = options.get("case-sensitive") == "true"
        self._config = given.config
        self.source = Schema("source", given.source, self._case_sensitive)
        self.target = Schema("target", given.target, self._case_sensitive)
        self.keys = tuple((self.source._columns[left], self.target._columns[right]) for left, right in given.keys)
        self.run_id = given.run_id
        self.run_timestamp = EPOCH + timedelta(microseconds=given.run_timestamp)
        self.reads_changes = options.get("reads") == "changes"

    def config(self, kind: type[_T]) -> _T:
        """The task's `config` as a dataclass, a TypedDict or a dict. An unknown, missing or mistyped key raises."""
        return cast(_T, _config.load(self._config, kind))
