"""What change events cost beside a plain upsert, and what thousands of runs leave on disk under `[maintenance]`."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..bench import Bench
from ..changes import SCATTERED, changes_to
from ..checks import require_equal
from ..markdown import at_most, duration, memory, table
from ..timing import Run, median, peak

ROUNDS = 5
TARGET_RATIO = 2.0
RUNS = 3_000
FEWEST_RUNS = 150
SIZED_RUNS = 50
ROWS = 100_000
CHANGES = 10
TARGET_MEGABYTES = 25

EVENTS = "sql = 'AUTO CDC INTO target FROM changes KEYS (id) SEQUENCE BY version'"
UPSERT = "component = 'builtin:upsert'\ntarget = 'target'\non = 'id'"
MAINTENANCE = "[maintenance]\nkeep_snapshots = 100"
EXPIRE = "CALL system.expire_snapshots('changes', older_than => current_timestamp(), retain_last => 1)"


@dataclass(frozen=True)
class Upkeep:
    name: str
    runs: int
    bytes_before: int
    # After each of the last runs, which cover a few expiries.
    bytes_after: list[int]


@dataclass(frozen=True)
class Figures:
    upserts: list[Run]
    events: list[Run]
    upkeep: list[Upkeep]


def workload(logic: str, section: str = "") -> str:
    return f"name = 'bench'\n{section}\n[[task]]\nname = 'apply'\ntrack.table = 'changes'\n{logic}\n"


def measure(bench: Bench) -> Figures:
    upserts, events = scattered(bench, None), scattered(bench, EVENTS)
    # Only sizes are measured here, so the two may share the machine.
    with ThreadPoolExecutor() as pool:
        sizes = pool.map(upkeep, [bench, bench], ["Upsert", "`AUTO CDC`"], [UPSERT, EVENTS])
        return Figures(upserts, events, list(sizes))


def scattered(bench: Bench, logic: str | None) -> list[Run]:
    dataset = bench.guests
    with bench.generated_lake(dataset) as lake, changes_to(dataset) as changes:
        lake.set_task(dataset, "component")
        if logic:
            lake.workload.write_text(workload(logic))
        # The first run compiles the component, and makes the log.
        runs = [lake.apply(changes.next_batch(bench.changes(SCATTERED.changes))) for _ in range(1 + ROUNDS)]
        changes.require_applied(lake.rows_for_duckdb())
    return runs[1:]


def size_of_target(home: Path) -> int:
    """With its side tables, whose names begin with its own."""
    return sum(file.stat().st_size for file in home.glob("warehouse/*/target*/**/*") if file.is_file())


def upkeep(bench: Bench, name: str, logic: str) -> Upkeep:
    count = max(FEWEST_RUNS, round(RUNS * bench.scale))
    with tempfile.TemporaryDirectory(dir=bench.scratch) as home:
        lake = bench.lake(Path(home))
        lake.sql(f"CREATE TABLE target AS SELECT id, 0 AS version, md5(string(id)) AS code FROM range({ROWS})")
        lake.create_empty("changes")
        lake.workload.write_text(workload(logic, MAINTENANCE))
        before, after = size_of_target(lake.home), []
        require_equal("whether the target's files were found", before > 0, True)
        for version in range(1, count + 1):
            # The step is prime, so no id comes twice.
            ids = f"SELECT id * 7919 % {ROWS} AS id FROM range({version * CHANGES}, {(version + 1) * CHANGES})"
            script = f"INSERT INTO changes SELECT id, {version}, md5(string(id + {version})) FROM ({ids})"
            lake.sql(f"{EXPIRE}; {script}" if version % 50 == 0 else script)
            lake.run()
            if version > count - SIZED_RUNS:
                after.append(size_of_target(lake.home))
        lake.query("SELECT count(*), sum(version) FROM target", (ROWS, CHANGES * count * (count + 1) // 2))
        return Upkeep(name, count, before, after)


def size(count: int) -> str:
    return f"{count / 2**20:.1f} MB" + ("" if count < TARGET_MEGABYTES * 2**20 else " (missed)")


def tabulate(figures: Figures) -> str:
    upsert, events = median(figures.upserts), median(figures.events)
    times = [
        duration(upsert),
        f"{duration(events)}, {memory(peak(figures.events))}",
        at_most(events / upsert, TARGET_RATIO),
    ]
    sizes = [
        [each.name, f"{each.runs:,}", *map(size, [each.bytes_before, each.bytes_after[-1], max(each.bytes_after)])]
        for each in figures.upkeep
    ]
    return "\n\n".join(
        [
            table(["Scattered upsert", "The same as change events", "Ratio"], [times]),
            table(["Task", "Runs", "Before", "After", f"Most in the last {SIZED_RUNS} runs"], sizes),
        ]
    )
