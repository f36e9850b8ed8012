"""DuckDB on Iceberg, where it merges on read. It writes only through a REST catalog, which runs only while it does."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyiceberg.catalog.rest import RestCatalog
from support.java import java_rest

from ..datasets import guests
from ..duck import iceberg_rows
from ..lake import upsert_statement
from ..timing import Run
from .engine import Engine, run_peer

TARGET = "lake.default.target"
# The catalog is in memory, so this file keeps the table's metadata location from one server to the next.
POINTER = "metadata-location"
WARM_UP_MERGES = 5


class DuckDbIceberg(Engine):
    title = "DuckDB on Iceberg"

    def load(self, folder: Path, parts: list[Path]) -> None:
        make_table_folders(folder, "target")
        inserts = (f"INSERT INTO {TARGET} FROM '{part}'" for part in parts)
        with served(folder) as keys:
            run_statement(keys, "; ".join([f"CREATE TABLE {TARGET} {self.dataset.definition}", *inserts]))

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        merges = (upsert_statement(self.dataset, self.course.key, f"'{batch}'", TARGET) for batch in batches)
        with served(folder) as keys:
            warm_up_catalog(keys, folder)
            return [run_statement(keys, merge) for merge in merges]

    def checksum(self, folder: Path) -> tuple[int, ...]:
        return self.checksum_rows(iceberg_rows((folder / POINTER).read_text()))


@contextmanager
def served(folder: Path) -> Iterator[dict[str, str]]:
    """The keys of a catalog that has the folder's `target`, if there is one yet."""
    pointer = folder / POINTER
    with java_rest() as server:
        keys = server.keys(folder)
        catalog = RestCatalog("lake", **keys)
        catalog.create_namespace("default")
        if pointer.exists():
            catalog.register_table("default.target", pointer.read_text())
        yield keys
        pointer.write_text(catalog.load_table("default.target").metadata_location)


def warm_up_catalog(keys: Mapping[str, str], folder: Path) -> None:
    """A new JVM is slow over its first commits, and that is not DuckDB's time."""
    dataset = guests(100)
    table = "lake.default.warm_up"
    make_table_folders(folder, "warm_up")
    sources = (f"({dataset.all_rows(version)})" for version in range(WARM_UP_MERGES))
    merges = (upsert_statement(dataset, dataset.key, source, table) for source in sources)
    run_statement(keys, "; ".join([f"CREATE TABLE {table} {dataset.definition}", *merges]))


def make_table_folders(warehouse: Path, table: str) -> None:
    """DuckDB makes none on a disk."""
    for folder in ("data", "metadata"):
        (warehouse / "default" / table / folder).mkdir(parents=True, exist_ok=True)


def run_statement(keys: Mapping[str, str], statement: str) -> Run:
    return run_peer("duckdb_iceberg", keys["uri"], keys["warehouse"], statement)
