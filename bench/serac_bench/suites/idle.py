"""A run with nothing new, against the least that the binary can do."""

from ..bench import Bench
from ..changes import TRICKLE, changes_to
from ..checks import require_equal
from ..lake import Logic
from ..markdown import duration, table, under
from ..timing import Run, median

BASELINE = '`serac sql "SELECT 1"`'
LOGICS: dict[Logic, str] = {"sql": "A run of SQL", "component": "A run of a component"}
ROUNDS = 50
TARGET_RATIO = 2


def measure(bench: Bench) -> dict[str, list[Run]]:
    dataset = bench.guests
    runs: dict[str, list[Run]] = {name: [] for name in (BASELINE, *LOGICS.values())}
    with bench.generated_lake(dataset) as lake, changes_to(dataset) as changes:
        lake.set_task(dataset, "sql")
        lake.apply(changes.next_batch(bench.changes(TRICKLE.changes)))
        for _ in range(ROUNDS):
            runs[BASELINE].append(lake.query("SELECT 1", (1,)))
            for logic, name in LOGICS.items():
                lake.set_task(dataset, logic)
                run = lake.run(write_state="unchanged")
                require_equal("the data files opened with nothing new", run.report["scanned"]["files"], 0)
                runs[name].append(run)
    return runs


def tabulate(runs: dict[str, list[Run]]) -> str:
    baseline = median(runs[BASELINE])
    rows = [[BASELINE, duration(baseline), "", ""]]
    for name in LOGICS.values():
        seconds, files = median(runs[name]), sum(run.report["scanned"]["files"] for run in runs[name])
        rows.append([name, duration(seconds), str(files), under(seconds / baseline, TARGET_RATIO)])
    return table(["With nothing new", "Time", "Data files opened", "Ratio"], rows)
