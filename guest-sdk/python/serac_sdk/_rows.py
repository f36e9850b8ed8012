from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, overload

from ._error import Error

_Function = TypeVar("_Function", bound=Callable[..., Any])
Copy = Literal["all"] | list[str]


@dataclass(frozen=True)
class RowOptions:
    copy: Copy
    filter_target: Mapping[str, object]
    unmatched_target: Callable[..., Any] | None


@overload
def rows(function: _Function, /) -> _Function: ...
@overload
def rows(
    *,
    copy: Copy | None = None,
    filter_target: Mapping[str, object] | None = None,
    unmatched_target: Callable[..., Any] | None = None,
) -> Callable[[_Function], _Function]: ...
def rows(
    function: Any = None,
    /,
    *,
    copy: Copy | None = None,
    filter_target: Mapping[str, object] | None = None,
    unmatched_target: Callable[..., Any] | None = None,
) -> Any:
    """Makes a task of a function from a source row to an action, to None, or to an iterable of actions.

    The first parameter is the source row, or a `list` of rows to take a key's repeats together. `target`, `config`,
    `context` and `counters` may follow. The annotations say which columns are read and written. The function can still
    be called.

    Args:
        copy: The columns that updates and inserts take from the source's columns of the same name, besides the key's.
            "all" is every name that the source and the target share.
        filter_target: Only target rows with these values take part in the join.
        unmatched_target: A function for each target row that no source row matches. It takes that row first, and then
            any of `config`, `context` and `counters`. Its actions copy nothing, and cannot reject.
    """
    if isinstance(copy, str) and copy != "all":
        raise Error(f'`copy` must be "all" or a list of column names, not {copy!r}')

    def mark(function: Any) -> Any:
        function._serac_rows = RowOptions(copy or [], filter_target or {}, unmatched_target)
        return function

    return mark if function is None else mark(function)
