"""Making and refreshing materialized views, and checking them against their queries."""

import json
import re
from collections import Counter
from typing import NamedTuple

from support.lake import Lake
from support.tasks import run, task

STRICT = "INCREMENTAL STRICT"
SOURCE = (
    "CREATE TABLE t (id INT, g STRING, n INT, spare INT)",
    "INSERT INTO t VALUES (1, 'a', 10, 0), (2, 'a', 20, 0), (3, 'b', 30, 0), (4, NULL, 40, 0)",
)
ADD = "INSERT INTO t (id, g, n) VALUES (5, 'b', 50)"
ROWS = "SELECT id, g, n FROM t"
SUMS = "SELECT g, sum(n) AS total, avg(n) AS mean FROM t GROUP BY g"
REFRESH = "REFRESH MATERIALIZED VIEW v"
END = "end_of_view"


class Refresh(NamedTuple):
    strategy: str
    reason: str


def create(query: str, policy: str = STRICT, name: str = "v", clauses: str = "", verb: str = "CREATE") -> str:
    return f"{verb} MATERIALIZED VIEW {name} {clauses} REFRESH POLICY {policy} AS {query}"


def refresh(lake: Lake, query: str, *before: str, name: str = "v") -> Refresh:
    """Runs the statements and a refresh, after which the view must have the query's rows."""
    reading = [f"SELECT * FROM {name}", f"SELECT 1 AS {END}", query]
    script = ";\n".join([*before, f"REFRESH MATERIALIZED VIEW {name}", *reading])
    done = lake.call("sql", "--format", "jsonl", script=script)
    stored, computed = done.stdout.split(f'{{"{END}":1}}\n')
    assert exact_rows(stored) == exact_rows(computed)
    return Refresh(*re.findall(r"the strategy was `(\w+)`, since (.*)", done.stderr)[-1])


def exact_rows(lines: str) -> Counter:
    """As text, a NaN equals itself and the two zeros differ."""
    return Counter(repr(list(json.loads(line, parse_float=str).values())) for line in lines.splitlines())


def assert_follows(lake: Lake, query: str, *changes: str) -> None:
    """With a refresh after each change."""
    for change in changes:
        assert refresh(lake, query, change).strategy == "incremental"


def assert_needs_full(lake: Lake, policy: str, query: str, reason: str, change: str = ADD) -> None:
    """AUTO does it, and STRICT waits to be asked. After it, the view follows a change again."""
    if policy == STRICT:
        before = lake.table("v").metadata_location
        error = lake.error_of(REFRESH)
        assert STRICT in error and reason in error and "FULL" in error
        assert lake.table("v").metadata_location == before
        assert refresh(lake, query, f"{REFRESH} FULL").strategy == "none"
    else:
        done = refresh(lake, query)
        assert done.strategy == "full" and reason in done.reason
    assert_follows(lake, query, change)


def report_of(lake: Lake, *flags: str, sql: str = REFRESH, status: int = 0) -> dict:
    """That of a task with this statement."""
    return run(lake, task(sql=sql), *flags, status=status)


def assert_equals_query(lake: Lake, query: str, name: str = "v") -> None:
    stored, computed = lake.select(f"SELECT * FROM {name}", query)
    assert stored == computed


def columns_of(lake: Lake, name: str = "v") -> list[tuple[str, str]]:
    return [(field.name, str(field.field_type)) for field in lake.table(name).schema().fields]
