"""A join and a distinct count whose state is larger than the memory that they may use."""

import sys
from dataclasses import dataclass

from ...bench import Bench
from ...checks import aggregate_unchanged
from ...datasets import ids_below
from ...lake import Lake
from ...markdown import duration, memory, table
from ...timing import CommandFailed, Run, measured

MEMORY = "256MB"
SUMS = "count(*), sum(amount), sum(length(name))"
JOIN = """SELECT count(*), sum(a.amount + b.amount), sum(length(a.name) + length(b.name))
    FROM target a JOIN other b ON a.code = b.code"""


@dataclass(frozen=True)
class Outcome:
    name: str
    run: Run
    completed: bool


def measure(bench: Bench) -> list[Outcome]:
    dataset = bench.guests
    rows, amounts, lengths = aggregate_unchanged(SUMS, dataset)
    _, other_amounts, other_lengths = aggregate_unchanged(SUMS, dataset, version=1)
    joined = (rows, amounts + other_amounts, lengths + other_lengths)
    with bench.generated_lake(dataset) as lake:
        lake.sql(f"CREATE TABLE other AS {dataset.select(ids_below(rows, version=1))}")
        return [
            attempt(lake, f"A join by `code` of two tables of {rows:,} rows", JOIN, joined),
            attempt(lake, f"`count(DISTINCT code)` of {rows:,}", "SELECT count(DISTINCT code) FROM target", (rows,)),
        ]


def attempt(lake: Lake, name: str, query: str, expected: tuple[int, ...]) -> Outcome:
    """A failure is a figure. A wrong answer still fails the suite."""
    try:
        return Outcome(name, lake.query(query, expected, "--memory", MEMORY), completed=True)
    except CommandFailed as failure:
        print(failure, file=sys.stderr)
        return Outcome(name, measured(failure.errors), completed=False)


def tabulate(outcomes: list[Outcome]) -> str:
    rows = []
    for each in outcomes:
        time = duration(each.run.seconds)
        rows.append([each.name, time if each.completed else f"**Failed** after {time}", memory(each.run.megabytes)])
    return table([f"With `--memory {MEMORY}`", "Time", "Peak memory"], rows)
