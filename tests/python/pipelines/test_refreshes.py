"""`--full-refresh` replaces a target's rows and its progress in one commit."""

import random

import pytest
from support.landing import land
from support.seeds import seeds
from support.tasks import COPY, column_names, kill_midway, race, roll_back

from .origins import each_kind, origin_of
from .workloads import (
    CAST,
    CASTING,
    FILE,
    REFRESH,
    REJECTING,
    TABLES,
    TENFOLD,
    TRACK,
    error_of,
    insert,
    rejected,
    run,
    run_all,
    state_of,
    write,
)

pytest_plugins = ["support.postgres_source"]


@pytest.fixture
def copied(lake):
    lake.sql(*TABLES, insert((1, "1"), (2, "2")))
    write(lake, CASTING)
    run(lake)


@each_kind
def test_one_commit_replaces_the_rows_and_the_task_goes_on(lake, request, kind):
    origin = origin_of(kind, request)
    lake.sql(TABLES[1], insert((0, 0), table="t"))
    origin.add((1, "1"))
    write(lake, CASTING | {"track": origin.track})
    run(lake)
    origin.add((2, "2"))
    write(lake, TENFOLD | {"track": origin.track})
    snapshots, before = len(lake.table().snapshots()), state_of(lake)
    assert run(lake, REFRESH, "--dry-run")["rows"]["inserted"] == 2
    assert state_of(lake) == before

    rows = run(lake, REFRESH)["rows"]
    assert (rows["inserted"], rows["deleted"]) == (2, 2)
    assert len(lake.table().snapshots()) == snapshots + 1
    origin.add((3, "3"))
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 10), (2, 20), (3, 30)]


def test_a_merge_sees_an_empty_target_and_all_of_the_source(lake, mode):
    add = "MERGE INTO t USING source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + 1"
    add += " WHEN NOT MATCHED THEN INSERT VALUES (s.id, (SELECT count(*) FROM t))"
    lake.sql(TABLES[0], f"{TABLES[1]} TBLPROPERTIES ('write.merge.mode' = '{mode}')", insert((0, "")))
    write(lake, {"track": TRACK | {"start": "now"}, "sql": add})
    run(lake)
    for rows in [[(1, ""), (2, "")], [(1, "")]]:
        lake.sql(insert(*rows))
        run(lake)
    lake.sql("DELETE FROM source WHERE id = 1")
    run(lake, REFRESH)
    assert lake.pyiceberg_rows() == [(0, 0), (2, 0)]


def test_an_empty_source_empties_the_target(lake, copied):
    lake.sql("DELETE FROM source")
    run(lake, REFRESH)
    assert lake.pyiceberg_rows() == []
    lake.sql(insert((3, "3")))
    run(lake)
    assert lake.pyiceberg_rows() == [(3, 3)]


def test_a_refresh_that_fails_changes_nothing(lake, copied):
    lake.sql(insert((3, "3")))
    write(lake, CASTING | {"sql": CAST.replace("(v AS", "(if(id = 1, 'x', v) AS")})
    assert "id = 1" in error_of(lake, REFRESH)["message"]
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    "statements",
    [
        ["DELETE FROM source WHERE id = 1"],
        ["DROP TABLE source", TABLES[0], insert((2, "2"))],
        ["DELETE FROM source", insert((2, "2")), "CREATE OR REPLACE TABLE t (id BIGINT, n INT)"],
    ],
    ids=["a delete", "another source", "another target"],
)
def test_it_cures_a_task_that_has_stopped(lake, copied, statements):
    lake.sql(*statements)
    report = run(lake, status=None)
    assert report["status"] == "succeeded" or REFRESH in report["error"]["message"]
    run(lake, REFRESH)
    lake.sql(insert((3, "3")))
    run(lake)
    assert lake.pyiceberg_rows() == [(2, 2), (3, 3)]


def test_a_rollback_brings_back_the_rows_with_their_progress(lake, copied):
    before = lake.table().metadata.current_snapshot_id
    lake.sql(insert((3, "3")))
    write(lake, TENFOLD)
    run(lake, REFRESH)
    roll_back(lake, before)
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 30)]


def test_it_takes_files_as_they_now_are(lake):
    file = land(lake, "a.json", {"id": 1, "v": "1"})
    write(lake, CASTING | {"track": {"files": "landing"}, "create": True})
    run(lake)
    land(lake, "a.json", {"id": 1, "v": "222"})
    error_of(lake)
    run(lake, REFRESH)
    assert lake.pyiceberg_rows() == [(1, 222)]
    file.unlink()
    run(lake, REFRESH)
    land(lake, "a.json", {"id": 1, "v": "3"})
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 3)]


@pytest.mark.slow
def test_tasks_that_share_a_slot_are_refreshed_alone_or_after_its_loss(lake, db):
    workload = db.all_tasks(lake)
    run_all(lake, file=workload)
    drop = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()"
    for statement, flags in [("DELETE FROM accounts WHERE id = 2", ["--task=sums"]), (drop, [])]:
        db.sql(statement, "UPDATE accounts SET n = n + 1")
        run_all(lake, REFRESH, *flags, file=workload)
        db.sql("UPDATE accounts SET n = n + 1 WHERE id > 2")
        run_all(lake, file=workload)
        db.check_all(lake)
    assert len(db.slots()) == 1


def test_a_target_that_the_task_made_gets_its_new_definition(lake):
    lake.sql(TABLES[0], insert((1, "1"), (2, "2")))
    write(lake, {"track": TRACK, "sql": COPY, "create": True, "partitioned_by": "id"})
    run(lake)
    before = lake.table().metadata.current_snapshot_id
    sql = "INSERT INTO t SELECT CAST(v AS INT) AS v, id AS k FROM source"
    write(lake, {"track": TRACK, "sql": sql, "create": True, "partitioned_by": "k"})
    run(lake, REFRESH)
    lake.sql(insert((3, "3")))
    run(lake)
    assert column_names(lake) == ["v", "k"] and [field.name for field in lake.table().spec().fields] == ["k"]
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 3)]
    assert lake.rows(f"SELECT * FROM t VERSION AS OF {before}") == [(1, "1"), (2, "2")]


def test_a_partition_column_changes_its_type_only_in_a_new_table(lake):
    lake.sql(TABLES[0], insert((1, "1")))
    keys = {"track": TRACK, "sql": COPY, "create": True, "partitioned_by": "v"}
    write(lake, keys)
    run(lake)
    write(lake, keys | {"sql": CAST.replace("AS n", "AS v")})
    assert "DROP TABLE" in error_of(lake, REFRESH)["message"]
    lake.sql("DROP TABLE t")
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1)]


def test_new_partitioning_keeps_what_was_set_on_the_target(lake):
    lake.sql(TABLES[0], insert((1, "1")))
    write(lake, {"track": TRACK, "sql": COPY, "create": True, "partitioned_by": "v"})
    run(lake)
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('team' = 'sales')")
    write(lake, {"track": TRACK, "sql": COPY, "create": True, "partitioned_by": "id"})
    run(lake, REFRESH)
    assert [field.name for field in lake.table().spec().fields] == ["id"]
    assert lake.table().properties["team"] == "sales"


def test_it_takes_no_bound(lake, copied):
    for flag in ("--max-snapshots=1", "--max-bytes=1MB", "--follow", "--replay"):
        assert "refresh" in lake.call("run", FILE, REFRESH, flag, status=None).stderr
    assert len(lake.table().snapshots()) == 1


def test_refreshes_that_race_leave_each_row_once(lake, copied):
    race(lake, "run", FILE, REFRESH)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize("seed", seeds(1))
def test_killed_refreshes_and_runs_leave_whole_commits_once(lake, seed):
    chance = random.Random(seed)
    lake.sql(*TABLES, insert((0, "0"), (0, "x")))
    write(lake, CASTING | REJECTING)
    run(lake)
    for n in range(1, 8):
        lake.sql(insert((n, str(n)), (n, "x")))
        kill_midway(lake, chance, ("run", FILE, REFRESH), *[("run", FILE)] * chance.randrange(2), files=30)
        rows = lake.pyiceberg_rows()
        assert rows and rows == [(key, key) for key in range(len(rows))]
    run(lake)
    assert lake.pyiceberg_rows() == [(n, n) for n in range(8)]
    assert rejected(lake) == [(n, "x") for n in range(8)]
