from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from . import _wire
from ._error import Error


@dataclass(frozen=True, eq=False)
class Field:
    """A column, or a part of a nested column."""

    name: str
    type: str
    """Iceberg's name for it, such as `long`, `decimal(9,2)` or `list`."""
    required: bool
    children: tuple["Field", ...]
    """A struct's fields, a list's element, or a map's key and value."""


@dataclass(frozen=True, eq=False)
class Column(Field):
    """A top-level field of the source or of the target. It knows which."""

    _side: str
    _number: int

    def __str__(self) -> str:
        return f"the {self._side} column `{self.name}`"


class Schema:
    """The columns of the source or of the target. Letter case counts only if the task sets `case_sensitive`."""

    def __init__(self, side: str, flat: Iterable[_wire.Field], case_sensitive: bool) -> None:
        remaining = iter(flat)
        self._side = side
        self._case_sensitive = case_sensitive
        self._columns = tuple(
            Column(top.name, top.type_name, top.required, _children(top, remaining), side, number)
            for number, top in enumerate(remaining)
        )

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, name: str) -> bool:
        return find(self._columns, name, self._case_sensitive) is not None

    def __getitem__(self, name: str) -> Column:
        """Raises `Error`, listing the columns, if none has this name."""
        column = find(self._columns, name, self._case_sensitive)
        if column is None:
            raise Error(f"the {self._side} has no column `{name}`; its columns are: {names(self._columns)}")
        return column


_F = TypeVar("_F", bound=Field)


def find(fields: Iterable[_F], name: str, case_sensitive: bool) -> _F | None:
    found = [field for field in fields if field.name == name or (not case_sensitive and _alike(field.name, name))]
    if len(found) > 1:
        raise Error(f"`{name}` could mean any of {names(found)}; rename one, or set case_sensitive = true")
    return found[0] if found else None


def names(fields: Iterable[Field]) -> str:
    return ", ".join(field.name for field in fields)


def _alike(left: str, right: str) -> bool:
    return left.lower() == right.lower()


def _children(parent: _wire.Field, remaining: Iterator[_wire.Field]) -> tuple[Field, ...]:
    children = []
    for _ in range(parent.children):
        child = next(remaining)
        children.append(Field(child.name, child.type_name, child.required, _children(child, remaining)))
    return tuple(children)
