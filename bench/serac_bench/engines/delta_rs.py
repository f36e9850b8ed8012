"""Delta Lake through delta-rs, with its defaults."""

from pathlib import Path

import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from ..timing import Run
from .engine import Engine, run_peer


class DeltaRs(Engine):
    title = "delta-rs"

    def load(self, folder: Path, parts: list[Path]) -> None:
        for part in parts:
            write_deltalake(folder, pq.read_table(part), mode="append", partition_by=self.dataset.partition_by)

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        updated = self.dataset.updated_columns
        return [run_peer("delta_rs", folder, batch, self.course.key, *updated) for batch in batches]

    def checksum(self, folder: Path) -> tuple[int, ...]:
        # Its merges rewrite files, so the live files are the table.
        files = DeltaTable(folder).file_uris()
        return self.checksum_rows(f"FROM read_parquet({files}, hive_partitioning = true)")
