"""Batches of changes, and the rows that a table must hold after them."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from . import duck
from .checks import aggregate, aggregate_unchanged, checksum_of, require_equal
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

    def images(self) -> tuple[str, str]:
        """Queries for the rows that the batches have replaced, and for those that they have left."""
        ids = f"read_parquet('{self.folder}/ids-*.parquet')"
        before = f"SELECT DISTINCT id, CAST(0 AS BIGINT) AS version FROM {ids} WHERE id < {self.dataset.rows}"
        after = f"SELECT id, max(version) AS version FROM {ids} GROUP BY id"
        return self.dataset.select(before), self.dataset.select(after)

    def expected(self, sums: str) -> tuple[int, ...]:
        """What counts and sums must come to over the table after every batch so far. No merge is involved."""
        before, after = (aggregate(sums, rows) for rows in self.images())
        original = aggregate_unchanged(sums, self.dataset)
        return tuple(total - removed + added for total, removed, added in zip(original, before, after, strict=True))

    def require_applied(self, rows: str, without: Collection[str] = ()) -> None:
        sums = checksum_of(self.dataset, without)
        require_equal(f"the count and checksum of {self.dataset.name}", aggregate(sums, rows), self.expected(sums))


@contextmanager
def changes_to(dataset: Dataset) -> Iterator[Changes]:
    with tempfile.TemporaryDirectory() as folder:
        yield Changes(dataset, Path(folder))
