"""Batches of changes, and the rows that a table must hold after them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from . import duck
from .datasets import Dataset


@dataclass(frozen=True)
class Shape:
    name: str
    # At full size.
    changes: int
    # The updates fall in this share of the table, at its end.
    newest: float = 1
    # If it is not the dataset's own.
    key: str | None = None


TRICKLE = Shape("trickle", 1_000)
RECENT = Shape("recent", 100_000, newest=0.05)
SCATTERED = Shape("scattered", 100_000)
RANDOM_KEY = Shape("random-key", 100_000, key="code")
BULK = Shape("bulk", 5_000_000)


class Changes:
    """The same calls give the same batches."""

    def __init__(self, dataset: Dataset, folder: Path) -> None:
        self.dataset, self.folder = dataset, folder
        self.version, self.next_id = 0, dataset.rows

    def next_batch(self, count: int, newest: float = 1) -> Path:
        """A tenth of the changes are new rows."""
        rows, inserts = self.dataset.rows, count // 10
        return self.write_batch(count - inserts, range(rows - round(rows * newest), rows), inserts)

    def write_batch(self, updates: int, among: range, inserts: int) -> Path:
        """A Parquet file in random order, at the next version. Updated ids are drawn evenly, without repeats."""
        self.version += 1
        generator = np.random.default_rng(self.version)
        ids = np.arange(self.next_id - updates, self.next_id + inserts)
        ids[:updates] = among.start + generator.choice(len(among), size=updates, replace=False)
        generator.shuffle(ids)
        self.next_id += inserts
        duck.shared().register("drawn", pa.table({"id": ids, "version": np.full_like(ids, self.version)}))
        duck.write_parquet("FROM drawn", self.folder / f"ids-{self.version}.parquet")
        batch = self.folder / f"batch-{self.version}.parquet"
        columns = ", ".join(self.dataset.change_columns)
        duck.write_parquet(f"SELECT {columns} FROM ({self.dataset.select('FROM drawn')})", batch)
        return batch

    def changed_ids(self) -> str:
        return f"SELECT id, max(version) AS version FROM read_parquet('{self.folder}/ids-*.parquet') GROUP BY id"

    def expected_rows(self) -> str:
        """A query for the table after every batch so far, which involves no merge."""
        return self.dataset.select(
            f"""SELECT id, coalesce(version, 0) AS version
            FROM range({self.next_id}) numbers(id) LEFT JOIN ({self.changed_ids()}) USING (id)"""
        )


@contextmanager
def changes_to(dataset: Dataset) -> Iterator[Changes]:
    with tempfile.TemporaryDirectory() as folder:
        yield Changes(dataset, Path(folder))
