"""Scattered changes to four other kinds of table, on every engine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..bench import Bench
from ..changes import SCATTERED
from ..datasets import guests_by_region, orders, wide
from ..engines.engine import Course
from ..markdown import table
from ..race import Race, race, tabulate_costs

PARTITIONS = 16
COLUMNS = 100
TPCH_SCALE_FACTOR = 2


def measure(bench: Bench) -> list[Race]:
    races = []
    for course in courses(bench):
        races.append(race(bench, course))
        bench.shelf.discard(course.dataset.name)
    return races


def courses(bench: Bench) -> Iterator[Course]:
    yield Course("Written by PyIceberg", bench.guests, SCATTERED, written_by_pyiceberg=True)
    yield Course(f"{PARTITIONS} partitions", guests_by_region(bench.rows(5_000_000), PARTITIONS), SCATTERED)
    yield Course(f"{COLUMNS} columns, two set", wide(bench.rows(1_000_000), COLUMNS), SCATTERED)
    with tempfile.TemporaryDirectory() as folder:
        yield Course("TPC-H `orders`", orders(max(0.001, TPCH_SCALE_FACTOR * bench.scale), Path(folder)), SCATTERED)


def tabulate(races: list[Race]) -> str:
    rows = [[each.name, each.best_peer_title, lead(each, "serac-sql"), lead(each, "serac-component")] for each in races]
    header = ["Target", "Best peer", "SQL's lead", "The component's lead"]
    return f"{tabulate_costs('Target', races)}\n\n{table(header, rows)}"


def lead(result: Race, engine: str) -> str:
    ratio = result.lead(engine)
    if ratio is None:
        return ""
    return f"{ratio:.2f}x" if ratio >= 1 else f"{ratio:.2f}x (**slower**)"
