"""A workload's slot lets go of the log behind its slowest task, and no sooner."""

import json

import pytest
from support.postgres_source import MIRROR_ROWS, SUMS, TARGETS, run, write_workload

pytest_plugins = ["support.postgres_source"]


def position_of(report: dict) -> int:
    return int(report["source"]["to_snapshot"])


def test_each_workload_has_one_slot_and_one_publication(lake, db):
    db.sql("CREATE TABLE others (id int PRIMARY KEY)")
    first = write_workload(lake, db.mirror(), db.mirror("others", "others"), name="first")
    run(lake, first)
    (slot,) = db.slots()
    assert db.sql("SELECT pubname, tablename FROM pg_publication_tables") == [(slot, "accounts"), (slot, "others")]
    run(lake, write_workload(lake, db.mirror(target="second", slot="chosen"), name="second"))
    assert list(db.slots()) == db.publications() == ["chosen", slot]
    assert f"dropped the slot {slot}" in lake.call("drop-slot", first).stdout
    assert list(db.slots()) == db.publications() == ["chosen"]
    assert f"there is no slot {slot}" in lake.call("drop-slot", first).stdout


def test_a_slot_may_have_a_name_that_sql_must_quote(lake, db):
    workload = write_workload(lake, db.mirror(slot="1st"))
    run(lake, workload)
    db.sql("UPDATE accounts SET n = 0")
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()
    lake.call("drop-slot", workload)
    assert db.publications() == []


@pytest.mark.parametrize("hindrance", ["failing", "left-out"])
def test_the_slot_waits_for_a_task_that_is_behind(lake, db, hindrance):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.mirror(), db.sums())
    behind = position_of(run(lake, workload)["sums"])
    db.sql("UPDATE accounts SET n = n + 1")
    if hindrance == "failing":
        failing = db.sums() | {"sql": "INSERT INTO sums SELECT id, 1, 1 DIV (n - n), 0 FROM source"}
        reports = run(lake, write_workload(lake, db.mirror(), failing), status=1)
    else:
        reports = run(lake, workload, "--task", "mirror")
    assert max(db.slots().values()) <= behind < position_of(reports["mirror"])
    reports = run(lake, write_workload(lake, db.mirror(), db.sums()))
    assert reports["sums"]["notices"] == []
    assert list(db.slots().values()) == [min(map(position_of, reports.values()))]
    assert lake.rows(SUMS) == db.expected_sums()


def test_a_quiet_table_lets_the_slot_move_on_and_status_shows_what_is_held(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.mirror(), db.sums())
    run(lake, workload)
    assert {report["write_state"] for report in run(lake, workload).values()} == {"unchanged"}
    db.fill_log(megabytes=17)
    filled = db.position()
    for task in json.loads(lake.call("status", workload, "--json").stdout)["tasks"]:
        assert task["source"]["retained_wal_bytes"] >= 17 << 20
    run(lake, workload)
    assert min(db.slots().values()) >= filled
    db.sql("UPDATE accounts SET n = n + 1")
    run(lake, workload)
    assert lake.select(MIRROR_ROWS, SUMS) == [db.rows(), db.expected_sums()]


def test_looking_makes_no_slot_and_no_table(lake, db):
    workload = db.all_tasks(lake)
    lake.call("validate", workload)
    lake.call("status", workload)
    assert [report["rows"]["inserted"] for report in run(lake, workload, "--dry-run").values()] == [5, 5, 5]
    assert (db.slots(), db.publications()) == ({}, [])
    assert sorted(name for _, name in lake.catalog.list_tables("default")) == ["feed", "sums"]


def test_a_dry_run_moves_neither_the_slot_nor_the_kept_rows(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    db.sql("UPDATE accounts SET n = n + 1")

    def state():
        return db.slots(), [lake.table(name).metadata_location for _, name in lake.catalog.list_tables("default")]

    before = state()
    assert run(lake, workload, "--dry-run")["sums"]["rows"]["updated"] == 5
    assert state() == before
