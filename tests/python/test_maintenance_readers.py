"""Expiry of a workload's source spares what it has yet to read, and expiry of its target spares its progress."""

import pytest
from support.statements import stored_as
from support.upkeep import (
    ANY_AGE,
    EVERY_FILE,
    age_snapshots,
    assert_holds_only_what_it_needs,
    call,
    inserts,
    procedure,
    set_properties,
    snapshot_id,
    versions,
)

DAY_MS = 86_400_000


def copy(into="copy", track="") -> str:
    """A task that only adds rows, so that a row that is read twice shows twice."""
    return f'id = "{into}"\ntrack = {{ table = "t"{track} }}\nsql = "INSERT INTO {into} SELECT id, v FROM t"'


@pytest.fixture(autouse=True)
def tables(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "CREATE TABLE copy (id INT, v STRING)")


def keys(lake, name="copy") -> list[int]:
    return [row[0] for row in lake.pyiceberg_rows(name)]


def expire(lake, table="t") -> list[int]:
    call(lake, "expire_snapshots", ANY_AGE, table=table)
    assert_holds_only_what_it_needs(lake.table(table))
    return versions(lake.table(table))


def test_unread_snapshots_and_the_last_one_read_are_kept_with_a_notice(lake):
    """apache/iceberg 9504"""
    lake.sql(*inserts(1, 2))
    lake.run_task(copy())
    lake.sql(*inserts(3, 4))
    assert "test/copy" in lake.call("sql", procedure("expire_snapshots", ANY_AGE)).stderr
    assert versions(lake.table()) == [2, 3, 4]
    lake.run_task(copy())
    assert keys(lake) == [1, 2, 3, 4]
    assert "test/copy" not in lake.call("sql", procedure("expire_snapshots", ANY_AGE)).stderr
    assert versions(lake.table()) == [4]


def test_a_task_goes_on_after_all_that_it_read_before_has_expired(lake):
    """apache/iceberg 18000"""
    lake.sql(*inserts(1, 2, 3, 4))
    lake.run_task(copy())
    assert expire(lake) == [4]
    lake.sql(*inserts(5))
    assert lake.run_task(copy())["rows"]["read"] == 1
    assert keys(lake) == [1, 2, 3, 4, 5]


def test_unread_snapshots_are_kept_after_another_engine_expired_the_last_one_read(lake):
    lake.sql(*inserts(1))
    lake.run_task(copy())
    lake.sql(*inserts(2, 3, 4))
    lake.table().maintenance.expire_snapshots().by_id(snapshot_id(lake.table(), 1)).commit()
    call(lake, "expire_snapshots", ANY_AGE)
    lake.run_task(copy())
    assert keys(lake) == [1, 2, 3, 4]


def test_a_feed_reader_still_gets_rows_that_were_deleted_and_compacted_away(lake, version, mode):
    task = 'track = { table = "t", reads = "changes" }\nsql = "INSERT INTO copy SELECT id, _change_type FROM t"'
    lake.sql(
        f"CREATE OR REPLACE TABLE t (id INT, v STRING) {stored_as(version, mode)}",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    )
    lake.run_task(task)
    lake.sql("DELETE FROM t WHERE id = 1", *inserts(3), procedure("rewrite_data_files", EVERY_FILE))
    expire(lake)
    lake.run_task(task)
    assert lake.pyiceberg_rows("copy") == [(1, "delete"), (1, "insert"), (2, "insert"), (3, "insert")]


def test_the_slowest_reader_decides(lake):
    lake.sql("CREATE TABLE slow (id INT, v STRING)", *inserts(1, 2))
    lake.run_task(copy("slow"))
    lake.sql(*inserts(3, 4))
    lake.run_task(copy())
    assert expire(lake) == [2, 3, 4]


def test_a_reader_of_a_branch_holds_that_branch(lake):
    task = copy(track=', branch = "side"')
    lake.sql(*inserts(1), "ALTER TABLE t CREATE BRANCH side", *inserts(2, table="t.branch_side"))
    lake.run_task(task)
    lake.sql(*inserts(3, 4, table="t.branch_side"), *inserts(5, 6))
    assert expire(lake) == [2, 3, 4, 6]
    lake.run_task(task)
    assert keys(lake) == [1, 2, 3, 4]


def test_a_reader_that_began_on_an_empty_source_holds_all_of_it(lake):
    task = copy(track=', start = "now"')
    lake.run_task(task)
    lake.sql(*inserts(1, 2, 3))
    assert expire(lake) == [1, 2, 3]
    lake.run_task(task)
    assert keys(lake) == [1, 2, 3]


def test_a_reader_that_began_with_a_reset_holds_the_source(lake):
    lake.sql(*inserts(1))
    lake.call("reset", lake.write_workload(copy()), "--to", "now")
    lake.sql(*inserts(2))
    lake.run_task(copy())
    lake.sql(*inserts(3, 4))
    assert expire(lake) == [2, 3, 4]


def test_a_reader_whose_target_was_renamed_holds_the_source_once_it_has_run_again(lake):
    task = copy().replace("INTO copy", "INTO moved")
    lake.sql(*inserts(1))
    lake.run_task(copy())
    lake.sql("ALTER TABLE copy RENAME TO moved", *inserts(2))
    lake.run_task(task)
    lake.sql(*inserts(3, 4))
    assert expire(lake) == [2, 3, 4]


def test_a_reader_whose_target_was_rolled_back_holds_what_it_must_read_again(lake):
    for key in (1, 2, 3):
        lake.sql(*inserts(key))
        lake.run_task(copy())
    lake.table("copy").manage_snapshots().rollback_to_snapshot(snapshot_id(lake.table("copy"), 1)).commit()
    assert expire(lake) == [1, 2, 3]
    lake.run_task(copy())
    assert keys(lake) == [1, 2, 3]


def test_a_reader_whose_target_is_missing_may_have_been_renamed_and_holds_all_until_that_is_made_anew(lake):
    lake.sql(*inserts(1))
    lake.run_task(copy())
    lake.sql(*inserts(2, 3), "DROP TABLE copy")
    assert "unset the table property" in lake.call("sql", procedure("expire_snapshots", ANY_AGE)).stderr
    assert versions(lake.table()) == [1, 2, 3]
    lake.sql("CREATE TABLE copy (id INT, v STRING)")
    assert expire(lake) == [3]


@pytest.mark.parametrize(("limit", "days", "is_kept"), [(None, 29, True), (None, 31, False), (10 * DAY_MS, 11, False)])
def test_unread_snapshots_are_kept_only_up_to_an_age(lake, limit, days, is_kept):
    lake.sql(*[set_properties({"serac.readers.max-age-ms": limit})] * bool(limit), *inserts(1))
    lake.run_task(copy())
    lake.sql(*inserts(2, 3))
    age_snapshots(lake.table(), days=days)
    lake.sql(*inserts(4))
    # A young commit keeps its parent, with which it is compared.
    assert expire(lake) == ([1, 2, 3, 4] if is_kept else [3, 4])
    if not is_kept:
        assert "serac reset" in lake.run_task(copy(), status=1)["error"]["message"]


def test_a_young_unread_delete_can_be_read_though_the_last_snapshot_read_is_old(lake):
    task = 'track = { table = "t", reads = "changes" }\nsql = "INSERT INTO copy SELECT id, _change_type FROM t"'
    lake.sql(*inserts(1))
    lake.run_task(task)
    age_snapshots(lake.table(), days=40)
    lake.sql("DELETE FROM t")
    call(lake, "expire_snapshots")
    lake.run_task(task)
    assert lake.pyiceberg_rows("copy") == [(1, "delete"), (1, "insert")]


@pytest.mark.parametrize("later_commits", [0, 1, 3])
def test_progress_outlives_the_targets_snapshots(lake, later_commits):
    lake.sql(*inserts(1))
    lake.run_task(copy())
    lake.sql(*inserts(2), *[procedure("rewrite_data_files", EVERY_FILE, table="copy")] * later_commits)
    assert expire(lake, "copy") == [1 + later_commits]
    lake.run_task(copy())
    assert keys(lake) == [1, 2]


def test_expiry_does_not_hide_a_rollback_of_the_target(lake):
    for key in (1, 2):
        lake.sql(*inserts(key))
        lake.run_task(copy())
    lake.table("copy").manage_snapshots().rollback_to_snapshot(snapshot_id(lake.table("copy"), 1)).commit()
    lake.sql(*inserts(8, 9, table="copy"))
    assert expire(lake, "copy") == [4]
    lake.run_task(copy())
    assert keys(lake) == [1, 2, 8, 9]


@pytest.mark.parametrize(("limit", "days", "warns"), [(None, 3.7, False), (None, 3.8, True), (DAY_MS, 0.8, True)])
def test_status_warns_when_the_oldest_unread_commit_nears_expiry(lake, limit, days, warns):
    lake.sql(*[set_properties({"history.expire.max-snapshot-age-ms": limit})] * bool(limit), *inserts(1))
    lake.run_task(copy())
    age_snapshots(lake.table(), days=9)
    assert "expire" not in lake.call("status", "workload.toml").stderr
    lake.sql(*inserts(2))
    age_snapshots(lake.table(), days=days)
    lake.sql(*inserts(3))
    assert ("expire" in lake.call("status", "workload.toml").stderr) == warns
