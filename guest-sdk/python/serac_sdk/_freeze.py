"""Copies nested values into tuples as soon as a task hands them over, since it may go on to change them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from ._error import Error, brief
from ._hints import Hint, Member
from ._matching import match_list, match_map, match_record, match_scalar
from ._schema import Field, names

Freezer = Callable[[Any], Any]


def freezer(field: Field, hint: Hint, where: str, case_sensitive: bool = True) -> Freezer | None:
    """None for a primitive type, whose values cannot change. Raises `Error` if the annotation does not fit."""
    make = {"struct": _struct, "list": _list, "map": _map}.get(field.type)
    if make is None:
        match_scalar(field, hint, where)
        return None
    freeze = make(field, hint, where, case_sensitive)
    return lambda value: None if value is None else freeze(value)


def record_freezer(hint: Hint, members: Sequence[Member], freezers: Sequence[Freezer | None], where: str) -> Freezer:
    """Gives a tuple of the members' values, in order."""
    keys = [member.name for member in members]
    take = _attributes(hint, keys, where) if dataclasses.is_dataclass(hint.base) else _items(keys, where)
    if not any(freezers):
        return take

    def freeze(record: Any) -> tuple[Any, ...]:
        return tuple(inner(value) if inner else value for inner, value in zip(freezers, take(record), strict=True))

    return freeze


def refuse_doubles(pairs: Sequence[tuple[Member, Field]], hint: Hint) -> None:
    fields = [field for _, field in pairs]
    if len(set(fields)) < len(fields):
        doubled = max(fields, key=fields.count)
        raise Error(f"`{hint}` names `{doubled.name}` twice, so it cannot be written")


def _attributes(hint: Hint, keys: list[str], where: str) -> Freezer:
    record = hint.base
    get: Freezer = attrgetter(*keys) if len(keys) > 1 else lambda value: tuple(getattr(value, key) for key in keys)

    def take(value: Any) -> Any:
        # A subclass may have further fields, which would be lost.
        if type(value) is not record:
            raise Error(f"{where} needs a `{hint}`, and was given {brief(value)}")
        return get(value)

    return take


def _items(keys: list[str], where: str) -> Freezer:
    expected = set(keys)

    def take(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, Mapping) or value.keys() != expected:
            raise Error(f"{where} needs a dict with exactly the keys {keys}, and was given {brief(value)}")
        return tuple(value[key] for key in keys)

    return take


def _struct(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Freezer:
    pairs = match_record(field.children, hint, where, to_construct=False, case_sensitive=case_sensitive)
    refuse_doubles(pairs, hint)
    by_child = {child: member for member, child in pairs}
    if missing := [child for child in field.children if child not in by_child]:
        raise Error(f"a struct is written whole, and `{hint}` lacks these fields of {where}: {names(missing)}")
    freezers = [
        freezer(child, by_child[child].hint, f"`{child.name}` in {where}", case_sensitive) for child in field.children
    ]
    return record_freezer(hint, [by_child[child] for child in field.children], freezers, where)


def _list(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Freezer:
    element = freezer(field.children[0], match_list(field, hint, where), f"an element of {where}", case_sensitive)

    def freeze(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            raise Error(f"{where} needs a list, and was given {brief(value)}")
        return tuple(map(element, value) if element else value)

    return freeze


def _map(field: Field, hint: Hint, where: str, case_sensitive: bool) -> Freezer:
    key_hint, value_hint, _ = match_map(field, hint, where)
    key = freezer(field.children[0], key_hint, f"a key of {where}", case_sensitive)
    item = freezer(field.children[1], value_hint, f"a value of {where}", case_sensitive)

    def freeze(value: Any) -> tuple[Any, ...]:
        if isinstance(value, Mapping):
            value = value.items()
        elif not isinstance(value, list) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in value):
            raise Error(f"{where} needs a dict or a list of pairs, and was given {brief(value)}")
        return tuple((key(left) if key else left, item(right) if item else right) for left, right in value)

    return freeze
