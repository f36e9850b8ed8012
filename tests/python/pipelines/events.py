"""A table `s` of change events, and tasks that apply them to `t`."""

import json
import re

from support.handmade import local_path
from support.lake import Lake
from support.tasks import run, task

SOURCE = "CREATE TABLE s (id BIGINT, a STRING, b INT, seq BIGINT, op STRING)"
DELETES = "APPLY AS DELETE WHEN op = 'delete'"
PLAIN = f"{DELETES} SEQUENCE BY seq COLUMNS * EXCEPT (seq, op)"
PARTIAL = f"IGNORE NULL UPDATES {PLAIN}"
HISTORY = f"{PLAIN} STORED AS SCD TYPE 2"
STORED = f"{DELETES} SEQUENCE BY seq COLUMNS * EXCEPT (op)"


def auto_cdc(clauses: str = PLAIN, source: str = "s", key: str = "id", **keys) -> str:
    sql = f"AUTO CDC INTO t FROM {source} KEYS ({key}) {clauses}"
    return task(**{"track": {"table": source}, "create": True, "sql": sql} | keys)


def put(key: int | None, seq: int | None, a: str | None = None, b: int | None = None) -> tuple:
    return (key, a, b, seq, "put")


def delete(key: int | None, seq: int | None) -> tuple:
    return (key, None, None, seq, "delete")


def insert(*events: tuple, source: str = "s") -> str:
    rows = (", ".join("NULL" if value is None else repr(value) for value in event) for event in events)
    return f"INSERT INTO {source} VALUES " + ", ".join(f"({row})" for row in rows)


def send(lake: Lake, *events: tuple) -> None:
    lake.sql(SOURCE.replace("TABLE", "TABLE IF NOT EXISTS"), insert(*events))


def apply(lake: Lake, settings: str, *events: tuple) -> dict:
    send(lake, *events)
    return run(lake, settings)


def all_tables(lake: Lake) -> list[str]:
    namespaces = lake.catalog.list_namespaces()
    return sorted(".".join(name) for namespace in namespaces for name in lake.catalog.list_tables(namespace))


def log_name(lake: Lake) -> str:
    (name,) = [name for name in all_tables(lake) if "__events_" in name]
    return name


def age_log(lake: Lake) -> None:
    """Moves the arrival of all events, and the last pruning, years into the past."""
    target, log = lake.table(), log_name(lake)
    old = json.loads(target.properties["serac.progress./events"])["sources"][0]["log"]["snapshot"]
    assert lake.catalog.load_table(log).current_snapshot().snapshot_id == int(old)
    lake.sql(f"UPDATE {log} SET __arrived = TIMESTAMP '2021-01-01'")
    new = lake.catalog.load_table(log).current_snapshot().snapshot_id
    path = local_path(target.metadata_location)
    path.write_text(re.sub(r'(pruned_ms\\":)\d+', r"\g<1>0", path.read_text().replace(old, str(new))))
