"""The tables' contents. A row is a function of its `id` and `version`, so any state of a table can be computed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from . import duck
from .timing import call

PRIME = 2**31 - 1


@dataclass(frozen=True)
class Dataset:
    name: str
    rows: int
    # A query over `ids`, which has the columns `id` and `version`.
    query: str
    key: str = "id"
    # How many files of equal size the rows come in.
    parts: int = 1
    partition_by: str | None = None
    # If there are any, a change holds only the key and these columns.
    changing: tuple[str, ...] = ()

    def select(self, ids: str) -> str:
        return self.query.replace("FROM ids", f"FROM ({ids}) ids")

    @cached_property
    def types(self) -> dict[str, str]:
        """DuckDB's type for each column."""
        described = duck.shared().execute(f"DESCRIBE {self.select(ids_below(0))}").fetchall()
        return {name: kind for name, kind, *_ in described}

    @property
    def definition(self) -> str:
        """What follows the name in CREATE TABLE, for Serac, Spark and DuckDB alike."""
        columns = ", ".join(f"{name} {kind.replace('VARCHAR', 'STRING')}" for name, kind in self.types.items())
        return f"({columns}) PARTITIONED BY ({self.partition_by})" if self.partition_by else f"({columns})"

    @property
    def change_columns(self) -> list[str]:
        return [self.key, *self.changing] if self.changing else [*self.types]

    @property
    def updated_columns(self) -> list[str]:
        return [*(self.changing or self.types)]

    def part_queries(self, version: int = 0) -> list[str]:
        bounds = [self.rows * part // self.parts for part in range(self.parts + 1)]
        return [self.select(ids_below(end, start, version)) for start, end in pairwise(bounds)]

    def all_rows(self, version: int = 0) -> str:
        """A union, since DuckDB gives each `range` only one thread."""
        return " UNION ALL ".join(f"({query})" for query in self.part_queries(version))

    def write_parts(self, folder: Path) -> None:
        for part, query in enumerate(self.part_queries()):
            duck.write_parquet(query, folder / f"{part:03}.parquet")


def ids_below(end: int, start: int = 0, version: int = 0) -> str:
    return f"SELECT id, CAST({version} AS BIGINT) AS version FROM range({start}, {end}) numbers(id)"


def noise(multiplier: int, below: int) -> str:
    """A number that does not compress, in arithmetic on which Serac and DuckDB agree, unlike on `hash`."""
    seed = f"((id * {multiplier} + version * 1000003) % {PRIME})"
    return f"{seed} * {seed} % {PRIME} % {below}"


def guests(rows: int) -> Dataset:
    """Sorted by `id`, with `code` as a second key in random order. Serac can run its query too."""
    query = f"""SELECT id, md5(CAST(id AS STRING)) AS code,
        concat('guest ', CAST({noise(48271, 1_000_000)} AS STRING)) AS name,
        {noise(69621, 100_000)} AS amount, version FROM ids"""
    return Dataset(f"guests-{rows}", rows, query, parts=10)


def guests_by_region(rows: int, regions: int) -> Dataset:
    """The key says nothing of the partition, so a merge must search them all."""
    plain = guests(rows)
    query = f"SELECT *, concat('region-', hash(id) % {regions}) AS region FROM ({plain.query})"
    return replace(plain, name="regions", query=query, parts=1, partition_by="region")


def wide(rows: int, columns: int) -> Dataset:
    """Only `amount` and `version` change. An inserted row has NULL in the columns that a change lacks."""
    kinds = ["CAST({} % 100000 AS BIGINT)", "CAST({} % 100000 AS DOUBLE) / 100", "concat('label ', {} % 1000)"]
    others = (
        f"IF(id < {rows}, {kinds[n % len(kinds)].format(f'hash(id * {columns} + {n})')}, NULL) AS column_{n}"
        for n in range(columns - 3)
    )
    query = f"SELECT id, {noise(69621, 100_000)} AS amount, version, {', '.join(others)} FROM ids"
    return Dataset("wide", rows, query, changing=("amount", "version"))


def orders(scale_factor: float, folder: Path) -> Dataset:
    """TPC-H's table with a `version`. A change alters the price and the status; a new row copies an old one."""
    call(["tpchgen-cli", "parquet", "--tables=orders", f"--scale-factor={scale_factor:f}", f"--output-dir={folder}"])
    generated = f"read_parquet('{folder}/orders.parquet', file_row_number = true)"
    rows, last_key = duck.totals(f"SELECT count(*), max(o_orderkey) FROM {generated}")
    query = f"""SELECT generated.* EXCLUDE (file_row_number) REPLACE (
            o_orderkey + id // {rows} * {last_key} AS o_orderkey,
            IF(version = 0, o_orderstatus, 'F') AS o_orderstatus,
            CAST(o_totalprice + version AS DECIMAL(15, 2)) AS o_totalprice), version
        FROM ids JOIN {generated} generated ON file_row_number = id % {rows}
        ORDER BY IF(version = 0, id, hash(id))"""
    return Dataset("orders", rows, query, key="o_orderkey")
