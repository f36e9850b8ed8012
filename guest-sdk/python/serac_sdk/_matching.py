"""Checks annotations against fields. Reading and writing share these rules."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ._error import Error
from ._hints import Hint, Member, members
from ._scalars import Scalar, known_scalar
from ._schema import Field, find, names

_F = TypeVar("_F", bound=Field)


def match_scalar(field: Field, hint: Hint, where: str) -> Scalar:
    layout = known_scalar(field.type, where)
    if hint.base not in (Any, layout.python):
        raise _mismatch(field, hint, where, layout.python.__name__)
    return layout


def match_list(field: Field, hint: Hint, where: str) -> Hint:
    """The element's annotation."""
    if hint.base not in (Any, list):
        raise _mismatch(field, hint, where, "list")
    return hint.argument(0)


def match_map(field: Field, hint: Hint, where: str) -> tuple[Hint, Hint, bool]:
    """The key's and the value's annotations, and whether the map is a dict and not a list of pairs."""
    # A nested key becomes a list or a dict, which Python cannot hash.
    hashable = not field.children[0].children
    if hint.base is Any or (hint.base is dict and hashable):
        return hint.argument(0), hint.argument(1), hashable
    if hint.base is list and (pair := hint.argument(0)).base in (Any, tuple):
        return pair.argument(0), pair.argument(1), False
    raise _mismatch(field, hint, where, "dict" if hashable else "list[tuple[KEY, VALUE]]")


def match_record(
    fields: Sequence[_F], hint: Hint, where: str, *, to_construct: bool, case_sensitive: bool
) -> list[tuple[Member, _F]]:
    """The members of a row or a struct, each with its field. A plain dict has all the fields."""
    if hint.base in (Any, dict):
        return [(Member(field.name, field.name, hint.argument(1), needed=True), field) for field in fields]
    declared = members(hint, to_construct=to_construct)
    if declared is None:
        raise Error(f"{where} is annotated as `{hint}`; use a dataclass, a TypedDict or a dict")
    pairs = []
    for member in declared:
        field = find(fields, member.column, case_sensitive)
        if field is None:
            raise Error(f"{where} has no `{member.column}`, which `{hint}` names; it has: {names(fields)}")
        pairs.append((member, field))
    return pairs


def _mismatch(field: Field, hint: Hint, where: str, expected: str) -> Error:
    return Error(f"{where} has the type {field.type}, but is annotated as `{hint}`; use `{expected}`")
