"""Erasure in a target's log of events and in the rows kept of PostgreSQL, after which the task goes on."""

import os
import signal
import time
from random import Random

import pytest
from support import postgres_source
from support.seeds import seeds
from support.tasks import reset, roll_back, run
from support.upkeep import age_files

from pipelines.erasure import IS_SECRET, SECRET, erase, obstacles, traces
from pipelines.events import HISTORY, PARTIAL, PLAIN, apply, auto_cdc, delete, insert, put

pytest_plugins = ["support.postgres_source"]


@pytest.mark.parametrize("clauses", [PLAIN, HISTORY], ids=["plain", "history"])
def test_a_keys_events_go_and_those_of_other_keys_still_count(lake, clauses):
    settings = auto_cdc(clauses)
    apply(lake, settings, put(1, 1, SECRET), put(2, 5, "new"), delete(3, 5))
    apply(lake, settings, put(1, 2, "changed"))
    assert any("__events_" in name for name in traces(lake))
    erase(lake, "id = 1")
    assert traces(lake) == []
    assert apply(lake, settings, put(2, 4, "new"), put(3, 4), put(4, 1, "more"))["rows"]["read"] == 3
    current = "SELECT id, a FROM t" + " WHERE __END_AT IS NULL" * (clauses == HISTORY)
    assert lake.rows(current) == [(2, "new"), (4, "more")]


@pytest.mark.parametrize("last", [put(1, 2, "changed"), delete(1, 2)], ids=["changed", "deleted"])
def test_a_value_that_only_the_log_still_has_goes(lake, last):
    apply(lake, auto_cdc(), put(1, 1, SECRET), last)
    erase(lake)
    assert traces(lake) == []
    apply(lake, auto_cdc(), put(1, 0, "late"))
    assert lake.rows("SELECT a FROM t") == [("changed",)] * (last[1] is not None)


def test_the_tombstone_of_an_erased_key_goes(lake):
    settings = auto_cdc(key="a")
    apply(lake, settings, put(1, 1, SECRET), put(2, 1, "x"))
    apply(lake, settings, (None, SECRET, None, 2, "delete"))
    erase(lake)
    assert traces(lake) == []


def test_a_partial_event_of_another_key_is_not_taken_for_a_row(lake):
    apply(lake, auto_cdc(PARTIAL), put(1, 1, "x", 1), put(1, 5, None, 5), put(2, 1))
    erase(lake, "a IS NULL")
    apply(lake, auto_cdc(PARTIAL), put(1, 3, None, 3))
    assert lake.pyiceberg_rows() == [(1, "x", 5)]


def test_the_condition_may_name_the_table_and_read_another(lake):
    apply(lake, auto_cdc(HISTORY), put(1, 1, SECRET), put(2, 1, "x"))
    lake.sql("CREATE TABLE requests AS SELECT 1 AS who")
    erase(lake, "t.id IN (SELECT who FROM requests) AND __START_AT > 0 -- asked for")
    assert (traces(lake), lake.rows("SELECT id FROM t")) == ([], [(2,)])


@pytest.mark.parametrize("way", ["rollback", "refresh", "empty refresh", "reset"])
def test_events_that_the_target_no_longer_counts_go(lake, way):
    apply(lake, auto_cdc(), put(1, 1, "x"))
    first = lake.table().current_snapshot().snapshot_id
    apply(lake, auto_cdc(), put(2, 1, SECRET))
    if way == "rollback":
        roll_back(lake, first)
    elif way == "reset":
        lake.sql("DELETE FROM t")
        reset(lake, auto_cdc(), "all")
    else:
        lake.sql(f"DELETE FROM s WHERE {IS_SECRET if way == 'refresh' else 'true'}")
        run(lake, auto_cdc(), "--full-refresh")
    erase(lake)
    assert traces(lake) == []


@pytest.mark.parametrize("seed", seeds(1))
def test_an_erasure_that_is_killed_is_finished_by_the_next(lake, seed):
    def files() -> set[str]:
        return {os.path.join(folder, name) for folder, _, names in os.walk(lake.home / "warehouse") for name in names}

    chance, kills = Random(seed), 0
    settings = auto_cdc(properties={"write.delete.mode": chance.choice(["merge-on-read", "copy-on-write"])})
    apply(lake, settings, put(0, 5, "new"), delete(1, 5))
    for turn in range(3):
        apply(lake, settings, put(10 + turn, 1, f"{SECRET}{turn}"), put(10 + turn, 2, "gone"), put(20 + turn, 1, "y"))
        before, enough = files(), turn * 7 + chance.randrange(1, 8)
        with lake.started("erase", "t", "--where", "a = 'gone'") as erasure:
            while erasure.poll() is None and len(files() ^ before) < enough:
                time.sleep(0.0005)
        assert erasure.returncode in (0, -signal.SIGKILL)
        kills += erasure.returncode != 0
        if chance.random() < 0.5:
            apply(lake, settings, put(0, 4, "late"), put(1, 4, "late"))
        age_files(*files(), days=2)
        erase(lake, "a = 'gone'")
        assert traces(lake) == []
    lake.sql(insert(put(0, 3, "late"), put(1, 3, "late")))
    run(lake, settings)
    assert kills
    assert lake.rows("SELECT id, a FROM t") == [(0, "new"), (20, "y"), (21, "y"), (22, "y")]


def test_kept_rows_go_once_postgresql_has_deleted_them(lake, db):
    lake.sql(*postgres_source.TARGETS)
    workload = postgres_source.write_workload(lake, db.sums())
    db.sql(f"UPDATE accounts SET doc = '{SECRET}' WHERE id = 2")
    postgres_source.run(lake, workload)
    assert any("__source_" in name for name in traces(lake))
    assert "Delete them there" in obstacles(lake, "id = 2", table="sums")
    db.sql("DELETE FROM accounts WHERE id = 2")
    postgres_source.run(lake, workload)
    erase(lake, "id = 2", table="sums")
    assert traces(lake) == []
    db.sql("UPDATE accounts SET n = n + 1")
    postgres_source.run(lake, workload)
    assert lake.rows("SELECT * FROM sums") == db.expected_sums()


def test_kept_rows_that_a_reset_has_left_stop_an_erasure(lake, db):
    lake.sql(*postgres_source.TARGETS)
    workload = postgres_source.write_workload(lake, db.sums())
    db.sql(f"UPDATE accounts SET doc = '{SECRET}' WHERE id = 2")
    postgres_source.run(lake, workload)
    db.sql("DELETE FROM accounts WHERE id = 2")
    lake.sql("DELETE FROM sums")
    lake.call("reset", workload, "--to", "all")
    assert "no task's progress names" in obstacles(lake, "id = 2", table="sums")
    postgres_source.run(lake, workload)
    erase(lake, "id = 2", table="sums")
    assert traces(lake) == []
