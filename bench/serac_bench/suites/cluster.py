"""The bulk shape on one machine, and on one and two executors of one thread each. Every process is on this machine."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from support.cluster import cluster

from ..bench import Bench
from ..changes import BULK, changes_to
from ..checks import require_equal
from ..markdown import duration, memory, table
from ..timing import Run, median, peak

EXECUTOR_COUNTS = (0, 1, 2)


@dataclass(frozen=True)
class Figures:
    executors: int
    runs: list[Run]


def measure(bench: Bench) -> list[Figures]:
    return [Figures(executors, measure_on(bench, executors)) for executors in EXECUTOR_COUNTS]


def measure_on(bench: Bench, executors: int) -> list[Run]:
    with bench.generated_lake(bench.guests) as lake, changes_to(bench.guests) as changes, ExitStack() as stack:
        if executors:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            started = stack.enter_context(cluster(bench.binary, folder, bench.scratch / "compiled"))
            for _ in range(executors):
                started.add_executor({}, "--threads=1")
        flags = [f"--cluster={started.url}"] if executors else []
        lake.set_task(bench.guests, "sql")
        runs = []
        for _ in range(bench.rounds):
            lake.load("changes", changes.next_batch(bench.changes(BULK.changes)))
            runs.append(lake.run(*flags))
            require_equal("the executors used", runs[-1].report.get("cluster", {}).get("executors", 0), executors)
        changes.require_applied(lake.rows_for_duckdb())
    return runs


def tabulate(all_figures: list[Figures]) -> str:
    def row(figures: Figures) -> list[str]:
        shuffled = max(run.report.get("cluster", {}).get("bytes_shuffled", 0) for run in figures.runs)
        cells = [duration(median(figures.runs)), memory(shuffled / 2**20), memory(peak(figures.runs))]
        return [str(figures.executors or "None"), *cells]

    return table(["Executors", "Time", "Shuffled", "The coordinator's peak memory"], map(row, all_figures))
