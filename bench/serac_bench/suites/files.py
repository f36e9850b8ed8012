"""Loading text files, against DuckDB, and finding one new file among many.

Both engines make a new table in one REST catalog, on the disk, and infer its types. DuckDB's time leaves out Python's
start. A second load appends the same file to that table.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.java import java_rest

from ..bench import Bench
from ..checks import require_equal
from ..duck import shared, totals
from ..engines.duckdb_iceberg import make_table_folders, run_statement
from ..lake import Lake
from ..markdown import at_most, cost, duration, memory_under, table, verdict
from ..timing import Run, median, timed

ROUNDS = 3
# About 1 GB in each format.
ROWS = {"csv": 10_000_000, "jsonl": 5_500_000}
APPLIED_FILES = 100_000
NEW_FILES = 9
TARGET_MEGABYTES = 500
TARGET_EXTRA_SECONDS = 0.3

ORDERS = """
    SELECT i AS id, (hash(i) % 1000000)::BIGINT AS customer, (hash(i, 1) % 100000 / 100)::DOUBLE AS amount,
           ['new', 'paid', 'shipped', 'returned'][1 + (hash(i, 2) % 4)::INT] AS status,
           TIMESTAMP '2026-01-01' + to_seconds(i) AS ordered_at, hash(i, 3) % 2 = 0 AS is_gift,
           'Street ' || hash(i, 4) % 5000 || ', town ' || hash(i, 5) % 900 AS address, left(md5(i::TEXT), 16) AS code
      FROM range({rows}) AS t(i)"""
CHECKSUM = """
    SELECT count(*), sum(hash(id, customer, amount, status, ordered_at, is_gift, address, code)) FROM ({rows})"""


@dataclass(frozen=True)
class Loads:
    format: str
    megabytes: float
    # By whether the table is "new" or "existing".
    serac: dict[str, list[Run]]
    duckdb: dict[str, list[Run]]


@dataclass(frozen=True)
class Figures:
    loads: list[Loads]
    applied_files: int
    listings: list[Run]
    runs: list[Run]


def by_duckdb(lake: Lake, statement: str) -> Run:
    make_table_folders(lake.home / "warehouse", "theirs")
    return run_statement(lake.keys, statement)


def measure_loads(bench: Bench, lake: Lake, format_name: str) -> Loads:
    file = lake.home / f"orders.{format_name}"
    orders = ORDERS.format(rows=bench.rows(ROWS[format_name]))
    shared().execute(f"COPY ({orders}) TO '{file}'")
    expected = totals(CHECKSUM.format(rows=orders))
    loads = Loads(format_name, file.stat().st_size / 2**20, {"new": [], "existing": []}, {"new": [], "existing": []})
    for _ in range(ROUNDS):
        for kind, statement in [
            ("new", "CREATE TABLE lake.default.theirs AS"),
            ("existing", "INSERT INTO lake.default.theirs"),
        ]:
            loads.serac[kind].append(timed([lake.binary, "load", "ours", file], lake.environment)[0])
            loads.duckdb[kind].append(by_duckdb(lake, f"{statement} FROM '{file}'"))
            for name in ("ours", "theirs"):
                found = totals(CHECKSUM.format(rows=lake.rows_for_duckdb(name)))
                copies = 1 if kind == "new" else 2
                require_equal(f"the rows of {name}", found, tuple(copies * total for total in expected))
        lake.sql("DROP TABLE ours PURGE; DROP TABLE theirs PURGE")
    file.unlink()
    return loads


def land(folder: Path, number: int) -> None:
    file = folder / f"{number % 100}/{number}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"id": number}) + "\n")


def measure_new_file(lake: Lake, applied: int) -> tuple[list[Run], list[Run]]:
    """The listing is by `find`, with each file's size and time."""
    landing = lake.home / "landing"
    for number in range(applied):
        land(landing, number)
    logic = "create = true\nsql = 'INSERT INTO target SELECT * FROM source'"
    task = f"name = 'land'\ntrack.files = 'landing/**/*.json'\n{logic}"
    lake.workload.write_text(f"name = 'bench'\n[[task]]\n{task}\n")
    lake.run()
    listings, runs = [], []
    for number in range(applied, applied + NEW_FILES):
        land(landing, number)
        listings.append(timed(["find", landing, "-name", "*.json", "-size", "+0", "-mmin", "+9999"])[0])
        runs.append(lake.run())
    count = applied + NEW_FILES
    lake.query("SELECT count(*), count(DISTINCT id) FROM target", (count, count))
    return listings, runs


def measure(bench: Bench) -> Figures:
    with tempfile.TemporaryDirectory() as home, java_rest() as catalog:
        lake = bench.lake(Path(home))
        lake.configure(catalog.keys(lake.home / "warehouse"))
        lake.sql("CREATE NAMESPACE default")
        loads = [measure_loads(bench, lake, format_name) for format_name in ROWS]
    with tempfile.TemporaryDirectory() as home:
        applied = bench.rows(APPLIED_FILES)
        return Figures(loads, applied, *measure_new_file(bench.lake(Path(home)), applied))


def rows_of(loads: Loads) -> Iterator[list[str]]:
    for kind, runs in loads.serac.items():
        ratio = at_most(median(runs) / median(loads.duckdb[kind]), 1)
        subject = [f"{loads.format}, {loads.megabytes:,.0f} MB", kind]
        yield [*subject, duration(median(runs)), memory_under(runs, TARGET_MEGABYTES), cost(loads.duckdb[kind]), ratio]


def tabulate(figures: Figures) -> str:
    header = ["File", "Table", "Serac", "Its peak memory", "DuckDB", "Against DuckDB"]
    loads = table(header, [row for loads in figures.loads for row in rows_of(loads)])
    extra = median(figures.runs) - median(figures.listings)
    beyond = verdict(duration(extra), f"at most {TARGET_EXTRA_SECONDS} s", extra <= TARGET_EXTRA_SECONDS)
    row = [f"{figures.applied_files:,}", duration(median(figures.listings)), cost(figures.runs), beyond]
    return f"{loads}\n\n{table(['Applied files', 'Listing', 'A run with one new file', 'Beyond the listing'], [row])}"
