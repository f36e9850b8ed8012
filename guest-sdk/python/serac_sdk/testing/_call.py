"""The host's part in a call of a SQL function, in memory."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _wire
from .._array import Array
from .._encode import encode
from .._error import Error, brief
from .._schema import Field
from .._sql_function import sql_function


def call(function: Callable[..., Any], rows: Iterable[Sequence[Any]]) -> list[Any]:
    """Calls a SQL function on rows of arguments, in one batch, and gives each row's result.

    NULL is None and a struct is a dict. Arguments are not cast. What the function raises passes through.
    """
    declared = sql_function(function)
    parameters = declared.parameters
    given = list(rows)
    for row in given:
        if not isinstance(row, tuple | list) or len(row) != len(parameters):
            raise Error(f"a row for `{declared.signature.name}` is a tuple of {len(parameters)}, not {brief(row)}")
    sent = [row for row in given if _is_sent(row, parameters)]
    if not sent:
        return [None] * len(given)
    arrays: list[_wire.Array] = []
    for index, parameter in enumerate(parameters):
        arrays += encode(parameter, [row[index] for row in sent], f"the argument `{parameter.name}`")
    answer = declared.call(_wire.Arguments(len(sent), arrays))
    results = iter(Array(declared.result, iter(answer.values)).to_list())
    return [next(results) if _is_sent(row, parameters) else None for row in given]


def _is_sent(row: Sequence[Any], parameters: list[Field]) -> bool:
    return not any(value is None and parameter.required for value, parameter in zip(row, parameters, strict=True))
