"""Puts an exception into words for the component's author."""

import os
import traceback
from itertools import dropwhile
from types import FrameType, TracebackType

from .._error import Error, as_unicode
from . import folders

_OWN_CODE = (__file__.removesuffix("_component/failures.py"), "<frozen", f"{folders.STANDARD_LIBRARY}/importlib/")
_IMPORT_ADVICE = "A component can import its own folder's modules, and the `dependencies` in its pyproject.toml."
_STACK_ADVICE = "Its calls nested too deeply for the stack limit, which `limits.stack` sets."


def of_build(error: BaseException) -> str:
    return _describe(error, _IMPORT_ADVICE if isinstance(error, ModuleNotFoundError) else None)


def of_call(error: BaseException, *, is_stack_short: bool) -> str:
    # Python's other RecursionError is for its count of calls, which no limit of the host changes.
    if is_stack_short and isinstance(error, RecursionError) and str(error).startswith("Stack overflow"):
        return _describe(error, _STACK_ADVICE)
    return _describe(error, _file_advice(error))


def of_memory(frames: list[tuple[FrameType, int]]) -> str:
    """The usual traceback would import a parser, to underline a part of each line."""
    places = [(frame.f_code.co_filename, line, frame.f_code.co_name, None) for frame, line in frames]
    authors = list(dropwhile(lambda place: place[0].startswith(_OWN_CODE), places))
    heading = "Traceback (most recent call last):\n" if authors else ""
    return _tidy(f"MemoryError\n{heading}{''.join(traceback.format_list(authors))}")


def _describe(error: BaseException, advice: str | None) -> str:
    # The cause comes first, since a long message may be cut short.
    text = f"{error}\n" if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
    if advice:
        text += f"{advice}\n"
    frames = _authors_frames(error)
    if frames and not isinstance(error, Error):
        text += "".join(traceback.format_exception(type(error), error, frames))
    return _tidy(text)


def _authors_frames(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_CODE):
        frames = frames.tb_next
    return frames


def _file_advice(error: BaseException) -> str | None:
    missing = error if isinstance(error, FileNotFoundError) else error.__context__
    if not isinstance(missing, FileNotFoundError) or not isinstance(missing.filename, str | bytes | os.PathLike):
        return None
    path = os.path.abspath(os.fsdecode(missing.filename))
    if path.startswith(f"{folders.DEPENDENCIES}/"):
        return None
    name = path.removeprefix(f"{folders.PROJECT}/")
    if name == path:
        return "A component can read only its own files, and none of the machine's."
    return f"The component does not hold `{name}`. Add it to `include` under [tool.serac] in pyproject.toml."


def _tidy(text: str) -> str:
    return as_unicode(text.replace(f'File "{folders.PROJECT}/', 'File "').rstrip())
