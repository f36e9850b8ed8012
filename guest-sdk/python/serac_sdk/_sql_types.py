"""The SQL type that an annotation of a SQL function stands for."""

import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from . import _wire
from ._columns import parse_type
from ._error import Error
from ._hints import Hint, members, parse, resolve

_DEFAULTS = {
    bool: "boolean",
    int: "long",
    float: "double",
    str: "string",
    bytes: "binary",
    date: "date",
    time: "time",
    datetime: "timestamptz",
    UUID: "uuid",
}
_WRAPPERS = (typing.Union, types.UnionType, typing.Required, typing.NotRequired)


@dataclass(frozen=True)
class SqlType:
    """Gives a SQL function's parameter or result another type: `Annotated[Decimal, SqlType("DECIMAL(9,2)")]`."""

    text: str
    """As in CREATE TABLE."""


def fields_of(name: str, annotation: Any, where: str, within: tuple[Any, ...] = ()) -> list[_wire.Field]:
    """The field and its children, in pre-order. `within` holds the classes around it."""
    hint = parse(annotation)
    required = not hint.optional
    if stated := next(_stated_types(annotation), None):
        fields = parse_type(name, stated.text)
        fields[0].required = required
        return fields
    if hint.base in _DEFAULTS:
        return [_wire.Field(name, _DEFAULTS[hint.base], required, 0)]
    type_name, parts = _nested(hint, where)
    if annotation in within:
        raise Error(f"{where} holds a `{hint}` within itself, which no SQL type can")
    children = [fields_of(part, inner, f"`{part}` in {where}", (*within, annotation)) for part, inner in parts]
    if type_name == "map" and not children[0][0].required:
        raise Error(f"the keys of {where} cannot be None")
    return [_wire.Field(name, type_name, required, len(children)), *(field for child in children for field in child)]


def _stated_types(annotation: Any) -> Iterator[SqlType]:
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated:
        yield from (extra for extra in reversed(annotation.__metadata__) if isinstance(extra, SqlType))
        yield from _stated_types(annotation.__origin__)
    elif origin in _WRAPPERS:
        for argument in typing.get_args(annotation):
            yield from _stated_types(argument)
    elif isinstance(annotation, typing.NewType):
        yield from _stated_types(annotation.__supertype__)
    elif type(annotation).__name__ == "TypeAliasType":
        yield from _stated_types(annotation.__value__)


def _nested(hint: Hint, where: str) -> tuple[str, list[tuple[str, Any]]]:
    """The type's name, and each child's name and annotation."""
    if hint.base is dict and len(hint.arguments) == 2:
        return "map", list(zip(("key", "value"), hint.arguments, strict=True))
    if hint.base is list and hint.arguments:
        element = hint.argument(0)
        if element.base is tuple and len(element.arguments) == 2 and ... not in element.arguments:
            return "map", list(zip(("key", "value"), element.arguments, strict=True))
        return "list", [("element", hint.arguments[0])]
    if declared := members(hint, to_construct=False):
        annotations = resolve(hint.base, include_extras=True)
        return "struct", [(member.column, annotations[member.name]) for member in declared]
    if hint.base is Decimal:
        raise Error(f'{where} needs a precision and a scale, as in `Annotated[Decimal, SqlType("DECIMAL(9,2)")]`')
    raise Error(
        f"{where} is annotated as `{hint}`, which gives no SQL type; use one such as `str`, `int`, `list[str]`, "
        "`dict[str, int]` or a dataclass"
    )
