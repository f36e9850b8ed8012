"""Refreshing materialized views of TPC-H after a change, against a full refresh and against DuckDB."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from ... import duck
from ...bench import Bench
from ...checks import require_equal
from ...lake import Lake
from ...markdown import at_least, at_most, duration, memory_under, table
from ...timing import Run, median
from . import tpch
from .queries import VIEWS

SCALE = 10
SHARES = (0.0001, 0.001, 0.01, 0.1)
HEADLINE = ("recent", 0.001)
# A refresh that takes less is taken back and done again, for a median.
QUICK_SECONDS = 1
ROUNDS = 3

TARGET_LEAD = 10
TARGET_OF_FULL = 1.3
TARGET_MEGABYTES = 1024


@dataclass(frozen=True)
class Case:
    change: str
    share: float
    view: str
    auto: list[Run]
    full: Run
    duckdb_seconds: float

    @property
    def strategy(self) -> str:
        return str(self.auto[0].report["refresh"]["strategy"])

    @property
    def lead(self) -> float:
        return self.duckdb_seconds / median(self.auto)

    @property
    def of_full(self) -> float:
        return median(self.auto) / self.full.seconds


def measure(bench: Bench) -> list[Case]:
    scale = SCALE * bench.scale

    def build(home: Path) -> None:
        tpch.load(bench.lake(home), scale)
        bench.lake(home).sql_script(f"CREATE MATERIALIZED VIEW {view} AS {query}" for view, query in VIEWS.items())

    cases: list[Case] = []
    for change, statements in tpch.CHANGES.items():
        for share in SHARES:
            with bench.shelf.borrow("views", "tpch", build) as home:
                lake = bench.lake(home)
                lake.sql_script(statements(share, scale))
                for name in tpch.TABLES:
                    duck.shared().execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {lake.rows_for_duckdb(name)}")
                cases += [measure_case(lake, change, share, view, cases) for view in VIEWS]
    bench.shelf.discard("views")
    return cases


def measure_case(lake: Lake, change: str, share: float, view: str, earlier: list[Case]) -> Case:
    expected = lake.home / "expected.parquet"
    began = time.perf_counter()
    duck.write_parquet(VIEWS[view], expected)
    duckdb_seconds = time.perf_counter() - began

    lake.set_sql_task("refresh", {}, f"REFRESH MATERIALIZED VIEW {view}")
    before = lake.catalog().load_table(("default", view)).metadata.current_snapshot_id
    is_read = change != "dimension" or "customer" in VIEWS[view]

    def refresh(*flags: str) -> Run:
        run = lake.run(*flags, write_state="published" if is_read or flags else "unchanged")
        check(lake, view, expected)
        return run

    auto = [refresh()]
    while auto[0].seconds < QUICK_SECONDS and len(auto) < ROUNDS:
        lake.sql(f"CALL system.rollback_to_snapshot('{view}', {before})")
        auto.append(refresh())
    # A full refresh takes about as long after any change. It is timed anew where the ratio could be near its target.
    full = next((case.full for case in earlier if case.view == view), None)
    if full is None or median(auto) > full.seconds / 2:
        full = refresh("--full-refresh")
    return Case(change, share, view, auto, full, duckdb_seconds)


def check(lake: Lake, view: str, expected: Path) -> None:
    """DuckDB's mean of decimals is a double, where Spark's has six places."""
    columns = duck.shared().execute(f"DESCRIBE FROM '{expected}'").fetchall()
    values = (f"CAST({name} AS {'DECIMAL(38, 6)' if kind == 'DOUBLE' else kind})" for name, kind, *_ in columns)
    checksum = f"SELECT count(*), sum(hash({', '.join(values)}))"
    found = duck.totals(f"{checksum} {lake.rows_for_duckdb(view)}")
    require_equal(f"the rows of {view}", found, duck.totals(f"{checksum} FROM '{expected}'"))


def cell(case: Case) -> str:
    if case.strategy == "none":
        return "Not read"
    lead = f"{case.lead:.1f}x" if case.lead >= 1 else f"**{case.lead:.1f}x**"
    return f"{median(case.auto):.2f} s{'†' if case.strategy == 'full' else ''}, {lead}"


def tabulate(cases: list[Case]) -> str:
    def of(change: str, share: float) -> list[Case]:
        return [case for case in cases if (case.change, case.share) == (change, share)]

    headline = of(*HEADLINE)
    rows = [
        ["DuckDB", *(duration(case.duckdb_seconds) for case in headline)],
        ["A full refresh", *(duration(case.full.seconds) for case in headline)],
    ]
    for change in tpch.CHANGES:
        rows += [[f"{change}, {share * 100:g}%", *map(cell, of(change, share))] for share in SHARES]
    worst = max(cases, key=lambda case: case.of_full)
    small = [run for case in cases if case.share <= 0.01 for run in case.auto]
    targets = [
        ["0.1% of recent orders: the median lead", at_least(statistics.median(c.lead for c in headline), TARGET_LEAD)],
        [
            f"`AUTO` against a full refresh, at worst ({worst.view}, {worst.change}, {worst.share * 100:g}%)",
            at_most(worst.of_full, TARGET_OF_FULL),
        ],
        ["Peak memory for changes up to 1%", memory_under(small, TARGET_MEGABYTES)],
    ]
    legend = "Each cell has the time of `AUTO`, with † where it chose a full refresh, and its lead over DuckDB."
    return "\n\n".join([table(["Change", *VIEWS], rows), legend, table(["Measure", "Result"], targets)])
