"""What a function under `rows` answers with."""

from typing import TYPE_CHECKING, Generic, Never, TypeVar, overload

from . import _wire

if TYPE_CHECKING:
    import typing_extensions

    # A default needs Python 3.13, and only type checkers use it.
    _Written = typing_extensions.TypeVar("_Written", covariant=True, default=Never)
else:
    _Written = TypeVar("_Written", covariant=True)

_T = TypeVar("_T")
_VERBS = {_wire.UPDATE: "update", _wire.INSERT: "insert", _wire.DELETE: "delete", _wire.REJECT: "reject"}


class Action(Generic[_Written]):
    """Made by `update`, `insert`, `delete` or `reject`.

    In a return annotation, `Action[Row]` says that the fields of `Row` are the columns that the task writes.
    """

    __slots__ = ("_copy", "_payload", "_source", "_verb")

    def __init__(self, verb: int, payload: object, copy: bool, source: object) -> None:
        self._verb = verb
        self._payload = payload
        self._copy = copy
        self._source = source

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Action) and all(getattr(self, slot) == getattr(other, slot) for slot in self.__slots__)

    def __repr__(self) -> str:
        arguments = [] if self._payload is None else [repr(self._payload)]
        arguments += [] if self._copy else ["copy=False"]
        arguments += [] if self._source is None else [f"source={self._source!r}"]
        return f"{_VERBS[self._verb]}({', '.join(arguments)})"


@overload
def update(*, source: object = None) -> Action[Never]: ...
@overload
def update(values: _T, /, *, copy: bool = True, source: object = None) -> Action[_T]: ...
def update(values: object = None, /, *, copy: bool = True, source: object = None) -> Action[object]:
    """Sets the target row's copied columns from the source row, then its written columns from `values`.

    Other columns keep their value. Among repeats, `source` is the row to copy; the default is the last that is not
    rejected.
    """
    return Action(_wire.UPDATE, values, copy, source)


@overload
def insert(*, source: object = None) -> Action[Never]: ...
@overload
def insert(values: _T, /, *, copy: bool = True, source: object = None) -> Action[_T]: ...
def insert(values: object = None, /, *, copy: bool = True, source: object = None) -> Action[object]:
    """Adds a row, filled in as by `update`. Other columns get their default or NULL."""
    return Action(_wire.INSERT, values, copy, source)


def delete() -> Action[Never]:
    """Deletes the target row."""
    return Action(_wire.DELETE, None, True, None)


def reject(reason: str, *, source: object = None) -> Action[Never]:
    """Sends the source row to the task's `rejects` table. Among repeats it sends them all, unless `source` is one."""
    return Action(_wire.REJECT, reason, True, source)
