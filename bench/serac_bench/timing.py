"""The time and peak memory of processes."""

import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    # User and system time, of the whole process.
    cpu_seconds: float
    # Of `serac run`, its task's part of the report.
    report: dict[str, Any] = field(default_factory=dict)


class CommandFailed(RuntimeError):
    def __init__(self, done: subprocess.CompletedProcess[str]) -> None:
        super().__init__(f"{' '.join(done.args)} ended with status {done.returncode}\n{done.stdout}{done.stderr}")
        self.errors = done.stderr
        # The one that ended a timed command, if any did.
        self.signal = done.returncode - 128 if done.returncode > 128 else None


def call(command: Sequence[object], environment: Mapping[str, str] | None = None) -> tuple[str, str]:
    """Standard output and standard error."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise CommandFailed(done)
    return done.stdout, done.stderr


def timed(command: Sequence[object], environment: Mapping[str, str] | None = None) -> tuple[Run, str]:
    """The whole process from start to exit, and its standard output."""
    output, errors = call([*LAUNCHER, *command], environment)
    return measured(errors), output


def measured(errors: str) -> Run:
    """From the standard error of a timed command, whether or not it succeeded."""
    seconds, peak_bytes, cpu_seconds = errors.splitlines()[-1].split()
    return Run(float(seconds), int(peak_bytes) / 2**20, float(cpu_seconds))


def median(runs: Sequence[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def mean(runs: Sequence[Run]) -> float:
    return statistics.fmean(run.seconds for run in runs)


def peak(runs: Sequence[Run]) -> float:
    return max(run.megabytes for run in runs)
