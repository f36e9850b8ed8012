"""A task of change events from its first check to the end of its target."""

import pytest
from support.landing import land
from support.tasks import failure_of, reset, roll_back, run, task

from pipelines.events import (
    HISTORY,
    PARTIAL,
    PLAIN,
    SOURCE,
    all_tables,
    apply,
    auto_cdc,
    delete,
    insert,
    log_name,
    put,
    send,
)


def files(lake) -> set:
    return set((lake.home / "warehouse").rglob("*"))


@pytest.mark.parametrize("has_run", [False, True])
def test_checks_leave_nothing_behind(lake, has_run):
    settings = auto_cdc(HISTORY, rejects="bad")
    if has_run:
        apply(lake, settings, put(1, 5, "new"))
    send(lake, put(1, 3, "x"), put(2, 1, "y"))
    before = all_tables(lake), files(lake)
    lake.call("validate", lake.write_workload(settings))
    assert run(lake, settings, "--dry-run")["rows"]["inserted"] == 2
    assert (all_tables(lake), files(lake)) == before


def test_a_failed_run_leaves_no_events_behind(lake):
    apply(lake, auto_cdc(), put(1, 1))
    send(lake, put(2, 1, "x"), put(2, 1, "y"))
    before = files(lake)
    assert "two different events" in failure_of(lake, auto_cdc())
    assert files(lake) == before


def test_a_rollback_forgets_the_events_that_it_undoes(lake):
    apply(lake, auto_cdc(), put(1, 1, "first"))
    first = lake.table().current_snapshot().snapshot_id
    apply(lake, auto_cdc(), delete(1, 9))
    roll_back(lake, first)
    reset(lake, auto_cdc(), "now")
    apply(lake, auto_cdc(), put(1, 2, "second"))
    assert lake.pyiceberg_rows() == [(1, "second", None)]


@pytest.mark.parametrize("clauses", [PARTIAL, HISTORY], ids=["partial", "history"])
def test_reading_everything_again_changes_nothing(lake, clauses):
    apply(lake, auto_cdc(clauses), put(1, 1, "x"), put(1, 3, None, 1), put(2, 1), delete(2, 2))
    reset(lake, auto_cdc(clauses), "all", "--yes")
    assert run(lake, auto_cdc(clauses))["rows"] == {"read": 4, "inserted": 0, "updated": 0, "deleted": 0, "rejected": 0}


@pytest.mark.parametrize("way", ["refresh", "reset"])
def test_beginning_again_forgets_events(lake, way):
    apply(lake, auto_cdc(), delete(1, 9), put(2, 1))
    lake.sql("DELETE FROM s", insert(put(1, 1, "again")))
    if way == "reset":
        lake.sql("DELETE FROM t")
        reset(lake, auto_cdc(), "all")
    run(lake, auto_cdc(), *["--full-refresh"] * (way == "refresh"))
    apply(lake, auto_cdc(), put(1, 2, "later"))
    assert lake.pyiceberg_rows() == [(1, "later", None)]


def test_a_refresh_that_finds_no_events_forgets_the_old_ones(lake):
    apply(lake, auto_cdc(), delete(1, 9), put(2, 1))
    lake.sql("DELETE FROM s")
    run(lake, auto_cdc(), "--full-refresh")
    apply(lake, auto_cdc(), put(1, 2, "later"))
    assert lake.pyiceberg_rows() == [(1, "later", None)]


@pytest.mark.parametrize(
    ("changed", "rows"),
    [
        (auto_cdc(HISTORY), [(1, "x", 1, 1, 2), (1, "y", None, 2, None)]),
        (auto_cdc(PARTIAL), [(1, "y", 1)]),
        (auto_cdc(key="id, a"), [(1, "x", 1), (1, "y", None)]),
        (auto_cdc("SEQUENCE BY seq, a COLUMNS id, a, b"), [(1, "y", None)]),
    ],
    ids=["type", "nulls", "key", "sequence"],
)
def test_other_rules_need_a_refresh(lake, changed, rows):
    apply(lake, auto_cdc(), put(1, 1, "x", 1))
    send(lake, put(1, 2, "y"))
    assert "--full-refresh" in lake.call("run", lake.write_workload(changed), status=1).stderr
    run(lake, changed, "--full-refresh")
    apply(lake, changed, put(1, 1, "x", 1))
    assert lake.pyiceberg_rows() == rows


def test_without_its_log_a_task_stops_until_it_is_refreshed(lake):
    apply(lake, auto_cdc(), delete(1, 9), put(2, 1))
    lake.sql(f"DROP TABLE {log_name(lake)}", insert(put(1, 1, "late")))
    assert "--full-refresh" in lake.call("run", lake.write_workload(auto_cdc()), status=1).stderr
    run(lake, auto_cdc(), "--full-refresh")
    assert lake.pyiceberg_rows() == [(2, None, None)]


def test_the_log_follows_a_renamed_target_and_is_dropped_with_it(lake):
    apply(lake, auto_cdc(), delete(1, 9))
    lake.sql("CREATE NAMESPACE other", "ALTER TABLE t RENAME TO other.u")
    apply(lake, auto_cdc().replace("INTO t", "INTO other.u"), put(1, 1), put(2, 1))
    assert lake.rows("SELECT id FROM other.u") == [(2,)]
    lake.sql("DROP TABLE other.u")
    assert all_tables(lake) == ["default.s"]


def test_files_as_the_source_in_bounded_runs(lake):
    sql = f"APPLY CHANGES INTO t FROM STREAM source KEYS (id) {HISTORY}"
    settings = task(track={"files": "landing"}, create=True, sql=sql)
    for age, (seq, op) in enumerate([(3, "delete"), (1, "put"), (2, "put")]):
        land(lake, f"{age}.json", {"id": 1, "a": f"v{seq}", "seq": seq, "op": op}, modified=1_600_000_000 + age)
    assert [run(lake, settings, "--max-bytes", "60B")["rows"]["read"] for _ in range(3)] == [1, 1, 1]
    assert lake.rows("SELECT a, __START_AT, __END_AT FROM t") == [("v1", 1, 2), ("v2", 2, 3)]


def test_a_feed_as_the_source(lake):
    changes = "(SELECT * FROM s WHERE _change_type <> 'update_preimage')"
    clauses = "APPLY AS DELETE WHEN _change_type = 'delete' SEQUENCE BY _commit_version STORED AS SCD TYPE 2"
    settings = auto_cdc(clauses, changes, track={"table": "s", "reads": "changes"})
    lake.sql(
        "CREATE TABLE s (id BIGINT NOT NULL, a STRING)", "ALTER TABLE s SET IDENTIFIER FIELDS id", insert((1, "x"))
    )
    run(lake, settings)
    lake.sql("UPDATE s SET a = 'y'", "DELETE FROM s")
    run(lake, settings)
    assert lake.pyiceberg_rows() == [(1, "x", 1, 2), (1, "y", 2, 3)]


@pytest.mark.slow
@pytest.mark.parametrize("clauses", [PARTIAL, HISTORY], ids=["partial", "history"])
def test_more_events_than_memory(lake, clauses):
    lake.sql(SOURCE)
    for half in (1, 0):
        # One key has a tenth of them.
        events = f"SELECT if(id % 10 = 0, 0, id % 20000), repeat(md5(string(id)), 8), id, id * 2 + {half}, 'put'"
        lake.sql(f"INSERT INTO s {events.replace('string(id)', f'string(id + {half})')} FROM range(60000)")
        run(lake, auto_cdc(clauses), "--memory", "32MB")
    end = ", lead(seq) OVER (PARTITION BY id ORDER BY seq)"
    expected = {
        PARTIAL: "SELECT id, max_by(a, seq), max_by(b, seq) FROM s GROUP BY id",
        HISTORY: f"SELECT id, a, b, seq{end} FROM s",
    }[clauses]
    surplus, missing = f"SELECT * FROM t EXCEPT ALL {expected}", f"{expected} EXCEPT ALL SELECT * FROM t"
    assert lake.select(f"SELECT count(*) FROM ({surplus})", f"SELECT count(*) FROM ({missing})") == [[(0,)]] * 2


def test_a_later_task_is_tried_on_the_rows_that_events_would_give(lake):
    send(lake, put(1, 1, "x"), put(1, 2, "y"), put(2, 1))
    copy = task(after=["task0"], create=True, sql="INSERT INTO copy SELECT * FROM t")
    output = lake.call("run", lake.write_workload(auto_cdc(PLAIN), copy), "--dry-run").stdout
    assert output.count("2 inserted") == 2
    assert all_tables(lake) == ["default.s"]
