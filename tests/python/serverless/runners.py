"""Serac as a platform starts it: with variables, a temporary folder, and nothing else."""

import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.lake import Lake
from support.servers import PATIENCE_SECONDS, running


def pin(content: bytes) -> str:
    return f"@sha256:{hashlib.sha256(content).hexdigest()}"


def catalog_variables(keys: dict[str, str]) -> dict[str, str]:
    names = (key.upper().replace(".", "__").replace("-", "_") for key in keys)
    return {f"SERAC_CATALOG__LOCAL__{name}": value for name, value in zip(names, keys.values(), strict=True)}


class Runner:
    """It shares only the catalog with the lake: no home, no cache and no compiled code."""

    def __init__(self, lake: Lake, folder: Path):
        self.binary, self.folder, self.temporary = lake.binary, folder / "work", folder / "tmp"
        self.folder.mkdir(parents=True)
        self.temporary.mkdir()
        # These are `no_cloud`'s.
        guards = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        system = {"PATH": os.defpath, "HOME": str(self.folder), "TMPDIR": str(self.temporary)}
        self.environment = guards | system | catalog_variables(lake.keys)
        # A command that starts the one after it.
        self.wrapper: list = []

    def call(self, *arguments, status: int = 0, **variables: str) -> subprocess.CompletedProcess:
        done = subprocess.run(
            [*self.wrapper, self.binary, *arguments],
            env=self.environment | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE_SECONDS,
        )
        assert done.returncode == status, done.stderr or done.stdout
        assert "panicked" not in done.stderr
        return done

    def run(self, *arguments, status: int = 0, **variables: str) -> dict:
        """Returns the report."""
        return json.loads(self.call("run", "--json", *arguments, status=status, **variables).stdout)

    @contextmanager
    def started(self, command: list, log: Path, **variables: str) -> Iterator[None]:
        with running(command, log, lambda: True, env=self.environment | variables, cwd=self.folder):
            yield


def reports_in(log: Path) -> list[dict]:
    return [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]


def write_states(*reports: dict) -> list[str]:
    return [task["write_state"] for report in reports for task in report["tasks"]]
