"""Views of views. Where two sources share a base, a view sees one state of it."""

import pytest
from support.delta import append
from support.tasks import race, roll_back, run, task
from support.upkeep import EVERY_FILE, procedure, snapshot_id

from .steps import ADD, REFRESH, ROWS, SOURCE, SUMS, assert_equals_query, assert_follows, create, refresh, report_of

TOTAL = "SELECT sum(n) AS n FROM {}"
GAP = "SELECT l.n AS l, r.n AS r FROM l CROSS JOIN r"


@pytest.fixture
def lake(lake):
    lake.sql(*SOURCE)
    return lake


@pytest.fixture
def diamond(lake):
    lake.sql(create(TOTAL.format("t"), name="l"), create(TOTAL.format("t"), name="r"), create(GAP))


def refresh_of(name: str) -> str:
    return f"REFRESH MATERIALIZED VIEW {name}"


def test_a_refresh_does_not_cascade(lake):
    query = "SELECT max(mean) AS most, sum(total) AS total FROM sums"
    assert refresh(lake, query, create(SUMS, name="sums"), create(query), ADD).strategy == "none"
    assert lake.rows("SELECT total FROM v") == [(100,)]
    assert_follows(lake, query, refresh_of("sums"), f"DELETE FROM t WHERE id = 4; {refresh_of('sums')} FULL")
    assert lake.rows("SELECT total FROM v") == [(110,)]


def test_a_view_of_a_view_that_is_replaced(lake):
    query = TOTAL.format("few")
    lake.sql(create(ROWS, name="few"), create(query, "AUTO"))
    refresh(lake, query, create(f"{ROWS} WHERE n > 20", name="few", verb="CREATE OR REPLACE"))
    assert lake.rows("SELECT * FROM v") == [(70,)]


def test_a_diamond_whose_sides_agree_leaves_them(lake, diamond):
    assert refresh(lake, GAP, ADD).strategy == "none"
    assert lake.rows("SELECT * FROM v") == [(100, 100)]


def test_a_diamond_whose_sides_differ_refreshes_them_first(lake, diamond):
    lake.sql(ADD, refresh_of("l"), ADD)
    plan = lake.rows(f"EXPLAIN ANALYZE {REFRESH}")
    assert any("First refresh default.r" in line for (line,) in plan)
    report_of(lake, "--dry-run")
    assert lake.select("SELECT * FROM l", "SELECT * FROM r") == [[(150,)], [(100,)]]

    report = report_of(lake)
    assert any("`default.r` was refreshed first" in str(notice) for notice in report["notices"])
    assert (report["rows"]["inserted"], report["rows"]["deleted"]) == (1, 1)
    assert lake.rows("SELECT * FROM v") == [(200, 200)]


def test_a_new_view_sees_one_state_too(lake):
    lake.sql(create(TOTAL.format("t"), name="l"), ADD, create(TOTAL.format("t"), name="r"), create(GAP))
    assert lake.rows("SELECT * FROM v") == [(150, 150)]


def test_a_deep_diamond(lake):
    chain = [create(f"SELECT n FROM {below}", name=name) for below, name in ["ta", "ab", "bc"]]
    lake.sql(*chain, create(TOTAL.format("c"), name="l"), create(TOTAL.format("a"), name="r"), create(GAP))
    lake.sql(ADD, refresh_of("a"), refresh_of("r"), ADD, REFRESH)
    assert lake.rows("SELECT * FROM v") == [(200, 200)]


def test_a_view_joined_with_its_own_base(lake):
    query = "SELECT id, n, total FROM t JOIN sums USING (g)"
    lake.sql(create(SUMS, name="sums"), create(query))
    for change in (ADD, "DELETE FROM t WHERE id = 1"):
        assert_follows(lake, query, change)
        assert_equals_query(lake, SUMS, "sums")


def test_a_diamond_on_a_delta_table(lake):
    append(lake.folder / "d", 1, n=1)
    lake.sql(*(create(TOTAL.format(f"delta.`{lake.folder}/d`"), name=name) for name in "lr"), create(GAP))
    append(lake.folder / "d", 2, n=2)
    lake.sql(refresh_of("l"), REFRESH)
    assert lake.rows("SELECT * FROM v") == [(3, 3)]


def test_sides_that_differ_by_a_compaction(lake, diamond):
    lake.sql(procedure("rewrite_data_files", EVERY_FILE), refresh_of("l"), REFRESH)
    assert refresh(lake, GAP).strategy == "none"


def test_a_side_that_cannot_be_refreshed_stops_the_diamond(lake, diamond):
    lake.sql(ADD, refresh_of("l"), refresh_of("r"), REFRESH)
    roll_back(lake, snapshot_id(lake.table(), 1))
    assert "`default.r` has the policy INCREMENTAL STRICT" in lake.error_of(f"{refresh_of('l')} FULL", REFRESH)
    assert lake.rows("SELECT * FROM v") == [(150, 150)]


def test_sides_that_read_two_tables_of_one_name(lake):
    lake.sql(*(create(TOTAL.format("t"), "AUTO", name) for name in "lr"), create(GAP, "AUTO"))
    lake.sql("DROP TABLE t", "CREATE TABLE t AS SELECT 7 AS n", refresh_of("l"), REFRESH)
    [(left, right)] = lake.rows("SELECT * FROM v")
    assert left == right


def test_racing_refreshes_of_a_diamond(lake, diamond):
    lake.sql(ADD, refresh_of("l"), ADD)
    race(lake, "sql", REFRESH)
    assert lake.rows("SELECT * FROM v") == [(200, 200)]
    assert [len(lake.table(name).snapshots()) for name in "lrv"] == [3, 2, 2]


@pytest.mark.parametrize("source", ["v", "above", "plain"])
def test_a_view_cannot_be_made_to_read_itself(lake, source):
    lake.sql(create(ROWS), create("SELECT * FROM v", name="above"), "CREATE VIEW plain AS SELECT * FROM v")
    assert "would read itself" in lake.error_of(create(f"SELECT * FROM {source}", verb="CREATE OR REPLACE"))
    assert_follows(lake, ROWS, ADD)


def test_a_cycle_that_renames_make_is_refused(lake):
    lake.sql(create(ROWS, "AUTO"), create("SELECT * FROM v", "AUTO", "above"))
    assert "would read itself" in lake.error_of("DROP TABLE t", "ALTER TABLE above RENAME TO t", REFRESH)


def test_a_task_tracks_the_changes_of_a_view(lake):
    sql = "INSERT INTO log SELECT _change_type AS change, g, total FROM v"
    tracking = task(track={"table": "v", "reads": "changes"}, sql=sql, create=True)
    lake.sql(create(SUMS))
    assert run(lake, tracking)["rows"]["inserted"] == 3
    lake.sql("DELETE FROM log", ADD, REFRESH, procedure("rewrite_data_files", EVERY_FILE, table="v"))
    run(lake, tracking)
    assert lake.rows("SELECT * FROM log") == [("delete", "b", 30), ("insert", "b", 80)]


def test_a_task_tracks_the_appends_of_a_view_whose_source_only_grows(lake):
    tracking = task(track={"table": "v"}, sql="INSERT INTO log SELECT id FROM v", create=True)
    lake.sql(create(ROWS, "AUTO"))
    run(lake, tracking)
    lake.sql(procedure("rewrite_data_files", EVERY_FILE), REFRESH, ADD, REFRESH)
    assert run(lake, tracking)["rows"]["inserted"] == 1
