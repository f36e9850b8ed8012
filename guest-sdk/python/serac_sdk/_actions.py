from array import array
from collections.abc import Iterable
from typing import Any

from . import _wire
from ._counters import Counters
from ._encode import encode_column
from ._error import Error, as_unicode
from ._plan import Plan
from ._schema import Column


class Actions:
    """What to do about a batch. Each method takes row numbers, and a row with no action is kept as it is."""

    counters: Counters

    def __init__(self, plan: Plan) -> None:
        self.counters = plan._counters
        self._plan = plan
        self._kinds = bytearray()
        self._rows = array("I")
        self._reasons: list[str] = []
        self._values: dict[Column, list[_wire.Array]] = {}

    def update(self, rows: Iterable[int], *, copy: bool = True, write: bool = False) -> None:
        """`copy` sets the plan's copied columns and `write` its written ones, which win. Others keep their value."""
        self._add(rows, _wire.UPDATE | self._fill(copy, write))

    def insert(self, rows: Iterable[int], *, copy: bool = True, write: bool = False) -> None:
        """Like `update`, but other columns get their default or NULL. A row may be inserted many times."""
        self._add(rows, _wire.INSERT | self._fill(copy, write))

    def delete(self, rows: Iterable[int]) -> None:
        self._add(rows, _wire.DELETE)

    def reject(self, rows: Iterable[int], reason: str) -> None:
        """Sends source rows to the task's `rejects` table. They may have no other action."""
        self._reasons += [as_unicode(reason)] * self._add(rows, _wire.REJECT)

    def write(self, column: Column, values: Iterable[Any], *, valid: Iterable[int] | None = None) -> None:
        """Gives a written column its values, one for each action with `write`, in the order of those actions.

        An `array.array` or a `memoryview` is taken as the stored numbers, like `Array.values`, and `valid` may then
        mark its NULLs, like `Array.valid`. Anything else holds Python values, like `Array.to_list`.
        """
        if column not in self._plan._written:
            raise Error(f"{column} cannot be written; use a column that `plan.write` returned")
        if column in self._values:
            raise Error(f"{column} was written twice in one batch; give all its values at once")
        self._values[column] = encode_column(column, values, valid, str(column))

    def _fill(self, copy: bool, write: bool) -> int:
        if write and not self._plan._written:
            raise Error("an action writes, but the task names no column to write")
        flags = (_wire.COPY if copy and self._plan._copied else 0) | (_wire.WRITE if write else 0)
        if not flags:
            raise Error("an update or insert sets no column: it must copy some or write some")
        return flags

    def _add(self, rows: Iterable[int], kind: int) -> int:
        # Through a list, because `array` would take bytes for its own buffer.
        added = array("I", list(rows))
        self._rows += added
        self._kinds += bytes([kind]) * len(added)
        return len(added)

    def _send(self) -> _wire.Actions:
        writes = sum(self._kinds.count(kind) for kind in set(self._kinds) if kind & _wire.WRITE)
        values: list[_wire.Array] = []
        for column in self._plan._written:
            arrays = self._values.get(column)
            given = arrays[0].length if arrays else 0
            if given != writes:
                raise Error(f"{writes} actions write, but {column} was given {given} values")
            if arrays and writes:
                values += arrays
        return _wire.Actions(bytes(self._kinds), self._rows.tobytes(), values, self._reasons, self.counters._send())
