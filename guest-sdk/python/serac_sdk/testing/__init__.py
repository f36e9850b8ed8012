"""Runs a task or a SQL function natively, on rows written out in a test.

Values cross the same buffers as under Serac, and answers are checked by the same rules. The sandbox's limits, its
stopped clock and its casts of copied columns are absent: `serac test` has those.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from .. import _wire
from .._columns import parse_columns
from .._context import Context
from .._instance import Instance, opener
from .._scalars import EPOCH
from .._schema import Schema
from ._call import call
from ._merge import Merge

__all__ = ["Outcome", "call", "run"]


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, Any]]
    """The target afterwards: its remaining rows in their order, then the inserted ones."""
    rejects: list[tuple[dict[str, Any], str]]
    """Each rejected source row, with its reason."""
    counters: dict[str, int] = field(default_factory=dict)
    """What the task counted."""


def run(
    task: object,
    *,
    source_columns: str,
    source: Sequence[Mapping[str, Any]],
    target_columns: str | None = None,
    target: Sequence[Mapping[str, Any]] = (),
    on: Sequence[str] = (),
    config: Mapping[str, Any] | None = None,
    case_sensitive: bool = False,
    reads_changes: bool = False,
    run_timestamp: datetime = EPOCH,
) -> Outcome:
    """Merges `source` into `target`, in one batch. What the task raises passes through.

    Columns are written as in CREATE TABLE: `id BIGINT NOT NULL, tags ARRAY<STRING>`. The target's default to the
    source's. A row is a dict, in which a column that is left out is NULL. Repeats come in the order given.
    """
    source_fields, target_fields = parse_columns(source_columns), parse_columns(target_columns or source_columns)
    left, right = Schema("source", source_fields, case_sensitive), Schema("target", target_fields, case_sensitive)
    options = [("case-sensitive", "true")] * case_sensitive + [("reads", "changes")] * reads_changes
    given = _wire.Context(
        source=source_fields,
        target=target_fields,
        keys=[(left[name]._number, right[name]._number) for name in on],
        config=json.dumps(dict(config or {})),
        run_id="test",
        run_timestamp=(run_timestamp - EPOCH) // timedelta(microseconds=1),
        options=options,
    )
    instance = Instance(opener(task), given)
    merge = Merge(Context(given), instance.plan, source, target)
    answer = instance.apply(merge.batch())
    rows, rejects = merge.outcome(answer)
    counters = {key.removeprefix("count:"): int(amount) for key, amount in answer.options}
    return Outcome(rows, rejects, counters)
