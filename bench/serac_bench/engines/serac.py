"""Serac, with its defaults. DuckDB reads the result."""

from pathlib import Path
from typing import ClassVar

from ..lake import Logic
from ..timing import Run
from .engine import Engine
from .pyiceberg import load_with_pyiceberg


class Serac(Engine):
    is_peer = False
    logic: ClassVar[Logic]

    @property
    def writer(self) -> str:
        return "PyIceberg" if self.course.written_by_pyiceberg else "Serac"

    def load(self, folder: Path, parts: list[Path]) -> None:
        lake = self.bench.lake(folder)
        if self.course.written_by_pyiceberg:
            load_with_pyiceberg(lake, parts, self.dataset.partition_by)
        else:
            lake.sql(f"CREATE TABLE target {self.dataset.definition}")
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
