"""Has Python raise RecursionError before the host's stack runs out, which would end the call with no traceback.

WebAssembly has two stacks. The host limits the native one. Python watches only the one in its own memory, and offers no
way to set its size. So a call first spends a part of that stack, until the rest will run out before the native one.
"""

import select
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

_T = TypeVar("_T")

# These are measured on the pinned componentize-py.
_PYTHON_STACK = 1008 << 10
_SELECT_FRAME = 49_700
# The most native bytes for each byte of Python's stack: in calls that pass through C, and in C that walks nested data.
_CALL_RATIO = 4
_DATA_RATIO = 32
# Enough for as many calls through C as Python's recursion limit allows.
_ROOM_FOR_CALLS = 512 << 10


class _Done(Exception):
    """Leaves `select` before it waits for anything."""


def frames_to_spend(native_bytes: int) -> int:
    # On a small stack, the ratio for data would stop ordinary recursion that the stack can well hold.
    room = max(native_bytes // _DATA_RATIO, min(native_bytes // _CALL_RATIO, _ROOM_FOR_CALLS))
    frames = -((room - _PYTHON_STACK) // _SELECT_FRAME)
    return max(0, min(frames, _PYTHON_STACK // _SELECT_FRAME))


def call_beneath(frames: int, work: Callable[[], _T]) -> _T:
    """`select` has the largest frame of the C functions that call back into Python."""
    results: list[_T] = []

    def descend(left: int) -> NoReturn:
        if left:
            select.select(map(descend, [left - 1]), (), ())
        try:
            results.append(work())
        except StopIteration as error:
            # `map` would take it for the end of its items.
            raise RuntimeError("the call raised StopIteration") from error
        raise _Done

    with suppress(_Done):
        descend(frames)
    return results.pop()
