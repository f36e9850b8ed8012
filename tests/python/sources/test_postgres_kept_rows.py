"""The table beside a target that keeps the source's rows, for the old values that the log lacks."""

import re
import sqlite3
from contextlib import closing

import pytest
from support.postgres_source import SUMS, TARGETS, failure_of, run, write_workload
from support.upkeep import ANY_AGE

pytest_plugins = ["support.postgres_source"]

RAISE = "UPDATE accounts SET n = n + 1"


def kept_table(lake) -> str:
    (name,) = [name for _, name in lake.catalog.list_tables("default__kept") if name.startswith("sums__source_")]
    return f"default__kept.{name}"


@pytest.mark.parametrize("expires", [False, True])
def test_a_task_goes_on_after_they_got_ahead_of_its_target(lake, db, expires):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    db.sql(RAISE)
    # The kept rows are written first, so they get ahead of a target whose commits fail.
    with closing(sqlite3.connect(lake.home / "catalog.db", isolation_level=None)) as catalog:
        refuse = "WHEN old.table_name = 'sums' BEGIN SELECT raise(ABORT, 'refused'); END"
        catalog.execute(f"CREATE TRIGGER refusal BEFORE UPDATE ON iceberg_tables {refuse}")
        for _ in range(2):
            assert "refused" in failure_of(lake, workload)
        catalog.execute("DROP TRIGGER refusal")
    if expires:
        lake.sql(f"CALL system.expire_snapshots(table => '{kept_table(lake)}', {ANY_AGE})")
    run(lake, workload)
    assert lake.rows(SUMS) == db.expected_sums()


def test_a_rollback_finds_the_rows_of_its_time(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    first = lake.table("sums").current_snapshot().snapshot_id
    db.sql("ALTER TABLE accounts ALTER n TYPE bigint USING n + 1, ADD city text DEFAULT 'Oslo'")
    run(lake, workload)
    lake.sql(f"CALL system.rollback_to_snapshot('sums', {first})")
    for _ in range(2):
        db.sql(RAISE)
        run(lake, workload)
    assert lake.rows(SUMS) == db.expected_sums()


def test_without_them_the_task_stops_and_can_begin_again(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    lake.sql(f"DROP TABLE {kept_table(lake)}", "DELETE FROM sums")
    db.sql(RAISE)
    assert "which held them, is gone" in failure_of(lake, workload)
    lake.call("reset", workload, "--to", "all")
    run(lake, workload)
    assert lake.rows(SUMS) == db.expected_sums()


def test_they_live_outside_the_targets_namespace_and_go_with_the_target(lake, db):
    lake.sql(*TARGETS, "CREATE NAMESPACE kept")
    workload = write_workload(lake, db.mirror(), db.sums(keep_in="kept"), db.feed())
    run(lake, workload)
    db.sql(RAISE)
    run(lake, workload)
    db.check_all(lake)

    def names(namespace):
        return sorted(re.sub("__source_.*", " (kept)", name) for _, name in lake.catalog.list_tables(namespace))

    assert names("default") == ["feed", "mirror", "sums"]
    assert (names("default__kept"), names("kept")) == (["feed (kept)"], ["sums (kept)"])
    lake.sql("DROP TABLE sums", "DROP TABLE feed")
    assert (names("default"), names("default__kept"), names("kept")) == (["mirror"], [], [])
