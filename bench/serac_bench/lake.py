"""One Serac home, driven through the binary. Its workload merges one table into another."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog

from .checks import require_equal
from .datasets import Dataset
from .duck import iceberg_rows
from .timing import Run, call, timed

Logic = Literal["sql", "component"]


class Lake:
    def __init__(self, binary: Path, home: Path, compiled: Path) -> None:
        self.binary, self.home, self.workload = binary, home, home / "workload.toml"
        # A developer's own SERAC_CATALOG__* settings must not send a benchmark to a real catalog.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SERAC_")}
        self.environment = inherited | {"SERAC_HOME": str(home), "SERAC_COMPILED": str(compiled)}
        self.keys = {"type": "sql", "uri": f"sqlite:///{home}/catalog.db", "warehouse": f"file://{home}/warehouse"}

    def configure(self, keys: Mapping[str, str]) -> None:
        self.keys |= keys
        lines = (f'"{key}" = {json.dumps(value)}\n' for key, value in self.keys.items())
        (self.home / "serac.toml").write_text("[catalog.local]\n" + "".join(lines))

    def catalog(self) -> Catalog:
        kind = RestCatalog if self.keys["type"] == "rest" else SqlCatalog
        return kind("local", **self.keys)

    def rows_for_duckdb(self, table: str = "target") -> str:
        return iceberg_rows(self.catalog().load_table(("default", table)).metadata_location)

    def sql(self, script: str) -> None:
        call([self.binary, "sql", script], self.environment)

    def timed_sql(self, statement: str) -> Run:
        return timed([self.binary, "sql", statement], self.environment)[0]

    def sql_script(self, statements: Iterable[str]) -> None:
        """In one process. They go through a file, since an argument's length is limited."""
        file = self.home / "script.sql"
        file.write_text(";\n".join(statements))
        call([self.binary, "sql", "--file", file], self.environment)

    def create_empty(self, table: str, columns: str = "*") -> None:
        self.sql(f"CREATE TABLE {table} AS SELECT {columns} FROM target WHERE false")

    def load(self, table: str, *files: Path) -> None:
        call([self.binary, "load", table, *files], self.environment)

    def set_task(
        self, dataset: Dataset, logic: Logic, key: str | None = None, source: str = "changes", target: str = "target"
    ) -> None:
        """The task keeps its name, and so its progress, whatever its logic and key."""
        key = key or dataset.key
        settings = {
            "sql": f"sql = '''{upsert_statement(dataset, key, source, target)}'''",
            "component": f"component = 'builtin:upsert'\ntarget = '{target}'\non = ['{key}']\n"
            "config.version_column = 'version'",
        }
        task = f"name = 'upsert'\ntrack.table = '{source}'\n{settings[logic]}"
        self.workload.write_text(f"name = 'bench'\n[[task]]\n{task}\n")
        if logic == "component":
            # This compiles it.
            call([self.binary, "validate", self.workload], self.environment)

    def set_sql_task(self, name: str, track: Mapping[str, str], statement: str) -> None:
        keys = "".join(f"track.{key} = '{value}'\n" for key, value in track.items())
        self.workload.write_text(f"name = 'bench'\n[[task]]\nname = '{name}'\n{keys}sql = '''{statement}'''\n")

    def run(self, *flags: str, write_state: str = "published") -> Run:
        run, output = timed([self.binary, "run", self.workload, "--json", *flags], self.environment)
        (report,) = json.loads(output)["tasks"]
        require_equal("the run's write state", report["write_state"], write_state)
        return replace(run, report=report)

    def apply(self, batch: Path) -> Run:
        """Appending the batch to the source is not timed."""
        self.load("changes", batch)
        return self.run()

    def query(self, query: str, expected: tuple[int, ...], *flags: str) -> Run:
        """Times a query whose result is one row."""
        run, output = timed([self.binary, "sql", "--format", "jsonl", *flags, query], self.environment)
        require_equal(query, tuple(json.loads(output).values()), expected)
        return run


def upsert_statement(dataset: Dataset, key: str, source: str, target: str) -> str:
    """For Serac, Spark and DuckDB alike."""
    assignments = ", ".join(f"{name} = s.{name}" for name in dataset.updated_columns)
    values = ", ".join(f"s.{name}" for name in dataset.change_columns)
    return f"""MERGE INTO {target} t USING {source} s ON t.{key} = s.{key}
        WHEN MATCHED AND s.version > t.version THEN UPDATE SET {assignments}
        WHEN NOT MATCHED THEN INSERT ({", ".join(dataset.change_columns)}) VALUES ({values})"""
