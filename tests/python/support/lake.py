"""One Serac home, reached both through the binary and through PyIceberg."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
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
    def __init__(self, binary: Path, folder: Path, compiled: Path, keys: dict[str, str] | None = None):
        """`keys` put another catalog in the place of the home's own, `local`."""
        self.binary, self.folder, self.home = binary, folder, folder / "home"
        self.home.mkdir()
        # A developer's own SERAC_CATALOG__* settings must not send a test to a real catalog.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SERAC_")}
        self.environment = inherited | {"SERAC_HOME": str(self.home), "SERAC_COMPILED": str(compiled)}
        self.keys = keys or sqlite_keys(self.home)
        if keys:
            self.configure(local=keys)
        self.catalog = open_catalog("local", self.keys)
        self.catalog.create_namespace("default")

    def configure(self, **catalogs: dict[str, str]) -> None:
        """Replaces serac.toml. PyIceberg goes on with the keys that the lake was made with."""
        lines = []
        for name, keys in catalogs.items():
            lines += [f"[catalog.{name}]", *(f'"{key}" = {json.dumps(value)}' for key, value in keys.items())]
        (self.home / "serac.toml").write_text("\n".join(lines) + "\n")

    @contextmanager
    def started(self, *arguments: str) -> Iterator[subprocess.Popen]:
        """Serac in the background. It is killed on the way out, if it is still running."""
        print(f"-- serac {' '.join(arguments)} &")
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([self.binary, *arguments], env=self.environment, cwd=self.folder, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def call(self, *arguments: str, script: str = "", status: int | None = 0) -> subprocess.CompletedProcess:
        """Runs Serac, which must end with `status` unless that is None."""
        # pytest shows this when a test fails, which makes it the steps to reproduce.
        print(f"{script};" if script else f"-- serac {' '.join(arguments)}")
        done = subprocess.run(
            [self.binary, *arguments],
            input=script,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert status is None or done.returncode == status, done.stderr or done.stdout
        assert "panicked" not in done.stderr
        return done

    def sql(self, *statements: str, queries: list[str] | tuple[str, ...] = ()) -> Output:
        """Runs the statements and then the queries, all in one process."""
        delimited = [part for query in queries for part in (query, f"SELECT 1 AS {END_OF_RESULT}")]
        done = self.call("sql", "--format", "jsonl", script=";\n".join([*statements, *delimited]))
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
        return self.call("sql", script=";\n".join(statements), status=1).stderr

    def table(self, name: str = "t") -> Table:
        return self.catalog.load_table(("default", name))

    def pyiceberg_rows(self, name: str = "t", **scan) -> list[tuple]:
        return in_order(row.values() for row in self.table(name).scan(**scan).to_arrow().to_pylist())

    def write_workload(self, *tasks: str) -> str:
        """Writes tasks with these TOML settings, and returns the file's name."""
        sections = (f'[[task]]\nname = "task{n}"\n{task}\n' for n, task in enumerate(tasks))
        (self.folder / "workload.toml").write_text('name = "test"\n' + "".join(sections))
        return "workload.toml"

    def run_task(self, settings: str, status: int = 0) -> dict:
        """Runs a workload of one task with these TOML settings, and returns the task's report."""
        return json.loads(self.call("run", self.write_workload(settings), "--json", status=status).stdout)["tasks"][0]


def sqlite_keys(folder: Path) -> dict[str, str]:
    return {"type": "sql", "uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}/warehouse"}


def open_catalog(name: str, keys: dict[str, str]) -> Catalog:
    return {"sql": SqlCatalog, "rest": RestCatalog}[keys["type"]](name, **keys)


def in_order(rows) -> list[tuple]:
    """Sorted with NULLs last. Nested values have no order of their own, so their text stands in."""

    def key(row):
        return [(value is None, repr(value) if isinstance(value, dict | list) else value) for value in row]

    return sorted((tuple(row) for row in rows), key=key)
