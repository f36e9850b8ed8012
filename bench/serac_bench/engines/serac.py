"""Serac, with its defaults. DuckDB reads the result."""

from pathlib import Path
from typing import ClassVar

import pyarrow.parquet as pq

from ..lake import Lake, Logic
from ..timing import Run
from .engine import Engine


class Serac(Engine):
    is_peer = False
    logic: ClassVar[Logic]

    @property
    def writer(self) -> str:
        return "PyIceberg" if self.course.written_by_pyiceberg else "Serac"

    def load(self, folder: Path, parts: list[Path]) -> None:
        lake = self.bench.lake(folder)
        if self.course.written_by_pyiceberg:
            load_with_pyiceberg(lake, parts)
        else:
            columns = ", ".join(f"{name} {kind}" for name, kind in self.dataset.types.items())
            partitioning = f"PARTITIONED BY ({self.dataset.partition_by})" if self.dataset.partition_by else ""
            lake.sql(f"CREATE TABLE target ({columns.replace('VARCHAR', 'STRING')}) {partitioning}")
            lake.load("target", *parts)
        lake.create_empty("changes", ", ".join(self.dataset.change_columns))

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        lake = self.bench.lake(folder)
        lake.set_task(self.dataset, self.logic, self.course.key)
        return [lake.apply(batch) for batch in batches]

    def checksum(self, folder: Path) -> tuple[int, ...]:
        return self.checksum_rows(self.bench.lake(folder).rows_for_duckdb())


class SeracSql(Serac):
    title = "Serac, SQL"
    logic = "sql"


class SeracComponent(Serac):
    title = "Serac, component"
    logic = "component"


def load_with_pyiceberg(lake: Lake, parts: list[Path]) -> None:
    catalog = lake.catalog()
    catalog.create_namespace("default")
    table = catalog.create_table(("default", "target"), pq.read_schema(parts[0]))
    for part in parts:
        table.append(pq.read_table(part))
