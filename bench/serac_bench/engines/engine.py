"""What a race asks of an engine."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from ..bench import Bench
from ..changes import Shape
from ..checks import aggregate, checksum_of
from ..datasets import Dataset
from ..timing import Run, timed


@dataclass(frozen=True)
class Course:
    name: str
    dataset: Dataset
    shape: Shape
    # It concerns only Serac: each peer writes its own table.
    written_by_pyiceberg: bool = False

    @property
    def key(self) -> str:
        return self.shape.key or self.dataset.key


class Unfinished(Exception):
    """A peer gave no result. The message stands in the place of its time."""


class Engine(ABC):
    title: ClassVar[str]
    is_peer: ClassVar[bool] = True

    def __init__(self, bench: Bench, course: Course) -> None:
        self.bench, self.course, self.dataset = bench, course, course.dataset

    @property
    def writer(self) -> str:
        """Engines with the same writer start from the same table."""
        return self.title

    @abstractmethod
    def load(self, folder: Path, parts: list[Path]) -> None: ...

    @abstractmethod
    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        """Each batch in a commit of its own. No process that this starts outlives it."""

    @abstractmethod
    def checksum(self, folder: Path) -> tuple[int, ...]: ...

    def checksum_rows(self, query: str) -> tuple[int, ...]:
        return aggregate(checksum_of(self.dataset), query)


def run_peer(module: str, *arguments: object) -> Run:
    """A peer prints its own time, which leaves out starting Python and loading libraries."""
    run, output = timed([sys.executable, "-P", "-m", f"serac_bench.peers.{module}", *arguments])
    return replace(run, seconds=float(output))
