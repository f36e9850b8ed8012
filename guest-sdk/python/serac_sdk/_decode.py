"""From buffers to Python values, a column at a time."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any

from . import _bits
from ._error import Error, brief
from ._hints import Hint, Member
from ._matching import match_list, match_map, match_record, match_scalar
from ._scalars import Scalar
from ._schema import Field

if TYPE_CHECKING:
    from ._array import Array

Flags = bytes | None
"""A byte for each slot: whether it holds a value. None means that all do."""

Reader = Callable[["Array", Flags], list[Any]]
"""Gives None where the flags are 0. Such slots lie under a NULL parent or an absent row, and may hold anything."""


def reader(field: Field, hint: Hint, where: str, case_sensitive: bool = True) -> Reader:
    """Raises `Error` if the annotation does not fit the field."""
    make = {"struct": _struct, "list": _list, "map": _map}.get(field.type)
    read_present = make(field, hint, where, case_sensitive) if make else _scalar(field, hint, where)

    def read(array: Array, wanted: Flags) -> list[Any]:
        present = array.valid if wanted is None else _bits.both(array.valid, wanted)
        if 0 not in present:
            return read_present(array, None)
        if not hint.optional and present != wanted:
            raise Error(f"{where} holds a NULL, but is annotated as `{hint}`; use `{hint} | None`")
        return read_present(array, present)

    return read


def records(hint: Hint, members: Sequence[Member], columns: list[list[Any]], length: int, present: Flags) -> list[Any]:
    """A dataclass instance or a dict for each present slot."""
    count = length if present is None else present.count(1)
    record = hint.base if dataclasses.is_dataclass(hint.base) and isinstance(hint.base, type) else None
    if not columns:
        return _spread([(record or dict)() for _ in range(count)], present)
    kept = [_gather(column, present) for column in columns]
    keys = [member.name for member in members]
    if record and _takes_in_order(record, keys):
        return _spread(list(map(record, *kept)), present)
    dicts = [dict(zip(keys, row, strict=True)) for row in zip(*kept, strict=True)]
    return _spread([record(**row) for row in dicts] if record else dicts, present)


def _takes_in_order(record: type[Any], keys: list[str]) -> bool:
    code = getattr(record.__init__, "__code__", None)
    return code is not None and list(code.co_varnames[1 : code.co_argcount]) == keys


def _gather(values: list[Any], present: Flags) -> list[Any]:
    return values if present is None else list(compress(values, present))


def _spread(values: list[Any], present: Flags) -> list[Any]:
    if present is None:
        return values
    take = iter(values).__next__
    return [take() if flag else None for flag in present]


def _scalar(field: Field, hint: Hint, where: str) -> Reader:
    layout = match_scalar(field, hint, where)

    def read(array: Array, present: Flags) -> list[Any]:
        values = _gather(_stored(array, layout), present)
        if layout.load is None:
            return _spread(values, present)
        loaded: list[Any] = []
        try:
            loaded.extend(map(layout.load, values))
        except (ValueError, OverflowError) as error:
            raise Error(
                f"{where} holds a {field.type}, stored as {brief(values[len(loaded)])}, that Python's "
                f"`{layout.python.__name__}` cannot hold: {error}; a `Task` can read it from `Array.values`"
            ) from None
        return _spread(loaded, present)

    return read


def _stored(array: Array, layout: Scalar) -> list[Any]:
    if layout.format != "B":
        return array.values.tolist()
    data, width = array._buffers.values, layout.width
    if layout.python is bool:
        return list(map(bool, _bits.unpack(data, len(array))))
    if array.field.type in ("string", "binary"):
        return [data[start:end] for start, end in pairwise(array.offsets)]
    return [data[index * width : (index + 1) * width] for index in range(len(array))]


def _struct(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Reader:
    pairs = match_record(field.children, hint, where, to_construct=True, case_sensitive=case_sensitive)
    members = [member for member, _ in pairs]
    readers = [
        (field.children.index(child), reader(child, member.hint, f"`{child.name}` in {where}", case_sensitive))
        for member, child in pairs
    ]

    def read(array: Array, present: Flags) -> list[Any]:
        columns = [read_child(array.children[position], present) for position, read_child in readers]
        return records(hint, members, columns, len(array), present)

    return read


def _list(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Reader:
    read_elements = reader(field.children[0], match_list(field, hint, where), f"an element of {where}", case_sensitive)

    def read(array: Array, present: Flags) -> list[Any]:
        spans = _gather(list(pairwise(array.offsets)), present)
        elements = read_elements(array.children[0], _covered(spans, len(array.children[0])))
        return _spread([elements[start:end] for start, end in spans], present)

    return read


def _map(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Reader:
    key, value, as_dict = match_map(field, hint, where)
    read_keys = reader(field.children[0], key, f"a key of {where}", case_sensitive)
    read_values = reader(field.children[1], value, f"a value of {where}", case_sensitive)

    def read(array: Array, present: Flags) -> list[Any]:
        spans = _gather(list(pairwise(array.offsets)), present)
        covered = _covered(spans, len(array.children[0]))
        entries = list(zip(read_keys(array.children[0], covered), read_values(array.children[1], covered), strict=True))
        if not as_dict:
            return _spread([entries[start:end] for start, end in spans], present)
        dicts = [dict(entries[start:end]) for start, end in spans]
        if sum(map(len, dicts)) != sum(end - start for start, end in spans):
            raise Error(f"{where} holds a map with one key twice; annotate it as `list[tuple[KEY, VALUE]]`")
        return _spread(dicts, present)

    return read


def _covered(spans: list[tuple[int, int]], length: int) -> Flags:
    """Which slots of a child belong to a present parent."""
    if sum(end - start for start, end in spans) == length:
        return None
    flags = bytearray(length)
    for start, end in spans:
        flags[start:end] = b"\1" * (end - start)
    return bytes(flags)
