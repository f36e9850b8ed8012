"""One run of the binary, and its temporary folder. Neither outlives the `Command`."""

import json
import logging
import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, Self

from ._outcomes import Changes, Error, invalid

LOG = logging.getLogger("serac")
USAGE_STATUS = 2
# A cancelled run waits up to five seconds for a commit's answer, and then removes its files.
STOP_SECONDS = 15


class Command:
    output: BufferedReader

    def __init__(self, binary: Path, variables: Mapping[str, str]) -> None:
        self._binary = binary
        self._variables = variables
        self._resources = ExitStack()
        # This also runs when the command is collected, and when Python exits.
        self.close = weakref.finalize(self, _release, self._resources, os.getpid())
        self.folder = Path(tempfile.mkdtemp(prefix="serac-"))
        self._resources.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._messages = self.folder / "messages"
        self._bytes_of_messages_read = 0
        self._error: Error | None = None
        self._plain_lines: list[str] = []
        self.changes: list[Changes] = []
        self.notices: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, *arguments: str) -> None:
        if any("\0" in argument for argument in arguments):
            raise invalid("a name, key or variable holds a NUL character")
        # What the process spills then goes with the folder, however the process ends.
        variables = {**self._variables, "TMPDIR": str(self.folder)}
        # Unlike a pipe, a file never fills up while the rows are being read.
        with self._messages.open("wb") as messages, _interrupts_blocked():
            self._process = subprocess.Popen(
                [self._binary, "--messages=json", *arguments],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=messages,
            )
            self._resources.callback(_stop, self._process)
        assert isinstance(self._process.stdout, BufferedReader)
        self.output = self._process.stdout

    def finish(self) -> None:
        """Waits for the process to end, and raises its error."""
        self.output.close()
        status = self._process.wait()
        self.read_messages()
        self.close()
        if status != 0:
            error = self._error or self._unexplained(status)
            error.changes = self.changes
            raise error

    def read_messages(self) -> None:
        """Takes in the whole lines that have come since the last call."""
        with self._messages.open("rb") as messages:
            messages.seek(self._bytes_of_messages_read)
            for line in messages:
                if line.endswith(b"\n"):
                    self._bytes_of_messages_read += len(line)
                    self._take(line.decode(errors="replace"))

    def _take(self, line: str) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            message = None
        match message:
            case {"note": note}:
                self.notices.append(note)
                LOG.warning("%s", note)
            case {"changed": rows, "repeated": repeated}:
                self.changes.append(Changes(rows["inserted"], rows["updated"], rows["deleted"], repeated))
            case {"error": failure}:
                self._error = error_of(failure)
            case _:
                self._plain_lines.append(line)

    def _unexplained(self, status: int) -> Error:
        printed = "".join(self._plain_lines).strip()
        if status == USAGE_STATUS:
            return invalid(printed.partition("\n")[0].removeprefix("error: "))
        end = f"signal {-status}" if status < 0 else f"status {status}"
        message = f"serac ended with {end}, and a commit that was under way may have landed\n{printed}"
        return Error("unknown-outcome", message.strip(), retryable=True)


def error_of(failure: Mapping[str, Any]) -> Error:
    return Error(failure["kind"], failure["message"], failure["retryable"])


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A child inherits the block. Else it would get Ctrl-C and then our SIGTERM, and a second signal skips tidying."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        try:
            process.terminate()
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            process.kill()
            process.wait()


def _release(resources: ExitStack, owner: int) -> None:
    # A forked process has a copy of the command, which is not its own to end.
    if os.getpid() == owner:
        resources.close()
