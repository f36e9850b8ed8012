"""A task or SQL functions as a component. This runs only inside componentize-py.

A component is a snapshot of the interpreter, taken once an `export` function has returned at build time.
"""

import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from .. import _wire
from .._error import Error
from .._instance import Instance, Opener, opener
from .._sql_function import SqlFunction, sql_functions
from . import failures, folders, memory, reads, seeds, stack, standard_library

_T = TypeVar("_T")
Failure = Callable[[str], Exception]
"""Makes the error case of a WIT result."""


def export_task(module: str, attribute: str, failure: Failure) -> type:
    """The class that implements the `logic` interface."""
    guard = _Guard(failure)
    open_task = _prepare(partial(load_task, module, attribute))
    # The host makes a new object of the class for each call.
    opened: list[Instance] = []

    class Logic:
        def open(self, context: _wire.Context) -> _wire.Plan:
            guard.start(context.options)
            opened[:] = [guard.call(lambda: Instance(open_task, context))]
            return opened[0].plan

        def apply(self, batch: _wire.Batch) -> _wire.Actions:
            return guard.call(lambda: opened[0].apply(batch))

    return Logic


def export_functions(modules: list[str], failure: Failure) -> type:
    """The class that implements the `functions` interface."""
    guard = _Guard(failure)
    functions = _prepare(partial(load_functions, modules))

    class Functions:
        def describe(self, options: _wire.Options) -> list[_wire.Signature]:
            guard.start(options)
            return [function.signature for function in functions]

        def call(self, index: int, arguments: _wire.Arguments) -> _wire.Results:
            return guard.call(lambda: functions[index].call(arguments))

    return Functions


def load_task(module: str, attribute: str) -> Opener:
    imported = importlib.import_module(module)
    if not hasattr(imported, attribute):
        raise Error(f"the module `{module}` has no `{attribute}`; correct `task` in pyproject.toml")
    return opener(getattr(imported, attribute))


def load_functions(modules: list[str]) -> list[SqlFunction]:
    namespaces = [vars(importlib.import_module(module)) for module in modules]
    for module, namespace in zip(modules, namespaces, strict=True):
        if not sql_functions([namespace]):
            raise Error(f"the module `{module}` has nothing under `@function`; correct `functions` in pyproject.toml")
    return sql_functions(namespaces)


def _prepare(load: Callable[[], _T]) -> _T:
    """Runs the project's imports, and readies the interpreter for its snapshot."""
    # A relative path then means what it does under pytest.
    os.chdir(folders.PROJECT)
    try:
        with reads.reported():
            loaded = load()
    except Exception as error:
        # `serac build` shows only what is between the tags.
        raise Error(f"<serac>{failures.of_build(error)}</serac>") from None
    standard_library.keep_in_memory()
    return loaded


class _Guard:
    """Turns whatever a call raises into a message for the host."""

    def __init__(self, failure: Failure) -> None:
        self._failure = failure
        self._reseed = seeds.watch()
        self._spent_frames = 0
        self._reserve = memory.Reserve()
        self._kept_error: BaseException | None = None

    def start(self, options: _wire.Options) -> None:
        self._reseed()
        self._reserve.watch()
        # The finders remember the folders as they were during the build.
        sys.path_importer_cache.clear()
        if limit := dict(options).get("stack-bytes"):
            self._spent_frames = stack.frames_to_spend(int(limit))

    def call(self, work: Callable[[], _T]) -> _T:
        try:
            self._reserve.fill()
            return stack.call_beneath(self._spent_frames, work)
        except MemoryError:
            message = failures.of_memory(self._reserve.frames)
        except BaseException as error:
            if isinstance(error, RecursionError):
                # Its frames may hold deeply nested data, and freeing that could overflow the stack before we answer.
                self._kept_error = error
            message = failures.of_call(error, is_stack_short=self._spent_frames > 0)
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        raise self._failure(message)
