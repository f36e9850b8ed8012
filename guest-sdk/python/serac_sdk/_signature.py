"""What a function under `rows` reads and writes, going by its annotations."""

import inspect
import typing
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

from ._action import Action
from ._error import Error
from ._hints import Hint, alternatives, parse, resolve

_BY_NAME = ("target", "config", "context")


@dataclass(frozen=True)
class Signature:
    name: str
    source: Hint
    takes_repeats: bool
    target: Hint | None
    config: Any
    """The annotation, or None if the function takes no config."""
    takes_context: bool
    written: Hint | None


def read_signature(function: Callable[..., Any]) -> Signature:
    name, annotations = function.__name__, resolve(function)
    parameters = list(inspect.signature(function).parameters)
    if not parameters or parameters[0] in _BY_NAME or not set(parameters[1:]) <= set(_BY_NAME):
        raise Error(f"`{name}` must take the source row first, and may then take `target`, `config` and `context`")
    for needed in (*parameters, "return"):
        if needed not in annotations and needed != "context":
            raise Error(f"`{name}` needs an annotation for `{needed}`, from which Serac learns what it uses")
    source = parse(annotations[parameters[0]])
    takes_repeats = source.base in (list, Sequence)
    target = parse(annotations["target"]) if "target" in parameters else None
    if target and not target.optional:
        raise Error(f"a row may match no target row, so `{name}` must annotate `target` as `{target} | None`")
    written = set(_written_types(annotations["return"], name))
    if len(written) > 1:
        listed = " and ".join(sorted(f"`{parse(one)}`" for one in written))
        raise Error(f"`{name}` writes {listed}, but all of a task's actions write the same columns; use one class")
    return Signature(
        name=name,
        source=source.argument(0) if takes_repeats else source,
        takes_repeats=takes_repeats,
        target=target,
        config=annotations.get("config"),
        takes_context="context" in parameters,
        written=parse(written.pop()) if written else None,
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
