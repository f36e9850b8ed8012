"""Whether a run costs more when its source and target have thousands of snapshots, none of them expired."""

import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ..appends import Appends
from ..bench import Bench
from ..checks import require_equal
from ..datasets import guests
from ..markdown import at_most, duration, table
from ..timing import Run

SHORT_HISTORY = 10
LONG_HISTORY = 3_000
ROWS = 100_000
CHANGES = 10
ROUNDS = 9
TARGET_RATIO = 2


@dataclass(frozen=True)
class History:
    # Before the first round. Each run made a snapshot of the target from one of the source, and folding made more.
    earlier_runs: int
    changed: list[Run] = field(default_factory=list)
    idle: list[Run] = field(default_factory=list)


def measure(bench: Bench) -> list[History]:
    histories = [History(SHORT_HISTORY), History(bench.changes(LONG_HISTORY))]
    with tempfile.TemporaryDirectory() as scratch:
        sources = [build(bench, Path(tempfile.mkdtemp(dir=scratch)), each.earlier_runs) for each in histories]
        # They take turns, so that a change in the machine's speed falls on both.
        for _ in range(ROUNDS):
            for history, appends in zip(histories, sources, strict=True):
                measure_round(history, appends)
        for appends in sources:
            appends.require_applied()
    return histories


def build(bench: Bench, home: Path, runs: int) -> Appends:
    lake = bench.lake(home)
    appends = Appends(lake, guests(bench.rows(ROWS)))
    lake.set_task(appends.dataset, "sql")
    appends.merge_one_by_one(runs, CHANGES)
    for name in ("changes", "target"):
        snapshots = lake.catalog().load_table(("default", name)).snapshots()
        require_equal(f"whether {name} has kept {runs} snapshots", len(snapshots) >= runs, True)
    return appends


def measure_round(history: History, appends: Appends) -> None:
    appends.commit(1, CHANGES)
    run = appends.lake.run()
    require_equal("the rows updated", run.report["rows"]["updated"], CHANGES)
    history.changed.append(run)
    history.idle.append(appends.lake.run(write_state="unchanged"))


def tabulate(histories: list[History]) -> str:
    header = ["CPU time of a run", *(f"After {each.earlier_runs:,} runs" for each in histories), "Ratio"]
    short, long = histories
    rows = [row(f"With {CHANGES} changed rows", short.changed, long.changed), row("With none", short.idle, long.idle)]
    return table(header, rows)


def row(name: str, short: list[Run], long: list[Run]) -> list[str]:
    before = statistics.median(run.cpu_seconds for run in short)
    after = statistics.median(run.cpu_seconds for run in long)
    return [name, duration(before), duration(after), at_most(after / before, TARGET_RATIO)]
