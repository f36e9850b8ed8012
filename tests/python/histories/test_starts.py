"""A task that has run does not begin again unasked when its target loses the progress."""

import pytest
from support.upkeep import call, snapshot_id

from .elsewhere import delete_earlier_metadata, expire, roll_back
from .steps import COPY, append, copy, copy_each, ids_in, reset, stop_of

pytestmark = pytest.mark.usefixtures("tables")

FROM_NOW = copy('start = "now"')
REBUILD = ["CREATE TABLE rebuilt AS SELECT * FROM t", "DROP TABLE t", "ALTER TABLE rebuilt RENAME TO t"]


@pytest.fixture
def started_now(lake):
    """The target's version 1 is its own row 0. Version 2 passes over row 1, and version 3 has row 2."""
    append(lake, 0, table="t")
    copy_each(lake, 1, 2, task=FROM_NOW)


def by_serac(lake):
    call(lake, "rollback_to_snapshot", f"snapshot_id => {snapshot_id(lake.table('t'), 1)}")


def by_another_engine(lake):
    roll_back(lake, "t", 1)


def and_expired(lake):
    roll_back(lake, "t", 1)
    lake.sql("UPDATE t SET v = 'w'")
    expire(lake, "t")


def and_forgotten(lake):
    and_expired(lake)
    delete_earlier_metadata(lake, "t")


@pytest.mark.parametrize("rolled_back", [by_serac, by_another_engine, and_expired, and_forgotten])
def test_now_is_not_settled_again_after_a_rollback_of_the_first_run(lake, started_now, rolled_back):
    rolled_back(lake)
    assert "serac reset" in stop_of(lake, FROM_NOW)
    # The first stop may have corrected the target's properties, which must not let the next run through.
    stop_of(lake, FROM_NOW)

    reset(lake, FROM_NOW, f"after_snapshot={snapshot_id(lake.table('s'), 1)}")
    lake.run_task(FROM_NOW)
    assert ids_in(lake) == [0, 2]


def test_a_rollback_to_the_first_run_keeps_what_now_meant(lake, started_now):
    roll_back(lake, "t", 2)
    lake.run_task(FROM_NOW)
    assert ids_in(lake) == [0, 2]


@pytest.mark.parametrize("task", [COPY, copy('start = "all"'), FROM_NOW], ids=["default", "all", "now"])
def test_a_rebuilt_target_stops_the_task_until_a_reset(lake, task):
    lake.run_task(task)
    copy_each(lake, 1, task=task)
    lake.sql(*REBUILD)
    append(lake, 2)
    assert "serac reset" in stop_of(lake, task)

    reset(lake, task, f"after_snapshot={snapshot_id(lake.table('s'), 1)}")
    lake.run_task(task)
    assert ids_in(lake) == [1, 2]


def test_a_start_and_a_reset_take_a_version(lake):
    for row in (1, 2, 3):
        append(lake, row)
    task = copy("start = { after_snapshot = 2 }")
    lake.run_task(task)
    assert ids_in(lake) == [3]

    reset(lake, task, "after_snapshot=1")
    lake.run_task(task)
    assert ids_in(lake) == [2, 3, 3]


def test_a_version_that_the_source_lacks_is_no_start(lake):
    append(lake, 1)
    report = lake.run_task(copy("start = { after_snapshot = 2 }"), status=1)
    assert "version or snapshot 2 is not in the history" in report["error"]["message"]


def test_a_target_that_is_made_again_empty_gets_the_whole_source(lake):
    copy_each(lake, 1)
    lake.sql("DROP TABLE t", "CREATE TABLE t (id INT, v STRING)")
    copy_each(lake, 2, 3)
    assert ids_in(lake) == [1, 2, 3]
