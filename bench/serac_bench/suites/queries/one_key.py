"""Statements on one key, in a table with a file in each of thousands of partitions, which are ranges of the key."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...bench import Bench
from ...checks import aggregate, checksum_of, require_equal
from ...datasets import Dataset, guests, ids_below
from ...lake import Lake
from ...markdown import cost, table
from ...timing import Run

# At 100, their manifests would be folded into one.
COMMITS = 50
PARTITIONS_A_COMMIT = 100
ROWS_A_PARTITION = 100
ROUNDS = 5
SELECTED = "id, amount, length(name)"


@dataclass(frozen=True)
class Figures:
    partitions: int
    commits: int
    # By the kind of statement.
    runs: dict[str, list[Run]]


def measure(bench: Bench) -> Figures:
    commits = bench.changes(COMMITS)
    partitions = commits * PARTITIONS_A_COMMIT
    dataset = guests(partitions * ROWS_A_PARTITION)
    keys = tuple(dataset.rows * (2 * n + 1) // (2 * ROUNDS) for n in range(ROUNDS))
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        lake = bench.lake(Path(home))
        fill(lake, dataset)
        lake.query("SELECT count(*) FROM target.files", (partitions,))
        for key in keys:
            row = aggregate(SELECTED, dataset.select(ids_below(key + 1, start=key)))
            runs["SELECT"].append(lake.query(f"SELECT {SELECTED} FROM target WHERE id = {key}", row))
            runs["UPDATE"].append(lake.timed_sql(f"UPDATE target SET version = 1 WHERE id = {key}"))
            runs["DELETE"].append(lake.timed_sql(f"DELETE FROM target WHERE id = {key + 1}"))
        left = f"SELECT * REPLACE (IF(id IN {keys}, 1, 0) AS version) FROM ({dataset.all_rows()})"
        sums = checksum_of(dataset)
        expected = aggregate(sums, f"{left} WHERE id - 1 NOT IN {keys}")
        require_equal("the count and checksum after the statements", aggregate(sums, lake.rows_for_duckdb()), expected)
    return Figures(partitions, commits, dict(runs))


def fill(lake: Lake, dataset: Dataset) -> None:
    lake.sql(f"CREATE TABLE target {dataset.definition} PARTITIONED BY (truncate({ROWS_A_PARTITION}, id))")
    step = PARTITIONS_A_COMMIT * ROWS_A_PARTITION
    ranges = (ids_below(start + step, start) for start in range(0, dataset.rows, step))
    lake.sql_script(f"INSERT INTO target {dataset.select(ids)}" for ids in ranges)


def tabulate(figures: Figures) -> str:
    subject = f"{figures.partitions:,} partitions, from {figures.commits} commits"
    return table(["One key in", *figures.runs], [[subject, *map(cost, figures.runs.values())]])
