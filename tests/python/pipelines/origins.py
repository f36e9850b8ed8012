"""A source of each kind, with the columns `id` and `v`. A file that takes PostgreSQL's names its plugin."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from support.landing import land

from .workloads import TABLES, TRACK, insert

KINDS = ["appends", "changes", "files", "delta", pytest.param("postgres", marks=pytest.mark.slow)]
each_kind = pytest.mark.parametrize("kind", KINDS)


class Origin(NamedTuple):
    track: dict
    # Makes one commit of these rows.
    add: Callable[..., object]


def origin_of(kind: str, request: pytest.FixtureRequest) -> Origin:
    lake = request.getfixturevalue("lake")
    if kind == "files":
        numbers = count()
        return Origin(
            {"files": "landing"},
            lambda *rows: land(lake, f"{next(numbers)}.json", *({"id": key, "v": v} for key, v in rows)),
        )
    if kind == "delta":
        folder = lake.folder / "delta"
        return Origin(
            {"delta": str(folder)},
            lambda *rows: write_deltalake(folder, pa.table([*zip(*rows, strict=True)], ["id", "v"]), mode="append"),
        )
    if kind == "postgres":
        db = request.getfixturevalue("db")
        db.sql("CREATE TABLE source (id bigint PRIMARY KEY, v text)")
        return Origin(db.track("source"), lambda *rows: db.sql(insert(*rows)))
    lake.sql(TABLES[0])
    return Origin(TRACK | {"reads": kind}, lambda *rows: lake.sql(insert(*rows)))
