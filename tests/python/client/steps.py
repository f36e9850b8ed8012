"""What the client's tests share."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import serac

ENDLESS = "SELECT id FROM range(1000000000000)"
# Far more rows than a pipe or a socket holds come before the one that fails.
FAILS_LATE = "SELECT 1 / (id - 3000000) AS x FROM range(3000001)"


def rows(db: serac.Connection, query: str, **parameters) -> list[tuple]:
    columns = db.sql(query, **parameters).read_all().columns
    return list(zip(*(column.to_pylist() for column in columns), strict=True))


def types(db: serac.Connection, table: str) -> dict[str, str]:
    return {name: kind for name, kind, _ in rows(db, f"DESCRIBE {table}")}


@contextmanager
def fails(kind: str, match: str | None = None) -> Iterator[pytest.ExceptionInfo]:
    with pytest.raises(serac.Error, match=match) as failure:
        yield failure
    assert failure.value.kind == kind, failure.value


def commands_in(scratch: Path) -> dict[int, str]:
    """The command lines that name a file in the folder, by process id."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,args="], text=True)
    lines = (line.split(maxsplit=1) for line in listing.splitlines() if f"{scratch}{os.sep}" in line)
    return {int(pid): command for pid, command in lines}


def leftovers(scratch: Path) -> list:
    return [*commands_in(scratch).values(), *scratch.iterdir()]


def command(*arguments: str, status: int = 0) -> subprocess.CompletedProcess:
    done = subprocess.run(["serac", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == status, done.stderr
    assert b"panicked" not in done.stderr
    return done
