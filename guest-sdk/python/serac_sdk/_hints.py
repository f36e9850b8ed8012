"""Reads type annotations."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._error import Error


@dataclass(frozen=True)
class Hint:
    """An annotation, taken apart: `list[int] | None` has the base `list` and one argument, and is optional."""

    base: Any
    arguments: tuple[Any, ...]
    optional: bool

    def argument(self, position: int) -> "Hint":
        return parse(self.arguments[position]) if position < len(self.arguments) else ANY

    def __str__(self) -> str:
        return str(getattr(self.base, "__name__", self.base))


ANY = Hint(Any, (), optional=True)


@dataclass(frozen=True)
class Member:
    """A field of a dataclass, or a key of a TypedDict."""

    name: str
    column: str
    hint: Hint
    needed: bool
    """Whether it has no default."""


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, or the annotation alone, with aliases, NewTypes and `Annotated` resolved."""
    if typing.get_origin(annotation) in (typing.Annotated, typing.Required, typing.NotRequired):
        return alternatives(typing.get_args(annotation)[0])
    if isinstance(annotation, typing.NewType):
        return alternatives(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":
        return alternatives(annotation.__value__)
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        return [member for argument in typing.get_args(annotation) for member in alternatives(argument)]
    return [types.NoneType if annotation is None else annotation]


def parse(annotation: Any) -> Hint:
    choices = alternatives(annotation)
    if Any in choices or object in choices:
        return ANY
    present = [choice for choice in choices if choice is not types.NoneType]
    if len(present) != 1:
        raise Error(f"the annotation `{annotation}` must name one type, with or without `| None`")
    base = typing.get_origin(present[0]) or present[0]
    return Hint(dict if base is Mapping else base, typing.get_args(present[0]), optional=len(choices) > 1)


def resolve(owner: Any, *, include_extras: bool = False) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=include_extras)
    except NameError as error:
        raise Error(f"cannot read the annotations of `{owner.__name__}`: {error}") from None


def members(hint: Hint, *, to_construct: bool) -> list[Member] | None:
    """None unless it is a dataclass or a TypedDict. `to_construct` leaves out what `__init__` does not take."""
    record = hint.base
    if typing.is_typeddict(record):
        needed = record.__required_keys__
        return [Member(name, name, parse(annotation), name in needed) for name, annotation in resolve(record).items()]
    if not (isinstance(record, type) and dataclasses.is_dataclass(record)):
        return None
    annotations = resolve(record)
    return [
        Member(field.name, column_name(field), parse(annotations[field.name]), _has_no_default(field))
        for field in dataclasses.fields(record)
        if field.init or not to_construct
    ]


def column_name(field: "dataclasses.Field[Any]") -> str:
    return str(field.metadata.get("column", field.name))


def _has_no_default(field: "dataclasses.Field[Any]") -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
