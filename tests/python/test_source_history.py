"""What a workload and a feed make of another engine's compaction, expiry and rollback."""

import pytest
from support.handmade import compact
from support.statements import feed, stored_as

# Both tasks only add rows, so that a row that is read twice shows twice.
COPY = 'track = { table = "t" }\nsql = "INSERT INTO copy SELECT id, v FROM t"'
LOG = 'track = { table = "t", reads = "changes" }\nsql = "INSERT INTO copy SELECT id, _change_type FROM t"'
either_task = pytest.mark.parametrize("task", [COPY, LOG], ids=["appends", "changes"])


@pytest.fixture(autouse=True)
def tables(lake):
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) {stored_as(2, 'merge-on-read')}", "CREATE TABLE copy (id INT, v STRING)"
    )


def append(lake, *ids):
    """Makes a commit for each id."""
    lake.sql(*(f"INSERT INTO t VALUES ({n}, 'v')" for n in ids))


def copied_ids(lake):
    return [row[0] for row in lake.pyiceberg_rows("copy")]


def snapshot_id(lake, version):
    return next(s.snapshot_id for s in lake.table().snapshots() if s.sequence_number == version)


def expire(lake, *versions):
    lake.table().maintenance.expire_snapshots().by_ids([snapshot_id(lake, n) for n in versions]).commit()


@either_task
def test_a_compaction_between_unread_appends_adds_and_loses_no_row(lake, task):
    append(lake, 1)
    lake.run_task(task)
    append(lake, 2)
    compact(lake.table(), [(1, "v"), (2, "v")])
    append(lake, 3)
    assert lake.run_task(task)["rows"]["read"] == 2
    assert copied_ids(lake) == [1, 2, 3]


@either_task
def test_an_interval_of_only_a_compaction_moves_progress_and_reads_nothing(lake, task):
    append(lake, 1, 2)
    lake.run_task(task)
    compact(lake.table(), [(1, "v"), (2, "v")])
    assert lake.run_task(task)["source"]["to_snapshot"] == str(snapshot_id(lake, 3))
    assert lake.run_task(task)["write_state"] == "unchanged"
    assert copied_ids(lake) == [1, 2]


def test_a_compaction_that_folds_in_deletes_is_no_change_in_the_feed(lake):
    lake.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", "DELETE FROM t WHERE id = 1")
    compact(lake.table(), [(3, "c"), (2, "b")])
    lake.sql("DELETE FROM t WHERE id = 2")
    assert lake.select(feed(2), "SELECT _change_type, id FROM net_changes('t', 2, 4)") == [
        [(2, "delete", 1, "a"), (4, "delete", 2, "b")],
        [("delete", 1), ("delete", 2)],
    ]


@either_task
def test_expiry_of_an_unread_snapshot_stops_the_task_and_offers_a_reset(lake, task):
    append(lake, 1)
    lake.run_task(task)
    append(lake, 2, 3)
    expire(lake, 1, 2)
    message = lake.run_task(task, status=1)["error"]["message"]
    assert "expired" in message and "serac reset" in message
    assert copied_ids(lake) == [1]


@either_task
@pytest.mark.parametrize("expired", [(1, 2, 3), (1, 2, 3, 4)], ids=["older ones", "the last one read too"])
def test_expiry_of_snapshots_that_were_read_does_not_stop_the_task(lake, task, expired):
    append(lake, 1, 2, 3, 4)
    lake.run_task(task)
    append(lake, 5)
    expire(lake, *expired)
    lake.run_task(task)
    assert copied_ids(lake) == [1, 2, 3, 4, 5]


def test_a_feed_from_an_expired_version_fails_and_names_the_versions_left(lake):
    append(lake, 1, 2, 3)
    expire(lake, 1)
    message = lake.error_of(feed(1))
    assert "expired" in message and "versions 2" in message
    assert lake.rows(feed(2)) == [(2, "insert", 2, "v"), (3, "insert", 3, "v")]


def test_the_feed_of_a_delete_is_right_after_its_parent_expires(lake):
    lake.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", *(f"DELETE FROM t WHERE id = {n}" for n in (1, 2)))
    expire(lake, 1, 2)
    assert lake.rows(feed(3)) == [(3, "delete", 2, "b")]


@either_task
def test_a_rollback_leaves_the_feed_and_stops_a_task_that_read_past_it(lake, task):
    append(lake, 1, 2)
    lake.run_task(task)
    lake.table().manage_snapshots().rollback_to_snapshot(snapshot_id(lake, 1)).commit()
    append(lake, 3)
    assert lake.rows(feed(1)) == [(1, "insert", 1, "v"), (3, "insert", 3, "v")]
    message = lake.run_task(task, status=1)["error"]["message"]
    assert "rolled back" in message and "serac reset" in message
    assert copied_ids(lake) == [1, 2]
