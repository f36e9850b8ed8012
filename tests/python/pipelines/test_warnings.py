"""`validate` warns of logic whose result depends on how commits fall into runs, and of no other."""

import re

import pytest

from .workloads import TRACK, insert, run, validate, write

TOTALS = "SELECT id, sum(n) AS n FROM source GROUP BY id"
LATEST = {"latest": {"key": "id"}}
UPSERT = {"component": "builtin:upsert", "target": "t", "on": "id"}


def merge(query: str, update: str = "*", **keys) -> dict:
    clauses = f"WHEN MATCHED THEN UPDATE SET {update} WHEN NOT MATCHED THEN INSERT *"
    return {"track": TRACK, "sql": f"MERGE INTO t USING ({query}) s ON t.id = s.id {clauses}"} | keys


OVERWRITES = {
    "star": merge(TOTALS),
    "set": merge(TOTALS, "n = s.n"),
    "derived": merge(f"WITH c AS ({TOTALS}) SELECT id, coalesce(n, 0) * 2 AS n FROM c"),
    "count": merge("SELECT id, count(*) AS n FROM source GROUP BY id"),
    "upsert": {"track": TRACK, "source": TOTALS} | UPSERT,
}
FILTERS = {
    "where": merge("SELECT * FROM source WHERE n > 0", **LATEST),
    "derived": merge("SELECT * FROM (SELECT id, n * 2 AS n FROM source) WHERE n > 0", **LATEST),
    "upsert": {"track": TRACK, "source": "SELECT * FROM source WHERE n > 0"} | UPSERT | LATEST,
}
SOUND = {
    "adds": merge(TOTALS, "n = t.n + s.n"),
    "whole": merge(TOTALS.replace("source", "whole('source')")),
    "touched keys": merge(
        "SELECT id, sum(n) AS n FROM whole('source') WHERE id IN (SELECT id FROM source) GROUP BY id"
    ),
    "adds in the query": merge(f"SELECT id, a.n + coalesce(t.n, 0) AS n FROM ({TOTALS}) a LEFT JOIN t USING (id)"),
    "another table": merge("SELECT id, o.n FROM source JOIN (SELECT id, sum(n) n FROM other GROUP BY id) o USING (id)"),
    "last value": merge("SELECT id, max_by(n, n) AS n FROM source GROUP BY id"),
    "untracked": {"sql": merge(TOTALS)["sql"]},
    "key filter": merge("SELECT * FROM source WHERE id > 0", **LATEST),
    "no latest": merge("SELECT * FROM source WHERE n > 0"),
    "filter of another table": merge("SELECT s.* FROM source s JOIN other o USING (id) WHERE o.n > 0", **LATEST),
}


@pytest.fixture(autouse=True)
def tables(lake):
    lake.sql(*(f"CREATE TABLE {name} (id BIGINT, n BIGINT)" for name in ("source", "t", "other")))


def named_with(lake, tasks: dict[str, dict], *phrases: str) -> set[str]:
    """The tasks of which `validate` says one of these."""
    write(lake, *(keys | {"name": name.replace(" ", "_")} for name, keys in tasks.items()))
    notes = re.findall(r"note: in `test/(\w+)`, (.*)", validate(lake))
    return {name for name, note in notes if any(phrase in note for phrase in phrases)}


def test_an_aggregate_that_overwrites_a_total(lake):
    assert named_with(lake, OVERWRITES, "aggregate of one run") == set(OVERWRITES)


def test_a_filter_after_latest(lake):
    assert named_with(lake, FILTERS, "after `latest`") == set(FILTERS)


def test_sound_logic_gets_no_warning(lake):
    assert named_with(lake, SOUND, "aggregate of one run", "after `latest`") == set()


def test_a_merge_that_inserts_a_key_twice_gives_a_notice(lake):
    statement = merge("TABLE source")
    write(lake, statement)
    lake.sql(insert((1, 1), (2, 2), (None, 1), (None, 2)))
    assert run(lake)["notices"] == []
    lake.sql(insert((3, 1)), insert((3, 2)))
    [notice] = run(lake)["notices"]
    assert "id = 3" in notice and "latest" in notice
    assert "id = 3" in lake.call("sql", f"DELETE FROM t; {statement['sql']}").stderr
