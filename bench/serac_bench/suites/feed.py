"""Reading the change feed of one small merge-on-read commit, against reading the whole table."""

from dataclasses import dataclass

from ..bench import Bench
from ..changes import TRICKLE, changes_to
from ..checks import TOTALS_OF_GUESTS, aggregate
from ..markdown import duration, table, under
from ..timing import Run, median

PROPERTY = "delta.enableChangeDataFeed"
ROUNDS = 5
TARGET_RATIO = 0.2


@dataclass(frozen=True)
class Figures:
    property_set: bool
    feeds: list[Run]
    scans: list[Run]


def measure(bench: Bench) -> list[Figures]:
    return [measure_commit(bench, property_set) for property_set in (False, True)]


def measure_commit(bench: Bench, property_set: bool) -> Figures:
    dataset, figures = bench.guests, Figures(property_set, [], [])
    with bench.generated_lake(dataset) as lake, changes_to(dataset) as changes:
        if property_set:
            lake.sql(f"ALTER TABLE target SET TBLPROPERTIES ({PROPERTY} = true)")
        lake.set_task(dataset, "sql")
        report = lake.apply(changes.next_batch(bench.changes(TRICKLE.changes))).report
        changes.require_applied(lake.rows_for_duckdb())
        snapshots = lake.catalog().load_table("default.target").snapshots()
        (version,) = (each.sequence_number for each in snapshots if str(each.snapshot_id) == report["snapshot"])
        feed_totals = aggregate(TOTALS_OF_GUESTS, " UNION ALL ".join(changes.images()))
        table_totals = changes.expected(TOTALS_OF_GUESTS)
        feed = f"table_changes('target', {version}, {version})"
        for _ in range(ROUNDS):
            figures.feeds.append(lake.query(f"SELECT {TOTALS_OF_GUESTS} FROM {feed}", feed_totals))
            figures.scans.append(lake.query(f"SELECT {TOTALS_OF_GUESTS} FROM target", table_totals))
    return figures


def tabulate(commits: list[Figures]) -> str:
    rows = []
    for commit in commits:
        feed, scan = median(commit.feeds), median(commit.scans)
        setting = "`true`" if commit.property_set else "Unset"
        rows.append([setting, duration(feed), duration(scan), under(feed / scan, TARGET_RATIO)])
    return table([f"`{PROPERTY}`", "The commit's feed", "A full scan", "Ratio"], rows)
