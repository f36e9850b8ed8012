"""Late, repeated and contradictory events, and rows that were there before any event."""

import json

import pytest
from support.tasks import failure_of, run

from pipelines.events import (
    DELETES,
    HISTORY,
    PARTIAL,
    PLAIN,
    STORED,
    age_log,
    apply,
    auto_cdc,
    delete,
    log_name,
    put,
    send,
)

TRUNCATING = f"{DELETES} APPLY AS TRUNCATE WHEN op = 'truncate' SEQUENCE BY seq"


def truncate(seq: int) -> tuple:
    return (None, None, None, seq, "truncate")


def rejected(lake) -> list[tuple]:
    rows = (json.loads(row) for (row,) in lake.rows("SELECT row FROM bad"))
    return sorted(((row.get("id"), row.get("seq"), row.get("a")) for row in rows), key=repr)


def test_a_late_update_does_not_bring_back_a_deleted_key(lake):
    apply(lake, auto_cdc(), delete(1, 5), put(2, 5, "new"))
    report = apply(lake, auto_cdc(), put(1, 4, "late"), put(2, 4, "late"), put(2, 5, "new"))
    assert report["rows"] == {"read": 3, "inserted": 0, "updated": 0, "deleted": 0, "rejected": 0}
    assert lake.pyiceberg_rows() == [(2, "new", None)]


def test_a_late_partial_update_fills_only_what_nothing_newer_has_set(lake):
    apply(lake, auto_cdc(PARTIAL), put(1, 1, "first", 1), put(1, 5, "new"), delete(2, 3), put(2, 5, "new"))
    apply(lake, auto_cdc(PARTIAL), put(1, 2, "late", 2), put(2, 2, "late", 2))
    assert lake.pyiceberg_rows() == [(1, "new", 2), (2, "new", None)]


def test_a_late_event_splits_its_version(lake):
    apply(lake, auto_cdc(HISTORY), put(1, 1, "a"), put(1, 5, "a"), delete(1, 9))
    apply(lake, auto_cdc(HISTORY), put(1, 3, "b"))
    assert lake.pyiceberg_rows() == [(1, "a", None, 1, 3), (1, "a", None, 5, 9), (1, "b", None, 3, 5)]


def test_rivals_fail_the_run(lake):
    send(lake, put(7, 3, "one"), put(7, 3, "other"))
    message = failure_of(lake, auto_cdc())
    assert "two different events" in message and "7" in message and "3" in message


@pytest.mark.parametrize(("clauses", "rival"), [(PLAIN, put(1, 3, "other")), (HISTORY, delete(1, 3))], ids=["1", "2"])
def test_a_rival_of_an_earlier_runs_event_fails_or_is_rejected(lake, clauses, rival):
    apply(lake, auto_cdc(clauses), put(1, 3, "one"), put(1, 4, "later"))
    send(lake, rival, put(2, 1, "good"))
    assert "two different events" in failure_of(lake, auto_cdc(clauses))
    run(lake, auto_cdc(clauses, rejects="bad", on_error="reject"))
    assert rejected(lake) == [(1, 3, rival[1])]
    assert lake.rows("SELECT a FROM t") == [("good",), ("later",), *[("one",)] * (clauses == HISTORY)]


def test_of_rivals_in_one_run_one_is_rejected_and_one_applied(lake):
    apply(lake, auto_cdc(rejects="bad", on_error="reject"), put(1, 3, "x"), put(1, 3, "y"), put(1, 3, "z"))
    [(_, applied, _)] = lake.pyiceberg_rows()
    assert sorted([applied, *(a for _, _, a in rejected(lake))]) == ["x", "y", "z"]


def test_deletes_that_differ_in_other_columns_are_no_rivals(lake):
    apply(lake, auto_cdc(), put(1, 1), put(2, 1), (1, "x", 1, 2, "delete"), (1, "y", 2, 2, "delete"))
    assert lake.pyiceberg_rows() == [(2, None, None)]


@pytest.mark.parametrize(("event", "where"), [(put(None, 2, "x"), "key"), (delete(1, None), "sequence")])
def test_a_null_fails_or_is_rejected(lake, event, where):
    send(lake, put(1, 1, "good"), event)
    assert f"NULL in its {where}" in failure_of(lake, auto_cdc(rejects="bad"))
    run(lake, auto_cdc(rejects="bad", on_error="reject"))
    assert rejected(lake) == [(event[0], event[3], event[1])]
    assert lake.pyiceberg_rows() == [(1, "good", None)]


def test_a_null_in_one_term_of_the_sequence_fails(lake):
    send(lake, put(1, 1, "x"))
    assert "NULL in its sequence" in failure_of(lake, auto_cdc("SEQUENCE BY seq, b"))


def test_an_event_older_than_what_is_kept_fails_or_is_rejected(lake):
    keeping = auto_cdc(keep_events="1ms")
    apply(lake, keeping, delete(1, 5))
    apply(lake, keeping, put(2, 9, "new"))
    send(lake, put(1, 4, "late"), put(3, 10, "in time"))
    assert "too late" in failure_of(lake, keeping)
    report = run(lake, auto_cdc(keep_events="1ms", rejects="bad"))
    assert (report["rows"]["rejected"], rejected(lake)) == (1, [(1, 4, "late")])
    assert lake.pyiceberg_rows() == [(2, "new", None), (3, "in time", None)]


def test_by_default_an_old_time_is_too_late(lake):
    settings = auto_cdc("SEQUENCE BY timestamp_seconds(seq) COLUMNS id, a")
    apply(lake, settings, put(1, 5, "x"))
    age_log(lake)
    apply(lake, settings, put(2, 9, "y"))
    send(lake, put(3, 4, "late"))
    assert "too late" in failure_of(lake, settings)


def test_by_default_a_counter_is_never_too_late_and_only_superseded_events_go(lake):
    apply(lake, auto_cdc(), put(1, 1, "old"), put(1, 5, "new"), put(2, 1), delete(2, 5))
    age_log(lake)
    apply(lake, auto_cdc(), put(3, 9))
    assert lake.rows(f"SELECT c1, __sequence FROM {log_name(lake)}") == [(1, 5), (2, 5), (3, 9)]
    apply(lake, auto_cdc(), put(1, 2, "late"), put(2, 2, "late"), put(4, 1))
    assert lake.pyiceberg_rows() == [(1, "new", None), (3, None, None), (4, None, None)]


def test_a_time_far_ahead_makes_no_other_event_too_late(lake):
    keeping = auto_cdc("SEQUENCE BY timestamp_seconds(seq) COLUMNS id, a", keep_events="1ms")
    for event in (put(1, 10**11, "ahead"), put(2, 100, "x"), put(3, 200, "y")):
        apply(lake, keeping, event)
    assert lake.pyiceberg_rows() == [(1, "ahead"), (2, "x"), (3, "y")]


def test_a_late_truncation_removes_only_what_came_before_it(lake):
    settings = auto_cdc(f"IGNORE NULL UPDATES {TRUNCATING} COLUMNS id, a, b")
    apply(lake, settings, put(1, 1, "old", 1), put(1, 6, "new"), put(2, 2, "old"), put(3, 5, "tied"))
    apply(lake, settings, truncate(5))
    apply(lake, settings, put(4, 4, "late"), truncate(3))
    assert lake.pyiceberg_rows() == [(1, "new", None), (3, "tied", None)]


def test_a_first_copy_is_changed_only_by_newer_events(lake):
    lake.sql("CREATE TABLE t AS SELECT id, 'copy' AS a, 0 AS b, 5L AS seq FROM range(1, 5)")
    apply(lake, auto_cdc(STORED), put(1, 4, "old"), put(2, 6, "new"), delete(3, 4), delete(4, 6))
    assert lake.pyiceberg_rows() == [(1, "copy", 0, 5), (2, "new", None, 6), (3, "copy", 0, 5)]


def test_a_truncation_spares_the_newer_rows_of_a_first_copy(lake):
    lake.sql("CREATE TABLE t AS SELECT id, 'copy' AS a, id * 2 AS seq FROM range(1, 4)")
    apply(lake, auto_cdc(f"{TRUNCATING} COLUMNS id, a, seq"), truncate(3), put(3, 5, "older"))
    assert lake.pyiceberg_rows() == [(2, "copy", 4), (3, "copy", 6)]


def test_a_loaded_history_is_kept_and_split(lake):
    lake.sql(
        "CREATE TABLE t (id BIGINT, a STRING, b INT, __START_AT BIGINT, __END_AT BIGINT)",
        "INSERT INTO t VALUES (1, 'a', 0, 10, 20), (1, 'b', 0, 30, NULL), (2, 'a', 0, 10, NULL)",
    )
    apply(lake, auto_cdc(HISTORY), put(1, 15, "x", 0), delete(1, 40), put(2, 5, "y", 0))
    assert lake.rows("SELECT id, __START_AT, __END_AT, a FROM t") == [
        (1, 10, 15, "a"),
        (1, 15, 20, "x"),
        (1, 30, 40, "b"),
        (2, 5, 10, "y"),
        (2, 10, None, "a"),
    ]
