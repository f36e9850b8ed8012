"""A SQL function, as the host calls it. The component and the test harness share this."""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _wire
from ._array import Array
from ._columns import parse_columns, parse_type
from ._decode import reader
from ._encode import encode_column, encode_frozen
from ._error import Error, brief
from ._freeze import freezer
from ._function import BatchOptions, Masked, PlainOptions
from ._hints import parse, resolve
from ._scalars import wide_decimals
from ._schema import Field, Schema
from ._sql_types import fields_of

_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]{0,127}")


class SqlFunction(ABC):
    def __init__(self, signature: _wire.Signature) -> None:
        if not _NAME.fullmatch(signature.name):
            raise Error(
                f"`{signature.name}` cannot name a SQL function; give it a `name` of at most 128 ASCII letters, digits "
                "and `_`"
            )
        self.signature = signature
        self.parameters: list[Field] = list(Schema("parameters", signature.parameters, case_sensitive=True))
        [self.result] = Schema("result", signature.returns, case_sensitive=True)
        self._result_label = _result_label(signature.name)

    def call(self, arguments: _wire.Arguments) -> _wire.Results:
        flat = iter(arguments.values)
        arrays = [Array(parameter, flat) for parameter in self.parameters]
        with wide_decimals():
            values = self._compute(arrays, arguments.length)
        if values[0].length != arguments.length:
            raise Error(f"`{self.signature.name}` returned {values[0].length} values for {arguments.length} rows")
        return _wire.Results(values)

    @abstractmethod
    def _compute(self, arrays: list[Array], length: int) -> list[_wire.Array]: ...


def is_marked(value: object) -> bool:
    # A module may hold proxies, which act on any attribute that is asked of them.
    return isinstance(inspect.getattr_static(value, "_serac_function", None), PlainOptions | BatchOptions)


def sql_function(marked: Any) -> SqlFunction:
    """Raises `Error` for whatever is wrong with the function's declaration."""
    if not is_marked(marked):
        raise Error(f"{brief(marked)} is not a SQL function: put `@serac_sdk.function` on it")
    options = marked._serac_function
    return _Batched(marked, options) if isinstance(options, BatchOptions) else _Plain(marked, options.name)


def sql_functions(namespaces: Iterable[Mapping[str, object]]) -> list[SqlFunction]:
    """The functions in some modules, each once."""
    marked = {id(value): value for namespace in namespaces for value in namespace.values() if is_marked(value)}
    by_name: dict[str, SqlFunction] = {}
    for function in map(sql_function, marked.values()):
        name = function.signature.name
        if by_name.setdefault(name.lower(), function) is not function:
            raise Error(f"two functions are named `{name}`, since SQL ignores letter case; give one another `name`")
    return list(by_name.values())


class _Plain(SqlFunction):
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        annotations = resolve(function, include_extras=True)
        labels = {parameter: f"the parameter `{parameter}` of `{name}`" for parameter in _positional(function, name)}
        for needed in (*labels, "return"):
            if needed not in annotations:
                raise Error(f"`{name}` needs an annotation for `{needed}`, which gives its SQL type")
        parameters = [field for one, label in labels.items() for field in fields_of(one, annotations[one], label)]
        returns = fields_of("result", annotations["return"], _result_label(name))
        super().__init__(_wire.Signature(name, parameters, returns))
        self._function = function
        self._readers = [reader(one, parse(annotations[one.name]), labels[one.name]) for one in self.parameters]
        self._freeze = freezer(self.result, parse(annotations["return"]), self._result_label)

    def _compute(self, arrays: list[Array], length: int) -> list[_wire.Array]:
        function = self._function
        columns = [read(array, None) for read, array in zip(self._readers, arrays, strict=True)]
        rows = zip(*columns, strict=True) if columns else [()] * length
        # Not `map`, which would take the function's own StopIteration for the end of the rows.
        if freeze := self._freeze:
            results = [freeze(function(*row)) for row in rows]
        else:
            results = [function(*row) for row in rows]
        if self.result.required and any(result is None for result in results):
            raise Error(f"`{self.signature.name}` returned None; to give NULL, add `| None` to its return annotation")
        return encode_frozen(self.result, results, self._result_label)


class _Batched(SqlFunction):
    def __init__(self, function: Callable[..., Any], options: BatchOptions) -> None:
        name = options.name
        super().__init__(
            _wire.Signature(name, parse_columns(options.parameters), parse_type("result", options.returns))
        )
        taken = len(_positional(function, name))
        if taken != len(self.parameters):
            raise Error(f"`{name}` takes {taken} arguments, but its `parameters` name {len(self.parameters)}")
        self._function = function

    def _compute(self, arrays: list[Array], length: int) -> list[_wire.Array]:
        returned = self._function(*arrays)
        if isinstance(returned, Masked):
            return encode_column(self.result, returned.values, returned.valid, self._result_label)
        if not isinstance(returned, Iterable) or isinstance(returned, str | bytes | bytearray | Mapping):
            raise Error(f"`{self.signature.name}` returned {brief(returned)}; it must return a list or a buffer")
        return encode_column(self.result, returned, None, self._result_label)


def _positional(function: Callable[..., Any], name: str) -> list[str]:
    parameters = inspect.signature(function).parameters
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            raise Error(f"SQL passes a fixed number of arguments by position, so `{name}` cannot take `{parameter}`")
    return list(parameters)


def _result_label(name: str) -> str:
    return f"the result of `{name}`"
