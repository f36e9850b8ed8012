"""The task as a component. This runs only inside componentize-py.

A component is a snapshot of the interpreter, taken once `export` has returned at build time.
"""

import importlib
import sys
import traceback
from collections.abc import Callable
from typing import TypeVar

from .. import _wire
from .._error import Error, as_unicode
from .._instance import Instance, opener
from . import seeds, sources

_T = TypeVar("_T")
_SDK_FOLDER = __file__.removesuffix("_component/__init__.py")
_IMPORT_ADVICE = "\nA task can import its own folder's modules, and the `dependencies` in its pyproject.toml."


def export(module: str, attribute: str, failure: Callable[[str], Exception]) -> type:
    """The class that implements the `logic` interface. `failure` makes the error case of a WIT result."""
    reseed = seeds.watch()
    try:
        imported = importlib.import_module(module)
        if not hasattr(imported, attribute):
            raise Error(f"the module `{module}` has no `{attribute}`; correct `task` in pyproject.toml")
        open_task = opener(getattr(imported, attribute))
    except Exception as error:
        advice = _IMPORT_ADVICE if isinstance(error, ModuleNotFoundError) else ""
        # `serac build` shows only what is between the tags.
        raise Error(f"<serac>{describe(error)}{advice}</serac>") from None
    sources.keep_in_memory()
    # The host makes a new object of the class for each call.
    opened: list[Instance] = []

    def guarded(call: Callable[[], _T]) -> _T:
        try:
            return call()
        except BaseException as error:
            message = describe(error)
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        raise failure(message)

    class Logic:
        def open(self, context: _wire.Context) -> _wire.Plan:
            reseed()
            opened[:] = [guarded(lambda: Instance(open_task, context))]
            return opened[0].plan

        def apply(self, batch: _wire.Batch) -> _wire.Actions:
            return guarded(lambda: opened[0].apply(batch))

    return Logic


def describe(error: BaseException) -> str:
    if isinstance(error, Error):
        return as_unicode(str(error))
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((_SDK_FOLDER, "<frozen", "/python/importlib/")):
        frames = frames.tb_next
    # The cause comes first, since a long message may be cut short.
    text = "".join(traceback.format_exception_only(error))
    if frames:
        text += "".join(traceback.format_exception(type(error), error, frames))
    # componentize-py mounts the project's folder as /0.
    return as_unicode(text.replace('File "/0/', 'File "').rstrip())
