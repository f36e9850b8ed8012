"""DuckDB with DuckLake, with its defaults and its catalog in a DuckDB file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import duck
from ..lake import upsert_statement
from ..timing import Run
from .engine import Engine, run_peer


class DuckLake(Engine):
    title = "DuckLake"

    def load(self, folder: Path, parts: list[Path]) -> None:
        execute = duck.shared().execute
        with attached(folder):
            execute(f"CREATE TABLE lake.target AS FROM '{parts[0]}' LIMIT 0")
            if self.dataset.partition_by:
                execute(f"ALTER TABLE lake.target SET PARTITIONED BY ({self.dataset.partition_by})")
            for part in parts:
                execute(f"INSERT INTO lake.target FROM '{part}'")

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        merges = (upsert_statement(self.dataset, self.course.key, f"'{batch}'", "lake.target") for batch in batches)
        return [run_peer("ducklake", attach_statement(folder), merge) for merge in merges]

    def checksum(self, folder: Path) -> tuple[int, ...]:
        with attached(folder):
            return self.checksum_rows("FROM lake.target")


def attach_statement(folder: Path) -> str:
    return f"ATTACH 'ducklake:{folder}/catalog.ducklake' AS lake"


@contextmanager
def attached(folder: Path) -> Iterator[None]:
    duck.shared().execute(attach_statement(folder))
    try:
        yield
    finally:
        duck.shared().execute("DETACH lake")
