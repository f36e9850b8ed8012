"""Every engine applies the same batches to its own copy of a table, and must end with the same rows."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .bench import Bench
from .changes import Shape, changes_to
from .checks import checksum_of, require_equal
from .datasets import Dataset
from .engines import ENGINES
from .engines.engine import Course, Engine
from .markdown import cost, duration, table
from .timing import Run, median

# Who wrote Serac's table makes no difference to a peer, so it does not run such a course twice.
peer_runs: dict[tuple[str, Dataset, Shape], list[Run]] = {}


@dataclass(frozen=True)
class Race:
    name: str
    rows: int
    changes: int
    # By engine.
    runs: dict[str, list[Run]]

    def lead(self, engine: str) -> float | None:
        """How many times faster it is than the best peer, if both ran."""
        peers = [median(runs) for name, runs in self.runs.items() if ENGINES[name].is_peer]
        return min(peers) / median(self.runs[engine]) if peers and engine in self.runs else None


def race(bench: Bench, course: Course) -> Race:
    dataset, count, runs = course.dataset, bench.changes(course.shape.changes), {}
    with changes_to(dataset) as changes:
        batches = [changes.next_batch(count, course.shape.newest) for _ in range(bench.rounds)]
        expected = changes.expected(checksum_of(dataset))
        for name in bench.engines:
            engine, entry = ENGINES[name](bench, course), (name, dataset, course.shape)
            runs[name] = peer_runs.get(entry) or run_course(engine, batches, expected)
            if engine.is_peer:
                peer_runs[entry] = runs[name]
            print(f"{course.name}, {name}: {cost(runs[name])}", file=sys.stderr)
    return Race(course.name, dataset.rows, count, runs)


def run_course(engine: Engine, batches: list[Path], expected: tuple[int, ...]) -> list[Run]:
    with engine.bench.shelf.borrow(engine.dataset.name, engine.writer, partial(load, engine)) as folder:
        runs = engine.apply(folder, batches)
        require_equal(
            f"{engine.course.name}: the count and checksum of {engine.title}", engine.checksum(folder), expected
        )
    return runs


def load(engine: Engine, folder: Path) -> None:
    with engine.bench.shelf.borrow(engine.dataset.name, "parts", engine.dataset.write_parts) as parts:
        engine.load(folder, sorted(parts.iterdir()))


def tabulate_costs(subject: str, races: list[Race]) -> str:
    """The median time and the highest peak; and then the first round's time, which may include building an index."""
    titles = [ENGINES[name].title for name in races[0].runs]
    medians = [[each.name, f"{each.rows:,}", f"{each.changes:,}", *map(cost, each.runs.values())] for each in races]
    firsts = [[each.name, *(duration(runs[0].seconds) for runs in each.runs.values())] for each in races]
    return f"{table([subject, 'Rows', 'Changes', *titles], medians)}\n\n{table(['First round', *titles], firsts)}"
