"""Workloads of several tasks, and what their runs leave."""

import json

from support.lake import Lake, in_order
from support.tasks import task

FILE = "workload.toml"
REFRESH = "--full-refresh"
TRACK = {"table": "source"}
REJECTING = {"on_error": "reject", "rejects": "bad"}
CAST = "INSERT INTO t SELECT id, CAST(v AS INT) AS n FROM source"
CASTING = {"track": TRACK, "sql": CAST}
TENFOLD = CASTING | {"sql": CAST.replace(" AS n", " * 10 AS n")}
TABLES = ("CREATE TABLE source (id BIGINT, v STRING)", "CREATE TABLE t (id BIGINT, n INT)")


def write(lake: Lake, *tasks: dict, file: str = FILE, **keys) -> str:
    """A task with no name is called after its place: task0, task1. Returns the file's name."""
    sections = [f"[[task]]\n{task(**{'name': f'task{n}'} | one)}" for n, one in enumerate(tasks)]
    (lake.folder / file).write_text("\n".join([task(**{"name": "test"} | keys), *sections, ""]))
    return file


def run_all(lake: Lake, *flags: str, file: str = FILE, status: int = 0) -> list[dict]:
    """The tasks' reports."""
    return json.loads(lake.call("run", file, "--json", *flags, status=status).stdout)["tasks"]


def run(lake: Lake, *flags: str, file: str = FILE, status: int = 0) -> dict:
    [report] = run_all(lake, *flags, file=file, status=status)
    return report


def error_of(lake: Lake, *flags: str) -> dict:
    """That of a run which must fail, and publish nothing."""
    report = run(lake, *flags, status=1)
    assert report["write_state"] == "not-published"
    return report["error"]


def validate(lake: Lake, *flags: str, status: int = 0) -> str:
    done = lake.call("validate", FILE, *flags, status=status)
    return done.stdout + done.stderr


def retry(lake: Lake, *flags: str, status: int = 0) -> dict:
    done = lake.call("rejects", "retry", FILE, "--json", *flags, status=status)
    [report] = json.loads(done.stdout)["tasks"]
    return report


def insert(*rows: tuple, table: str = "source") -> str:
    return f"INSERT INTO {table} VALUES {', '.join(map(str, rows))}".replace("None", "NULL")


def mend(old: str, new: str, table: str = "bad") -> str:
    return f"""UPDATE {table} SET `row` = replace(`row`, '"{old}"', '"{new}"')"""


def rejected(lake: Lake, *columns: str) -> list[tuple]:
    """These columns of the rows in `bad`, or all."""
    rows = [json.loads(row) for (row,) in lake.pyiceberg_rows("bad", selected_fields=("row",))]
    return in_order([row.get(name) for name in columns] if columns else row.values() for row in rows)


def reasons(lake: Lake) -> dict[int, str]:
    rows = lake.table("bad").scan().to_arrow().to_pylist()
    return {json.loads(row["row"])["id"]: row["reason"] for row in rows}


def state_of(lake: Lake) -> tuple:
    """The catalog's contents, and the warehouse's if it is on this disk."""
    spaces = sorted(lake.catalog.list_namespaces())
    tables = [name for space in spaces for name in lake.catalog.list_tables(space)]
    locations = {name: lake.catalog.load_table(name).metadata_location for name in tables}
    return spaces, locations, sorted((lake.home / "warehouse").rglob("*"))
