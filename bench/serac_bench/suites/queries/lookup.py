"""A task joins a few new rows to a large table. DuckDB joins the same rows to that table, and only writes a file."""

from dataclasses import dataclass

from ...bench import Bench
from ...changes import TRICKLE, changes_to
from ...checks import aggregate, checksum_of, require_equal
from ...engines.engine import run_peer
from ...markdown import cost, table
from ...timing import Run, median

ROUNDS = 5
JOIN = "SELECT s.id, t.code, t.name, t.amount, s.version FROM {changes} s JOIN {target} t ON t.id = s.id"


@dataclass(frozen=True)
class Figures:
    rows: int
    new_rows: int
    serac: list[Run]
    duckdb: list[Run]


def measure(bench: Bench) -> Figures:
    dataset = bench.guests
    sums = checksum_of(dataset)
    figures = Figures(dataset.rows, bench.changes(TRICKLE.changes), serac=[], duckdb=[])
    with bench.generated_lake(dataset) as lake, changes_to(dataset) as changes:
        lake.create_empty("joined")
        statement = f"INSERT INTO joined {JOIN.format(changes='changes', target='target')}"
        lake.set_sql_task("lookup", {"table": "changes"}, statement)
        theirs = changes.folder / "joined.parquet"
        so_far = []
        for _ in range(ROUNDS):
            batch = changes.write_batch(figures.new_rows, among=range(dataset.rows), inserts=0)
            originals = dataset.select(f"SELECT id, CAST(0 AS BIGINT) AS version FROM '{batch}'")
            expected = JOIN.format(changes=f"'{batch}'", target=f"({originals})")
            so_far.append(expected)

            figures.serac.append(lake.apply(batch))
            found = aggregate(sums, lake.rows_for_duckdb("joined"))
            require_equal("the rows that Serac joined", found, aggregate(sums, " UNION ALL ".join(so_far)))

            join = JOIN.format(changes=f"'{batch}'", target=f"({lake.rows_for_duckdb()})")
            figures.duckdb.append(run_peer("duckdb_scan", f"COPY ({join}) TO '{theirs}'"))
            require_equal("the rows that DuckDB joined", aggregate(sums, f"FROM '{theirs}'"), aggregate(sums, expected))
    return figures


def tabulate(figures: Figures) -> str:
    scanned = figures.serac[-1].report["scanned"]
    row = [
        f"{figures.new_rows:,} new rows to {figures.rows:,}",
        cost(figures.serac),
        f"{scanned['pages']:,}",
        f"{scanned['pages_skipped']:,}",
        cost(figures.duckdb),
        f"{median(figures.duckdb) / median(figures.serac):.2f}x",
    ]
    return table(["A task that joins", "Serac", "Pages read", "Pages skipped", "DuckDB", "Serac's lead"], [row])
