"""Reading the change feed of one small merge-on-read commit, against reading the whole table."""

from dataclasses import dataclass

from .. import duck
from ..bench import Bench
from ..changes import TRICKLE, changes_to
from ..checks import totals_of_guests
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
        snapshots = lake.catalog().load_table("default.target").snapshots()
        (version,) = (each.sequence_number for each in snapshots if str(each.snapshot_id) == report["snapshot"])
        # Each changed row as it is, and each updated one as it was.
        after = changes.changed_ids()
        images = dataset.select(f"({after}) UNION ALL SELECT id, 0 FROM ({after}) WHERE id < {dataset.rows}")
        feed_totals = duck.totals(totals_of_guests(f"({images})"))
        table_totals = duck.totals(totals_of_guests(f"({changes.expected_rows()})"))
        feed = f"table_changes('target', {version}, {version})"
        for _ in range(ROUNDS):
            figures.feeds.append(lake.query(totals_of_guests(feed), feed_totals))
            figures.scans.append(lake.query(totals_of_guests("target"), table_totals))
    return figures


def tabulate(commits: list[Figures]) -> str:
    rows = []
    for commit in commits:
        feed, scan = median(commit.feeds), median(commit.scans)
        setting = "`true`" if commit.property_set else "Unset"
        rows.append([setting, duration(feed), duration(scan), under(feed / scan, TARGET_RATIO)])
    return table([f"`{PROPERTY}`", "The commit's feed", "A full scan", "Ratio"], rows)
