"""A source row that does not meet an expectation fails the run, or goes to the rejects table under its name."""

import pytest
from support.landing import land

from .origins import each_kind, origin_of
from .workloads import CAST, TABLES, TRACK, error_of, insert, reasons, rejected, run, state_of, validate, write

pytest_plugins = ["support.postgres_source"]

EXPECT = {"has_id": "id > 0", "small": "CAST(v AS INT) < 10"}
ROWS = [(1, "1"), (2, "20"), (-3, "30"), (4, None), (5, "x"), (6, "6")]
COUNTS = {"has_id": 1, "small": 4}
CHECKED = {"track": TRACK, "sql": CAST, "expect": EXPECT}


@pytest.fixture
def tables(lake):
    lake.sql(*TABLES, insert(*ROWS))


def test_without_rejects_the_run_fails_and_counts_all(lake, tables):
    write(lake, CHECKED)
    before = state_of(lake)
    report = run(lake, status=1)
    assert report["expectations"] == COUNTS
    assert "`has_id` by 1, `small` by 4" in report["error"]["message"]
    assert state_of(lake) == before


@each_kind
def test_rows_go_to_the_rejects_under_the_names_that_they_fail(lake, request, kind):
    origin = origin_of(kind, request)
    origin.add(*ROWS)
    write(lake, CHECKED | {"track": origin.track, "rejects": "bad", "create": True})
    report = run(lake)
    assert (report["expectations"], report["rows"]["inserted"], report["rows"]["rejected"]) == (COUNTS, 2, 4)

    origin.add((7, "7"), (8, "80"))
    assert run(lake)["expectations"] == {"has_id": 0, "small": 1}
    assert lake.pyiceberg_rows() == [(1, 1), (6, 6), (7, 7)]
    assert reasons(lake) == {-3: "has_id, small"} | dict.fromkeys([2, 4, 5, 8], "small")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT id, 0 FROM source UNION ALL SELECT id, 1 FROM source", [(1, 0), (1, 1), (6, 0), (6, 1)]),
        ("SELECT id, 0 FROM source WHERE id = 6", [(6, 0)]),
        ("SELECT max(id), count(*) FROM source", [(6, 2)]),
        ("SELECT id, 0 FROM source ORDER BY id LIMIT 1", [(1, 0)]),
        ("SELECT id, 0 FROM source WHERE false", []),
        ("SELECT max(id), count(*) FROM whole('source')", [(6, 2)]),
    ],
    ids=["read twice", "filtered", "aggregated", "limited", "never read", "whole"],
)
def test_each_row_is_judged_once_however_the_query_reads_it(lake, tables, query, expected):
    write(lake, CHECKED | {"sql": f"INSERT INTO t {query}", "rejects": "bad"})
    assert run(lake)["expectations"] == COUNTS
    assert lake.pyiceberg_rows() == expected
    assert rejected(lake, "id") == [(-3,), (2,), (4,), (5,)]


def test_the_whole_source_lacks_bad_rows_which_are_not_rejected_again(lake, tables):
    sql = "INSERT INTO t SELECT id, (SELECT count(*) FROM whole('source')) FROM source"
    write(lake, CHECKED | {"sql": sql, "rejects": "bad"})
    run(lake)
    lake.sql(insert((7, "7")))
    assert run(lake)["rows"]["rejected"] == 0
    assert lake.pyiceberg_rows() == [(1, 2), (6, 2), (7, 3)]


def test_a_task_that_reads_only_the_whole_source_rejects_a_row_once(lake, tables):
    write(lake, CHECKED | {"sql": "INSERT OVERWRITE t SELECT 0, count(*) FROM whole('source')", "rejects": "bad"})
    run(lake)
    lake.sql(insert((7, "7"), (8, "80")))
    run(lake)
    assert lake.pyiceberg_rows() == [(0, 3)]
    assert rejected(lake, "id") == [(-3,), (2,), (4,), (5,), (8,)]


def test_latest_chooses_among_the_rows_that_pass(lake, tables):
    lake.sql(insert((1, "2")), insert((1, "99")))
    write(lake, CHECKED | {"latest": {"key": "id"}, "rejects": "bad"})
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 2), (6, 6)]


def test_a_mirror_keeps_only_rows_that_pass_and_applies_every_removal(lake, tables):
    mirror = {"track": TRACK | {"reads": "changes"}, "component": "builtin:cdc", "target": "m", "on": "id"}
    write(lake, mirror | {"create": True})
    run(lake)
    lake.sql("DELETE FROM source WHERE id IN (2, -3, 4, 5)", "UPDATE source SET v = '60' WHERE id = 6")
    write(lake, mirror | {"expect": EXPECT, "rejects": "bad"})
    run(lake)
    assert lake.pyiceberg_rows("m") == [(1, "1")]
    assert rejected(lake, "id", "v") == [(6, "60")]


def test_with_no_track_the_source_is_the_first_table_besides_the_target(lake, tables):
    lake.sql("CREATE TABLE u AS SELECT -1 AS id")
    query = "SELECT s.id, u.id AS n FROM source s CROSS JOIN u"
    sql = f"MERGE INTO t USING ({query}) x ON t.id = x.id WHEN NOT MATCHED THEN INSERT *"
    write(lake, {"sql": sql, "expect": EXPECT})
    assert "`small` by 4" in error_of(lake)["message"]
    write(lake, {"sql": sql, "expect": EXPECT, "rejects": "bad"})
    assert run(lake)["expectations"] == COUNTS
    assert lake.pyiceberg_rows() == [(1, -1), (6, -1)]
    assert len(rejected(lake)) == 4


def test_a_copy_into_is_told_to_track_its_files(lake, tables):
    land(lake, "a.json", {"id": 1})
    write(lake, {"sql": "COPY INTO t FROM 'landing' FILEFORMAT = JSON", "expect": {"has_id": "id > 0"}})
    assert "tracks the files" in validate(lake, status=1)


def test_a_dry_run_counts_and_keeps_nothing(lake, tables):
    write(lake, CHECKED | {"rejects": "bad"})
    before = state_of(lake)
    report = run(lake, "--dry-run")
    assert (report["expectations"], report["rows"]["rejected"]) == (COUNTS, 4)
    assert state_of(lake) == before


def test_max_rejects_bounds_them(lake, tables):
    write(lake, CHECKED | {"rejects": "bad", "max_rejects": 3})
    assert "max_rejects" in error_of(lake)["message"]
    write(lake, CHECKED | {"rejects": "bad", "max_rejects": 4})
    assert run(lake)["rows"]["rejected"] == 4


def test_a_condition_that_cannot_be_one_is_refused_by_name(lake, tables):
    for condition, cause in [
        ("nope > 0", "nope"),
        ("id + 1", "must be a condition"),
        ("rand() < 2", "random"),
        ("id IN (SELECT id FROM t)", "subquer"),
        ("count(*) > 0", "aggregate"),
    ]:
        write(lake, CHECKED | {"expect": {"mine": condition}})
        message = validate(lake, status=1)
        assert "expect.mine" in message and cause in message
