"""What a function under `rows` reads and writes, going by its annotations."""

import inspect
import typing
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

from ._action import Action
from ._error import Error, brief
from ._hints import Hint, alternatives, parse, resolve

_EXTRAS = ("config", "context", "counters")
_BY_NAME = ("target", *_EXTRAS)


@dataclass(frozen=True)
class Signature:
    function: Callable[..., Any]
    name: str
    row: Hint
    """The first parameter's annotation, or that of its elements if it takes repeats."""
    takes_repeats: bool
    target: Hint | None
    config: Any
    """The annotation, or None if the function takes no config."""
    takes_context: bool
    takes_counters: bool
    written: frozenset[Any]


@dataclass(frozen=True)
class Signatures:
    source: Signature
    unmatched_target: Signature | None
    written: Hint | None


def read_signatures(function: Callable[..., Any], unmatched_target: Callable[..., Any] | None) -> Signatures:
    source = _for_source(function)
    unmatched = None if unmatched_target is None else _for_unmatched_target(unmatched_target)
    written = source.written | unmatched.written if unmatched else source.written
    if len(written) > 1:
        listed = " and ".join(sorted(f"`{parse(one)}`" for one in written))
        raise Error(
            f"`{source.name}` writes {listed}, but all of a task's actions write the same columns; use one class"
        )
    return Signatures(source, unmatched, parse(*written) if written else None)


def _for_source(function: Callable[..., Any]) -> Signature:
    name = function.__name__
    parameters = list(inspect.signature(function).parameters)
    if not parameters or parameters[0] in ("target", "config", "context") or not set(parameters[1:]) <= set(_BY_NAME):
        raise Error(
            f"`{name}` must take the source row first, and may then take `target`, `config`, `context` and `counters`"
        )
    signature = _read(function, parameters)
    if signature.target and not signature.target.optional:
        wanted = f"{signature.target} | None"
        raise Error(f"a row may match no target row, so `{name}` must annotate `target` as `{wanted}`")
    return signature


def _for_unmatched_target(function: Callable[..., Any]) -> Signature:
    if not callable(function):
        raise Error(f"`unmatched_target` must be a function of a target row, not {brief(function)}")
    name = function.__name__
    parameters = list(inspect.signature(function).parameters)
    if not parameters or parameters[0] in _EXTRAS or not set(parameters[1:]) <= set(_EXTRAS):
        raise Error(f"`{name}` must take the target row first, and may then take `config`, `context` and `counters`")
    signature = _read(function, parameters)
    if signature.takes_repeats:
        raise Error(f"`{name}` gets one target row at a time, so it cannot take a list")
    return signature


def _read(function: Callable[..., Any], parameters: list[str]) -> Signature:
    name = function.__name__
    annotations = resolve(function)
    first, *named = parameters
    for needed in (first, *(one for one in named if one not in ("context", "counters")), "return"):
        if needed not in annotations:
            raise Error(f"`{name}` needs an annotation for `{needed}`, from which Serac learns what it uses")
    row = parse(annotations[first])
    takes_repeats = row.base in (list, Sequence)
    return Signature(
        function=function,
        name=name,
        row=row.argument(0) if takes_repeats else row,
        takes_repeats=takes_repeats,
        target=parse(annotations["target"]) if "target" in named else None,
        config=annotations.get("config"),
        takes_context="context" in named,
        takes_counters="counters" in named,
        written=frozenset(_written_types(annotations["return"], name)),
    )


def _written_types(annotation: Any, name: str) -> Iterator[Any]:
    for choice in alternatives(annotation):
        origin, arguments = typing.get_origin(choice) or choice, typing.get_args(choice)
        if origin is Action:
            yield from (written for written in arguments if written not in (typing.Never, typing.NoReturn))
        elif origin in (Iterable, Iterator, Generator, Sequence, list, tuple) and arguments:
            for element in arguments if origin is tuple else arguments[:1]:
                yield from _written_types(element, name)
        elif choice not in (NoneType, ...):
            raise Error(f"`{name}` must be annotated to return `Action`, `Action[ROW]`, None or an iterable of actions")
