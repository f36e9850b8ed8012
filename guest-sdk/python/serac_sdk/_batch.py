from itertools import pairwise

from . import _wire
from ._array import Array
from ._error import Error
from ._plan import Plan
from ._schema import Column

_HAS_SOURCE = bytes(bool(sides & _wire.SOURCE) for sides in range(256))
_HAS_TARGET = bytes(bool(sides & _wire.TARGET) for sides in range(256))


class Batch:
    """Source rows, each beside the target row that it matches."""

    matched: bytes
    """A byte for each row: 1 if it has a target row. Where it is 0, every target column is NULL."""
    has_source: bytes
    """A byte for each row: 1, but 0 for a row that `Plan.take_unmatched_target` adds, whose source is all NULL."""

    def __init__(self, given: _wire.Batch, plan: Plan) -> None:
        self.matched = given.sides.translate(_HAS_TARGET)
        self.has_source = given.sides.translate(_HAS_SOURCE)
        self._sides = given.sides
        self._arrays: dict[Column, Array] = {}
        for side, flat in (("source", iter(given.source)), ("target", iter(given.target))):
            self._arrays.update({column: Array(column, flat) for column in plan._read[side]})

    def __len__(self) -> int:
        return len(self._sides)

    def __getitem__(self, column: Column) -> Array:
        if column not in self._arrays:
            raise Error(f"the batch lacks {column}; index it with a column that `plan.read` returned")
        return self._arrays[column]

    def groups(self) -> list[range]:
        """The runs of rows that share a key and a target row. Without `Plan.take_repeats`, each has one row."""
        starts = [row for row, sides in enumerate(self._sides) if not sides & _wire.REPEAT]
        return [range(start, end) for start, end in pairwise([*starts, len(self)])]
