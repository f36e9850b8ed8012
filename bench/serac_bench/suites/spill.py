"""A source five times the size of its target, and far larger than the memory that the run may use."""

from dataclasses import dataclass

from ..bench import Bench
from ..checks import COSTLY_COLUMNS, aggregate, aggregate_unchanged, checksum_of, require_equal
from ..datasets import PRIME, guests, ids_below
from ..markdown import duration, memory_under, table
from ..timing import Run

MEMORY = "512MB"
TARGET_MEGABYTES = 1024


@dataclass(frozen=True)
class Figures:
    source_rows: int
    target_rows: int
    run: Run


def measure(bench: Bench) -> Figures:
    dataset, source_rows = bench.guests, 5 * bench.guests.rows
    # Multiplying by a prime gives every id once, out of order.
    shuffled = f"SELECT id * {PRIME} % {source_rows} AS id, version FROM ({ids_below(source_rows, version=1)})"
    with bench.generated_lake(dataset) as lake:
        lake.sql(f"INSERT INTO changes {dataset.select(shuffled)}")
        lake.set_task(dataset, "sql")
        run = lake.run("--memory", MEMORY)
        require_equal("the rows updated", run.report["rows"]["updated"], dataset.rows)
        sums = checksum_of(dataset, without=COSTLY_COLUMNS)
        expected = aggregate_unchanged(sums, guests(source_rows), version=1)
        require_equal("the count and checksum after spilling", aggregate(sums, lake.rows_for_duckdb()), expected)
    return Figures(source_rows, dataset.rows, run)


def tabulate(figures: Figures) -> str:
    sizes = [f"{figures.source_rows:,}", f"{figures.target_rows:,}", MEMORY]
    row = [*sizes, duration(figures.run.seconds), memory_under([figures.run], TARGET_MEGABYTES)]
    return table(["Source rows", "Target rows", "`--memory`", "Time", "Peak memory"], [row])
