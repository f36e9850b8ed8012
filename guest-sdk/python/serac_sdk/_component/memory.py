"""Keeps enough memory back to say where a call ran out of it."""

import sys
import traceback
from types import CodeType, FrameType

_RESERVE_BYTES = 1 << 20
# Python gives this one to no debugger or profiler.
_TOOL = 4


class Reserve:
    """Once small objects have taken all memory, Python cannot even add a line to a traceback. So this notes them."""

    def __init__(self) -> None:
        self._bytes: bytes | None = None
        self.frames: list[tuple[FrameType, int]] = []
        """Each frame and its line when this call first ran out of memory, outermost first."""

    def watch(self) -> None:
        # A component's Python always has this. The oldest that tests may use does not.
        if sys.version_info >= (3, 12) and sys.monitoring.get_tool(_TOOL) is None:
            sys.monitoring.use_tool_id(_TOOL, "serac")
            sys.monitoring.register_callback(_TOOL, sys.monitoring.events.RAISE, self._on_raise)
            sys.monitoring.set_events(_TOOL, sys.monitoring.events.RAISE)

    def fill(self) -> None:
        if self._bytes is None:
            self.frames = []
            self._bytes = bytes(_RESERVE_BYTES)

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        if type(error) is MemoryError and self._bytes is not None:
            self._bytes = None
            self.frames = list(traceback.walk_stack(sys._getframe(1)))[::-1]
