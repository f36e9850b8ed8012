"""The decorators that make SQL functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class PlainOptions:
    name: str


@dataclass(frozen=True)
class BatchOptions:
    name: str
    parameters: str
    returns: str


@dataclass(frozen=True)
class Masked:
    """A buffer that a `batch_function` returns, with NULLs in it."""

    values: Iterable[Any]
    """An `array.array` or a `memoryview`."""
    valid: Iterable[int]
    """0 for each NULL, like `Array.valid`."""


@overload
def function(plain: _Function, /) -> _Function: ...
@overload
def function(*, name: str | None = None) -> Callable[[_Function], _Function]: ...
def function(plain: Any = None, /, *, name: str | None = None) -> Any:
    """Makes a SQL function of a plain one, whose annotations give the SQL types. It can still be called.

    A NULL argument gives NULL without a call, unless the parameter's annotation has `| None`.
    """

    def mark(plain: Any) -> Any:
        plain._serac_function = PlainOptions(name or plain.__name__)
        return plain

    return mark if plain is None else mark(plain)


def batch_function(*, parameters: str, returns: str, name: str | None = None) -> Callable[[_Function], _Function]:
    """Makes a SQL function of one that takes an `Array` for each parameter, and returns a value for each row.

    It may return Python values, a buffer of stored numbers like `Array.values`, or a `Masked` buffer.

    Args:
        parameters: As in CREATE TABLE: `a BIGINT NOT NULL, b STRING`. A row with NULL for a NOT NULL parameter gives
            NULL, and is not in the batch.
        returns: A type, such as `BIGINT`.
    """

    def mark(batched: Any) -> Any:
        batched._serac_function = BatchOptions(name or batched.__name__, parameters, returns)
        return batched

    return mark
