"""From Python values to buffers, a column at a time. A value that would not read back the same is refused."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from types import NoneType
from typing import Any

from . import _bits, _wire
from ._error import Error, brief
from ._freeze import freezer
from ._hints import ANY
from ._scalars import Scalar, known_scalar, scalar
from ._schema import Field


def encode(field: Field, values: Iterable[Any], where: str, *, nullable: bool = False) -> list[_wire.Array]:
    """Takes plain values, with a dict for a struct. `nullable` lets even a required field hold NULLs."""
    freeze = freezer(field, ANY, where)
    frozen = list(map(freeze, values) if freeze else values)
    return encode_frozen(field, frozen, where, excused=frozen.count(None) if nullable else 0)


def encode_column(field: Field, values: Iterable[Any], valid: Iterable[int] | None, where: str) -> list[_wire.Array]:
    """Takes a buffer of stored numbers, whose NULLs `valid` may mark, or else plain values."""
    if isinstance(values, array | memoryview):
        return [_from_buffer(field, memoryview(values), valid, where)]
    if valid is not None:
        raise Error(f"`valid` goes with a buffer; in a list for {where}, use None for NULL")
    return encode(field, values, where)


def _from_buffer(field: Field, view: memoryview, valid: Iterable[int] | None, where: str) -> _wire.Array:
    layout = scalar(field.type)
    if layout is None or layout.format == "B":
        raise Error(f"{where} has the type {field.type}, so it takes a list and not a buffer")
    if view.format != layout.format or view.ndim != 1:
        raise Error(f"{where} takes a flat buffer of format '{layout.format}', and was given '{view.format}'")
    flags = b"\1" * len(view) if valid is None else bytes(map(bool, valid))
    if len(flags) != len(view):
        raise Error(f"{where} was given {len(view)} values, but `valid` has {len(flags)}")
    if field.required and 0 in flags:
        raise Error(f"{where} is required, and was given a NULL")
    return _wire.Array(len(view), _bits.pack(flags) if 0 in flags else b"", b"", view.tobytes())


def encode_frozen(field: Field, values: Sequence[Any], where: str, excused: int = 0) -> list[_wire.Array]:
    """The field's arrays in pre-order. `excused` counts the NULLs that only stand under a NULL parent."""
    present = [value is not None for value in values]
    nulls = present.count(False)
    if field.required and nulls > excused:
        raise Error(f"{where} is required, and was given None")
    own = _wire.Array(len(values), _bits.pack(present) if nulls else b"", b"", b"")
    arrays = [own]
    if field.type == "struct":
        for position, child in enumerate(field.children):
            members = [None if value is None else value[position] for value in values]
            arrays += encode_frozen(child, members, f"`{child.name}` in {where}", excused=nulls)
    elif field.type in ("list", "map"):
        own.offsets = _offsets(len(value or ()) for value in values)
        entries = list(chain.from_iterable(filter(None, values)))
        if field.type == "list":
            arrays += encode_frozen(field.children[0], entries, f"an element of {where}")
        else:
            arrays += encode_frozen(field.children[0], [key for key, _ in entries], f"a key of {where}")
            arrays += encode_frozen(field.children[1], [value for _, value in entries], f"a value of {where}")
            _refuse_repeated_keys(values, where)
    else:
        own.offsets, own.values = _scalars(field, values, where)
    return arrays


def _offsets(lengths: Iterable[int]) -> bytes:
    return array("i", accumulate(lengths, initial=0)).tobytes()


def _refuse_repeated_keys(maps: Sequence[Any], where: str) -> None:
    for entries in filter(None, maps):
        if len({key for key, _ in entries}) < len(entries):
            raise Error(f"{where} was given a map with one key twice: {brief(list(entries))}")


def _scalars(field: Field, values: Sequence[Any], where: str) -> tuple[bytes, bytes]:
    layout = known_scalar(field.type, where)
    try:
        return _buffers(field, layout, values)
    except (ValueError, OverflowError):
        # Only now is it worth going value by value, to name the culprit.
        for value in values:
            try:
                _buffers(field, layout, [value])
            except (ValueError, OverflowError) as error:
                reason = "it is out of range" if isinstance(error, OverflowError) else error
                raise Error(f"{where} has the type {field.type}, and cannot hold {brief(value)}: {reason}") from None
        raise


def _buffers(field: Field, layout: Scalar, values: Sequence[Any]) -> tuple[bytes, bytes]:
    kinds = set(map(type, values))
    if not kinds <= {layout.python, NoneType}:
        values = [None if value is None else _widen(value, layout.python) for value in values]
    store = layout.store
    if store or NoneType in kinds:
        blank = bytes(layout.width) if layout.format == "B" and layout.python is not bool else 0
        values = [blank if value is None else store(value) if store else value for value in values]
    if layout.format != "B":
        return b"", array(layout.format, values).tobytes()
    if layout.python is bool:
        return b"", _bits.pack(values)
    return _offsets(map(len, values)) if field.type in ("string", "binary") else b"", b"".join(values)


def _widen(value: Any, wanted: type) -> Any:
    """Accepts a subclass, and an int for a float or a Decimal that equals it."""
    if isinstance(value, wanted) and isinstance(value, bool) == (wanted is bool):
        return value
    if type(value) is int and wanted.__name__ in ("float", "Decimal") and wanted(value) == value:
        return wanted(value)
    raise ValueError(f"its type is `{type(value).__name__}`, not `{wanted.__name__}`")
