"""The same changes to a table and to one ten times as large, through the component."""

from dataclasses import dataclass

from ..bench import Bench
from ..changes import RANDOM_KEY, RECENT, SCATTERED, TRICKLE, Changes, Shape, changes_to
from ..checks import COSTLY_COLUMNS, aggregate, aggregate_unchanged, checksum_of, require_equal
from ..datasets import guests
from ..lake import Lake
from ..markdown import at_most, cost, duration, memory, memory_under, table
from ..timing import Run, median
from .shapes import TARGET_MEGABYTES

KEYS = {"id": "sorted integer", "code": "random string"}
TRICKLE_ROUNDS = 9
SHAPE_ROUNDS = 3
TARGET_RATIO = 2


@dataclass(frozen=True)
class Figures:
    small_rows: int
    large_rows: int
    # By key.
    small: dict[str, list[Run]]
    large: dict[str, list[Run]]
    # By shape, in the large table.
    shapes: dict[str, list[Run]]
    first_load: Run


def measure(bench: Bench) -> Figures:
    small, large = bench.guests, guests(10 * bench.guests.rows)
    small_runs: dict[str, list[Run]] = {key: [] for key in KEYS}
    large_runs: dict[str, list[Run]] = {key: [] for key in KEYS}
    with (
        bench.generated_lake(small) as small_lake,
        bench.generated_lake(large) as large_lake,
        changes_to(small) as small_changes,
        changes_to(large) as large_changes,
    ):
        for key in KEYS:
            small_lake.set_task(small, "component", key)
            large_lake.set_task(large, "component", key)
            for _ in range(TRICKLE_ROUNDS):
                small_runs[key].append(apply_next(bench, small_lake, small_changes, TRICKLE))
                large_runs[key].append(apply_next(bench, large_lake, large_changes, TRICKLE))
        shapes = {}
        for shape in (RECENT, SCATTERED, RANDOM_KEY):
            large_lake.set_task(large, "component", shape.key)
            shapes[shape.name] = [apply_next(bench, large_lake, large_changes, shape) for _ in range(SHAPE_ROUNDS)]
        small_changes.require_applied(small_lake.rows_for_duckdb())
        large_changes.require_applied(large_lake.rows_for_duckdb(), without=COSTLY_COLUMNS)
    bench.shelf.discard(large.name)
    return Figures(small.rows, large.rows, small_runs, large_runs, shapes, first_load(bench))


def apply_next(bench: Bench, lake: Lake, changes: Changes, shape: Shape) -> Run:
    return lake.apply(changes.next_batch(bench.changes(shape.changes), shape.newest))


def first_load(bench: Bench) -> Run:
    dataset = bench.guests
    with bench.generated_lake(dataset) as lake:
        lake.create_empty("loaded")
        lake.set_task(dataset, "sql", "code", source="target", target="loaded")
        run = lake.run()
        sums = checksum_of(dataset)
        found = aggregate(sums, lake.rows_for_duckdb("loaded"))
        require_equal("the count and checksum of a first load", found, aggregate_unchanged(sums, dataset))
    return run


def tabulate(figures: Figures) -> str:
    small, large = f"{figures.small_rows:,} rows", f"{figures.large_rows:,} rows"
    ratios = [
        [name, cost(few := figures.small[key]), cost(many := figures.large[key]), ratio(few, many)]
        for key, name in KEYS.items()
    ]
    by_shape = {f"trickle, by the {name}": figures.large[key] for key, name in KEYS.items()} | figures.shapes
    shapes = [
        [name, duration(median(runs)), duration(runs[0].seconds), memory_under(runs, TARGET_MEGABYTES)]
        for name, runs in by_shape.items()
    ]
    indexing = {
        f"First run into {small}": figures.small["code"][0],
        f"First run into {large}": figures.large["code"][0],
        f"First load of {small}": figures.first_load,
    }
    firsts = [[name, duration(run.seconds), index_time(run), memory(run.megabytes)] for name, run in indexing.items()]
    return "\n\n".join(
        [
            table(
                [f"{figures.small['id'][0].report['rows']['read']:,} changes, by key", small, large, "Ratio"], ratios
            ),
            table([f"Into {large}", "Median", "First round", "Peak memory"], shapes),
            table(["By the random string", "Time", "Of which indexing", "Peak memory"], firsts),
        ]
    )


def ratio(small: list[Run], large: list[Run]) -> str:
    return at_most(median(large) / median(small), TARGET_RATIO)


def index_time(run: Run) -> str:
    stages = run.report["milliseconds"]
    return duration(stages["index"] / 1000) if "index" in stages else "none"
