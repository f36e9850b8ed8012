"""PyIceberg's `upsert`, which copies on write. It compares no versions, but a batch's rows are always the newer."""

import signal
from pathlib import Path

import pyarrow.parquet as pq

from ..lake import Lake
from ..timing import CommandFailed, Run
from .engine import Engine, Unfinished, run_peer

# For each batch, at full size.
LIMIT_SECONDS = 60


class PyIceberg(Engine):
    title = "PyIceberg"

    @property
    def writer(self) -> str:
        """Not the table that PyIceberg writes for Serac, which has a source beside it."""
        return "PyIceberg alone"

    def load(self, folder: Path, parts: list[Path]) -> None:
        load_with_pyiceberg(self.bench.lake(folder), parts, self.dataset.partition_by)

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        if self.dataset.changing:
            raise Unfinished("Sets only whole rows")
        uri = self.bench.lake(folder).keys["uri"]
        limit = max(10, round(LIMIT_SECONDS * self.bench.scale))
        try:
            return [run_peer("pyiceberg", uri, batch, self.course.key, limit) for batch in batches]
        except CommandFailed as failure:
            if failure.signal == signal.SIGALRM:
                raise Unfinished(f"Did not finish in {limit} s") from failure
            if failure.signal:
                raise Unfinished(f"Did not finish: {signal.Signals(failure.signal).name}") from failure
            raise

    def checksum(self, folder: Path) -> tuple[int, ...]:
        return self.checksum_rows(self.bench.lake(folder).rows_for_duckdb())


def load_with_pyiceberg(lake: Lake, parts: list[Path], partition_by: str | None) -> None:
    catalog = lake.catalog()
    catalog.create_namespace("default")
    table = catalog.create_table(("default", "target"), pq.read_schema(parts[0]))
    if partition_by:
        table.update_spec().add_identity(partition_by).commit()
    for part in parts:
        table.append(pq.read_table(part))
