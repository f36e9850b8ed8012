"""Turns what a function under `rows` returns into a batch's actions."""

from collections.abc import Iterable
from typing import Any

from . import _wire
from ._action import Action
from ._actions import Actions
from ._encode import encode_frozen
from ._error import Error, as_unicode, brief
from ._freeze import Freezer


class Answer:
    """Gathers a batch's actions, in the order that the function gives them."""

    def __init__(self, actions: Actions, freeze: Freezer, name: str) -> None:
        self._actions = actions
        self._freeze = freeze
        self._name = name
        self._written: list[tuple[Any, ...]] = []
        self._copy = _wire.COPY if actions._plan._copied else 0

    def add(self, action: Action[Any], row: int) -> None:
        kind, payload, actions = action._verb, action._payload, self._actions
        if kind == _wire.REJECT:
            actions._reasons.append(as_unicode(str(payload)))
        elif kind != _wire.DELETE:
            if action._copy:
                kind |= self._copy
            if payload is not None:
                kind |= _wire.WRITE
                self._written.append(self._freeze(payload))
            elif not kind & _wire.COPY:
                raise Error(f"`{self._name}` returned {action}, which sets no column; give it values, or use `copy`")
        actions._kinds.append(kind)
        actions._rows.append(row)

    def add_all(self, returned: object, group: range, sources: list[Any]) -> None:
        rows = self._actions._rows
        numbers: dict[int, int] = {}
        rejected: set[int] = set()
        undecided = []
        for action in _each(returned, self._name):
            if action._source is not None:
                numbers = numbers or {id(sources[row]): row for row in group}
                if id(action._source) not in numbers:
                    raise Error(f"in {brief(action)}, `source` is not one of the rows that `{self._name}` was given")
                chosen: Iterable[int] = [numbers[id(action._source)]]
            elif action._verb == _wire.REJECT:
                chosen = [row for row in group if row not in rejected]
            else:
                chosen = [group[-1]]
                undecided.append(len(rows))
            for row in chosen:
                self.add(action, row)
            if action._verb == _wire.REJECT:
                rejected.update(chosen)
        # A rejected row may have no other action, and a rejection may come last.
        if undecided and group[-1] in rejected:
            last_accepted = max(set(group) - rejected, default=group[-1])
            for position in undecided:
                rows[position] = last_accepted

    def add_without_source(self, returned: object, row: int, name: str) -> None:
        for action in _each(returned, name):
            sets_nothing = action._verb != _wire.DELETE and action._payload is None
            if action._verb == _wire.REJECT or action._source is not None or sets_nothing:
                raise Error(f"`{name}` returned {brief(action)}, but it has no source row to copy or to reject")
            self.add(Action(action._verb, action._payload, copy=False, source=None), row)

    def finish(self) -> None:
        if self._written:
            for column, values in zip(self._actions._plan._written, zip(*self._written, strict=True), strict=True):
                self._actions._values[column] = encode_frozen(column, values, str(column))


def _each(returned: object, name: str) -> Iterable[Action[Any]]:
    if not isinstance(returned, Iterable) or isinstance(returned, str | dict):
        returned = [returned]
    for action in returned:
        if isinstance(action, Action):
            yield action
        elif action is not None:
            raise Error(f"`{name}` returned {brief(action)}; use `update`, `insert`, `delete` or `reject`")
