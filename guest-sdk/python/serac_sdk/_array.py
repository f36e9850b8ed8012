from collections.abc import Iterator
from struct import calcsize
from typing import Any

from . import _bits, _wire
from ._decode import reader
from ._hints import ANY
from ._scalars import scalar
from ._schema import Field


class Array:
    """The buffers of one field in one batch. What lies under a NULL means nothing."""

    def __init__(self, field: Field, flat: Iterator[_wire.Array]) -> None:
        self.field = field
        self._buffers = next(flat)
        self.children = tuple(Array(child, flat) for child in field.children)

    def __len__(self) -> int:
        return self._buffers.length

    @property
    def valid(self) -> bytes:
        """A byte for each value: 0 where it is NULL, otherwise 1."""
        validity = self._buffers.validity
        return _bits.unpack(validity, len(self)) if validity else b"\1" * len(self)

    @property
    def values(self) -> "memoryview[Any]":
        """The values buffer, not copied: a number each for numbers, dates and times, and otherwise its bytes."""
        view, layout = memoryview(self._buffers.values), scalar(self.field.type)
        if layout is None or layout.format == "B":
            return view
        return view[: len(self) * calcsize(layout.format)].cast(layout.format)

    @property
    def offsets(self) -> memoryview:
        """Value `i` spans `offsets[i]:offsets[i + 1]`: of `values` for text and bytes, else of `children`."""
        return memoryview(self._buffers.offsets)[: 4 * (len(self) + 1)].cast("i")

    def to_list(self) -> list[Any]:
        """Python values, with None for NULL and a dict for a struct."""
        return reader(self.field, ANY, f"`{self.field.name}`")(self, None)
