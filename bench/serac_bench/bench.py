"""What the suites of one command share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .datasets import Dataset, guests, ids_below
from .lake import Lake
from .shelf import Shelf


class Bench:
    def __init__(self, binary: Path, scratch: Path, scale: float, engines: list[str], rounds: int) -> None:
        self.binary, self.scratch, self.scale, self.engines, self.rounds = binary, scratch, scale, engines, rounds
        self.shelf = Shelf(scratch / "shelf")
        self.guests = guests(self.rows(10_000_000))

    def rows(self, at_full_size: int) -> int:
        return max(1_000, round(at_full_size * self.scale))

    def changes(self, at_full_size: int) -> int:
        return max(10, round(at_full_size * self.scale))

    def lake(self, home: Path) -> Lake:
        return Lake(self.binary, home, compiled=self.scratch / "compiled")

    @contextmanager
    def generated_lake(self, dataset: Dataset) -> Iterator[Lake]:
        """A lake whose `target` Serac has generated, and whose `changes` is empty."""

        def generate(home: Path) -> None:
            self.lake(home).sql(f"CREATE TABLE target AS {dataset.select(ids_below(dataset.rows))}")
            self.lake(home).create_empty("changes")

        with self.shelf.borrow(dataset.name, "generated", generate) as home:
            yield self.lake(home)
