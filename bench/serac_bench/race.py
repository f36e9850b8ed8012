"""Every engine applies the same batches to its own copy of a table, and must end with the same rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .bench import Bench
from .changes import Shape, changes_to
from .checks import checksum_of, require_equal
from .datasets import Dataset
from .engines import ENGINES
from .engines.engine import Course, Engine, Unfinished
from .markdown import cost, duration, table
from .timing import Run, median

# Who wrote Serac's table makes no difference to a peer, so it does not run such a course twice.
peer_runs: dict[tuple[str, Dataset, Shape], list[Run] | Unfinished] = {}


@dataclass(frozen=True)
class Race:
    name: str
    rows: int
    changes: int
    # By engine.
    runs: dict[str, list[Run]]
    # Why a peer has no runs.
    unfinished: dict[str, str]

    @property
    def engines(self) -> list[str]:
        return [name for name in ENGINES if name in self.runs or name in self.unfinished]

    @property
    def best_peer(self) -> str | None:
        peers = (name for name in self.runs if ENGINES[name].is_peer)
        return min(peers, key=lambda name: median(self.runs[name]), default=None)

    def first_round(self) -> "Race":
        return replace(self, runs={name: runs[:1] for name, runs in self.runs.items()})

    def cells(self, describe: Callable[[list[Run]], str]) -> list[str]:
        return [self.unfinished.get(name) or describe(self.runs[name]) for name in self.engines]

    def lead(self, engine: str) -> float | None:
        """How many times faster it is than the best peer, if both ran."""
        if self.best_peer is None or engine not in self.runs:
            return None
        return median(self.runs[self.best_peer]) / median(self.runs[engine])

    @property
    def best_peer_title(self) -> str:
        return ENGINES[self.best_peer].title if self.best_peer else ""


def race(bench: Bench, course: Course) -> Race:
    dataset = course.dataset
    result = Race(course.name, dataset.rows, bench.changes(course.shape.changes), runs={}, unfinished={})
    with changes_to(dataset) as changes:
        batches = [changes.next_batch(result.changes, course.shape.newest) for _ in range(bench.rounds)]
        expected = changes.expected(checksum_of(dataset))
        for name in bench.engines:
            engine, entry = ENGINES[name](bench, course), (name, dataset, course.shape)
            outcome = peer_runs.get(entry) or run_course(engine, batches, expected)
            if engine.is_peer:
                peer_runs[entry] = outcome
            if isinstance(outcome, Unfinished):
                result.unfinished[name] = str(outcome)
            else:
                result.runs[name] = outcome
            print(f"{course.name}, {name}: {result.unfinished.get(name) or cost(result.runs[name])}", file=sys.stderr)
    return result


def run_course(engine: Engine, batches: list[Path], expected: tuple[int, ...]) -> list[Run] | Unfinished:
    with engine.bench.shelf.borrow(engine.dataset.name, engine.writer, partial(load, engine)) as folder:
        try:
            runs = engine.apply(folder, batches)
        except Unfinished as reason:
            return reason
        require_equal(
            f"{engine.course.name}: the count and checksum of {engine.title}", engine.checksum(folder), expected
        )
    return runs


def load(engine: Engine, folder: Path) -> None:
    with engine.bench.shelf.borrow(engine.dataset.name, "parts", engine.dataset.write_parts) as parts:
        engine.load(folder, sorted(parts.iterdir()))


def tabulate_costs(subject: str, races: list[Race]) -> str:
    """The median time and the highest peak; and then the first round's time, which may include building an index."""
    titles = [ENGINES[name].title for name in races[0].engines]
    medians = [[each.name, f"{each.rows:,}", f"{each.changes:,}", *each.cells(cost)] for each in races]
    firsts = [[each.name, *each.cells(lambda runs: duration(runs[0].seconds))] for each in races]
    return f"{table([subject, 'Rows', 'Changes', *titles], medians)}\n\n{table(['First round', *titles], firsts)}"
