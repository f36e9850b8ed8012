"""Whether a table that takes a thousand small merges slows down, for the next merge or for a reader."""

import sys
from dataclasses import dataclass

from ..bench import Bench
from ..changes import TRICKLE, changes_to
from ..checks import TOTALS_OF_GUESTS
from ..markdown import at_most, duration, memory, table
from ..timing import Run, mean, median, peak

RUNS = 1_000
FEWEST_RUNS = 40
SCANS = 5
TARGET_RATIO = 1.5
EXPIRE = "CALL system.expire_snapshots('{}', older_than => current_timestamp(), retain_last => 1)"


@dataclass(frozen=True)
class Figures:
    # The number of runs between expiries. Means are over as many, so that each covers one whole cycle.
    cycle: int
    runs: list[Run]
    scans: list[Run]
    fresh_scans: list[Run]


def measure(bench: Bench) -> Figures:
    count = max(FEWEST_RUNS, round(RUNS * bench.scale))
    dataset, figures = bench.guests, Figures(count // 20, [], [], [])
    with bench.generated_lake(dataset) as lake, changes_to(dataset) as changes:
        lake.set_task(dataset, "sql")
        for number in range(1, count + 1):
            figures.runs.append(lake.apply(changes.next_batch(bench.changes(TRICKLE.changes))))
            if number % figures.cycle == 0:
                lake.sql(f"{EXPIRE.format('changes')}; {EXPIRE.format('target')}")
                print(f"series, to run {number}: {duration(mean(figures.runs[-figures.cycle :]))}", file=sys.stderr)
        changes.require_applied(lake.rows_for_duckdb())
        totals = changes.expected(TOTALS_OF_GUESTS)
        lake.sql("CREATE TABLE fresh AS SELECT * FROM target")
        for _ in range(SCANS):
            figures.scans.append(lake.query(f"SELECT {TOTALS_OF_GUESTS} FROM target", totals))
            figures.fresh_scans.append(lake.query(f"SELECT {TOTALS_OF_GUESTS} FROM fresh", totals))
    return figures


def tabulate(figures: Figures) -> str:
    runs, cycle = figures.runs, figures.cycle
    first = max(1, len(runs) // 100)
    early, late = mean(runs[first - 1 :][:cycle]), mean(runs[-cycle:])
    fresh, worn = median(figures.fresh_scans), median(figures.scans)
    compared = {
        f"Mean of runs {first} to {first + cycle - 1}, and of the last {cycle}": (early, late),
        "A full scan of a fresh copy, and of the table": (fresh, worn),
    }
    rows = [
        [name, duration(before), duration(after), at_most(after / before, TARGET_RATIO)]
        for name, (before, after) in compared.items()
    ]
    # A costly fold can fall outside both windows.
    whole = [duration(mean(runs)), duration(median(runs)), duration(max(run.seconds for run in runs))]
    return "\n\n".join(
        [
            table(["Measure", "New", f"After {len(runs):,} runs", "Ratio"], rows),
            table(
                ["Runs", "Mean", "Median", "Slowest", "Peak memory"], [[f"{len(runs):,}", *whole, memory(peak(runs))]]
            ),
        ]
    )
