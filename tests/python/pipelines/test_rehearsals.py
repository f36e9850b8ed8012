"""`validate` and a dry run try each task on what those before it would write, and leave nothing."""

import pytest
from catalogs.conftest import rest_keys as rest_keys
from support.landing import land
from support.proxy import proxy

from .workloads import run_all, state_of, validate, write

BRONZE = {"track": {"files": "landing"}, "sql": "INSERT INTO raw.bronze SELECT * FROM source", "create": True}
SILVER = {
    "track": {"table": "raw.bronze"},
    "source": "SELECT id, CAST(v AS INT) AS n FROM raw.bronze",
    "component": "builtin:upsert",
    "target": "silver",
    "on": "id",
    "create": True,
    "on_error": "reject",
    "rejects": "bad",
}
GOLD = {"sql": "INSERT OVERWRITE gold SELECT n % 2 AS odd, sum(n) AS n FROM silver GROUP BY 1", "create": True}
FEED = {
    "track": {"table": "silver", "reads": "changes"},
    "sql": "INSERT INTO feed SELECT id, _change_type AS change FROM silver",
    "create": True,
}
GRAPH = (BRONZE, SILVER, GOLD, FEED)


@pytest.fixture
def temporary(tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    return folder


def land_values(lake, name: str, values: dict[int, str]) -> None:
    land(lake, name, *({"id": key, "v": v} for key, v in values.items()))


def counts(reports: list[dict]) -> list[dict]:
    return [report["rows"] for report in reports]


def test_a_dry_run_counts_what_the_run_then_does(lake, temporary):
    lake.environment["TMPDIR"] = str(temporary)
    write(lake, *GRAPH)
    for name, values in [("a.json", {1: "1", 2: "x", 3: "3"}), ("b.json", {1: "2", 4: "5"})]:
        land_values(lake, name, values)
        before = state_of(lake)
        validate(lake)
        dry = run_all(lake, "--dry-run")
        assert state_of(lake) == before
        assert [path for path in temporary.rglob("*") if path.is_file()] == []
        assert counts(dry) == counts(run_all(lake))
    assert lake.rows("TABLE gold") == [(0, 2), (1, 8)]


@pytest.mark.slow
def test_nothing_is_written_to_a_rest_catalog_or_to_s3(make_lake, rest_keys):
    lake = make_lake(rest_keys)
    write(lake, *GRAPH)
    for name, values in [("a.json", {1: "1", 2: "x"}), ("b.json", {1: "2", 4: "5"})]:
        land_values(lake, name, values)
        with proxy(rest_keys["uri"]) as rest, proxy(rest_keys["s3.endpoint"]) as s3:
            lake.configure(local=rest_keys | {"uri": rest.uri, "s3.endpoint": s3.uri})
            validate(lake)
            dry = run_all(lake, "--dry-run")
            assert {request.method for request in [*rest.requests, *s3.requests]} - {"HEAD"} == {"GET"}
        lake.configure(local=rest_keys)
        assert counts(dry) == counts(run_all(lake))


def test_a_mistake_in_a_later_task_is_found(lake):
    land_values(lake, "a.json", {1: "1"})
    write(lake, BRONZE, SILVER, GOLD | {"sql": GOLD["sql"].replace("sum(n)", "sum(nope)")})
    message = validate(lake, status=1)
    assert "task2" in message and "nope" in message


def test_a_value_that_fails_a_later_task_fails_the_dry_run(lake):
    land_values(lake, "a.json", {1: "x"})
    write(lake, BRONZE, SILVER | {"on_error": "fail"})
    validate(lake)
    assert "id = 1" in run_all(lake, "--dry-run", status=1)[1]["error"]["message"]


def test_a_later_task_sees_a_column_that_an_earlier_one_would_add(lake):
    land_values(lake, "a.json", {1: "1"})
    write(lake, BRONZE)
    run_all(lake)
    land(lake, "b.json", {"id": 2, "more": 7})
    later = {"track": {"table": "raw.bronze"}, "sql": "INSERT INTO t SELECT more FROM raw.bronze", "create": True}
    write(lake, BRONZE | {"new_columns": "add"}, later)
    before = state_of(lake)
    validate(lake)
    assert run_all(lake, "--dry-run")[1]["rows"]["inserted"] == 2
    assert state_of(lake) == before


def test_a_graph_waits_for_its_first_file(lake):
    (lake.folder / "landing").mkdir()
    write(lake, *GRAPH)
    validate(lake)
    assert "published" not in [report["write_state"] for report in run_all(lake)]
