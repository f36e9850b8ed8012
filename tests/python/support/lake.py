"""One Serac home, reached both through the binary and through PyIceberg."""

import json
import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

END_OF_RESULT = "end_of_result"


class Counts(NamedTuple):
    inserted: int
    updated: int
    deleted: int


class Output(NamedTuple):
    results: list[list[dict]]
    counts: list[Counts]


class Lake:
    def __init__(self, binary: Path, folder: Path, compiled: Path):
        self.binary, self.folder = binary, folder
        home = folder / "home"
        home.mkdir()
        # A developer's own SERAC_CATALOG__* settings must not send a test to a real catalog.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SERAC_")}
        self.environment = inherited | {"SERAC_HOME": str(home), "SERAC_COMPILED": str(compiled)}
        self.catalog = SqlCatalog("local", uri=f"sqlite:///{home}/catalog.db", warehouse=f"file://{home}/warehouse")
        self.catalog.create_namespace("default")

    def _call(self, *arguments: str, script: str = "", status: int = 0) -> subprocess.CompletedProcess:
        # pytest shows this when a test fails, which makes it the steps to reproduce.
        print(f"{script};" if script else f"-- serac {' '.join(arguments)}")
        done = subprocess.run(
            [self.binary, *arguments],
            input=script,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stderr or done.stdout
        assert "panicked" not in done.stderr
        return done

    def sql(self, *statements: str, queries: list[str] | tuple[str, ...] = ()) -> Output:
        """Runs the statements and then the queries, all in one process."""
        delimited = [part for query in queries for part in (query, f"SELECT 1 AS {END_OF_RESULT}")]
        done = self._call("sql", "--format", "jsonl", script=";\n".join([*statements, *delimited]))
        results = [[]]
        for line in done.stdout.split("\n")[:-1]:
            row = json.loads(line, parse_float=Decimal)
            if END_OF_RESULT in row:
                results.append([])
            else:
                results[-1].append(row)
        counts = re.findall(r"([\d,]+) inserted, ([\d,]+) updated, ([\d,]+) deleted", done.stderr)
        return Output(results[:-1], [Counts(*(int(n.replace(",", "")) for n in found)) for found in counts])

    def select(self, *queries: str) -> list[list[tuple]]:
        """Each query's rows, in a fixed order."""
        return [in_order(row.values() for row in rows) for rows in self.sql(queries=queries).results]

    def rows(self, query: str) -> list[tuple]:
        return self.select(query)[0]

    def error_of(self, *statements: str) -> str:
        return self._call("sql", script=";\n".join(statements), status=1).stderr

    def table(self, name: str = "t") -> Table:
        return self.catalog.load_table(("default", name))

    def pyiceberg_rows(self, name: str = "t", **scan) -> list[tuple]:
        return in_order(row.values() for row in self.table(name).scan(**scan).to_arrow().to_pylist())

    def run_task(self, settings: str, status: int = 0) -> dict:
        """Runs a workload of one task with these TOML settings, and returns the task's report."""
        (self.folder / "workload.toml").write_text(f'name = "test"\n[[task]]\nname = "only"\n{settings}\n')
        return json.loads(self._call("run", "workload.toml", "--json", status=status).stdout)["tasks"][0]


def in_order(rows) -> list[tuple]:
    """Sorted with NULLs last. Nested values have no order of their own, so their text stands in."""

    def key(row):
        return [(value is None, repr(value) if isinstance(value, dict | list) else value) for value in row]

    return sorted((tuple(row) for row in rows), key=key)
