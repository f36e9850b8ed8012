"""The types of events' columns, and changes to them."""

import pytest
from support.tasks import column_names, failure_of, run

from pipelines.events import HISTORY, PARTIAL, PLAIN, apply, auto_cdc, delete, insert, put, send

KINDS = pytest.mark.parametrize("clauses", [PARTIAL, HISTORY], ids=["partial", "history"])


def current(clauses: str, columns: str) -> str:
    return f"SELECT {columns} FROM t" + " WHERE __END_AT IS NULL" * (clauses == HISTORY)


@KINDS
def test_a_new_column_is_added_and_older_events_still_repeat(lake, clauses):
    settings = auto_cdc(clauses, new_columns="add")
    apply(lake, settings, put(1, 5, "x"), put(2, 1, "y"))
    events = [(*put(1, 5, "x"), None), (*put(1, 3, "late"), "filled"), (*put(2, 2, "y"), "new")]
    lake.sql("ALTER TABLE s ADD COLUMN c STRING", insert(*events))
    run(lake, settings)
    filled = "filled" if clauses == PARTIAL else None
    assert lake.rows(current(clauses, "id, a, c")) == [(1, "x", filled), (2, "y", "new")]


@KINDS
def test_events_are_remembered_when_columns_are_renamed_and_widened(lake, clauses):
    apply(lake, auto_cdc(clauses), put(1, 5, "x", 1), delete(2, 5))
    changes = ("RENAME COLUMN id TO k", "RENAME COLUMN a TO z", "ALTER COLUMN b TYPE BIGINT")
    lake.sql(*(f"ALTER TABLE {table} {change}" for table in "st" for change in changes))
    apply(lake, auto_cdc(clauses, key="k"), put(1, 5, "x", 1), put(1, 4, "late", 2), put(2, 4), put(3, 1, "y", 2**40))
    assert lake.rows(current(clauses, "k, z, b")) == [(1, "x", 1), (3, "y", 2**40)]


@pytest.mark.parametrize("columns", ["id, a", "id, a, seq", "id, a STORED AS SCD TYPE 2"])
def test_the_key_and_the_sequence_are_widened(lake, columns):
    settings = auto_cdc(f"SEQUENCE BY seq COLUMNS {columns}")
    lake.sql("CREATE TABLE s (id INT, a STRING, seq INT)", insert((1, "new", 5)))
    run(lake, settings)
    widened = [("s", "id"), ("s", "seq"), *(("t", name) for name in column_names(lake) if name != "a")]
    lake.sql(*(f"ALTER TABLE {table} ALTER COLUMN {name} TYPE BIGINT" for table, name in widened))
    lake.sql(insert((1, "late", 4), (2**40, "large", 2**40)))
    run(lake, settings)
    assert lake.rows("SELECT a FROM t") == [("large",), *[("late",)] * ("SCD" in columns), ("new",)]


def test_a_column_that_is_dropped_and_added_again_forgets_its_values(lake):
    apply(lake, auto_cdc(PARTIAL), put(1, 5, "old", 1))
    lake.sql("ALTER TABLE t DROP COLUMN a", "ALTER TABLE t ADD COLUMN a STRING")
    apply(lake, auto_cdc(PARTIAL), put(1, 4, None, 2))
    assert lake.rows("SELECT id, a, b FROM t") == [(1, None, 1)]


@pytest.mark.parametrize("clauses", [PLAIN, PARTIAL, HISTORY], ids=["plain", "partial", "history"])
def test_nested_values(lake, clauses):
    def event(seq: int, text: str, more: str = "") -> str:
        place = f"named_struct('city', '{text}', 'at', array(1.5D, double('NaN')){more})"
        return f"INSERT INTO s VALUES (1, {place}, array(map('{text}', 1, 'k', NULL)), X'00ff', {seq}, 'put')"

    settings = auto_cdc(clauses, new_columns="add")
    columns = "place STRUCT<city: STRING, at: ARRAY<DOUBLE>>, tags ARRAY<MAP<STRING, INT>>, raw BINARY"
    lake.sql(f"CREATE TABLE s (id BIGINT, {columns}, seq BIGINT, op STRING)", event(5, "new"))
    run(lake, settings)
    lake.sql("ALTER TABLE s ADD COLUMN place.zip INT", event(5, "new", ", 'zip', NULL"), event(4, "late", ", 'zip', 7"))
    run(lake, settings)
    expected = [("late", 7, 1, None, "00FF")] * (clauses == HISTORY) + [("new", None, None, 1, "00FF")]
    assert lake.rows("SELECT place.city, place.zip, tags[0]['late'], tags[0]['new'], hex(raw) FROM t") == expected


@pytest.mark.parametrize("scd_type", [1, 2])
def test_a_target_of_keys_alone(lake, scd_type):
    settings = auto_cdc(f"APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY seq COLUMNS id STORED AS SCD TYPE {scd_type}")
    apply(lake, settings, put(1, 2), put(1, 3), delete(2, 5))
    apply(lake, settings, put(2, 4), put(1, 4))
    assert lake.pyiceberg_rows() == {1: [(1,)], 2: [(1, 2, None), (2, 4, 5)]}[scd_type]


@pytest.mark.parametrize("scd_type", [1, 2])
def test_names_that_need_quotes_or_are_like_the_logs(lake, scd_type):
    settings = auto_cdc(f"SEQUENCE BY `Se q` STORED AS SCD TYPE {scd_type}", key="`a.KEY`")
    columns = "`a.key` INT, `se q` INT, c1 STRING, `select` STRING, `x``y` STRING, __deleted STRING"
    lake.sql(f"CREATE TABLE s ({columns})", insert((1, 5, "a", "b", "c", "d")))
    run(lake, settings)
    lake.sql(insert((1, 4, "e", "f", "g", "h")))
    run(lake, settings)
    assert lake.rows("SELECT * FROM t")[-1][:6] == (1, 5, "a", "b", "c", "d")


def test_a_delete_needs_no_value_for_a_required_column(lake):
    lake.sql("CREATE TABLE t (id BIGINT NOT NULL, a STRING NOT NULL, b INT)")
    apply(lake, auto_cdc(PARTIAL), put(1, 1, "x"), put(2, 1, "y"))
    apply(lake, auto_cdc(PARTIAL), delete(1, 2), put(2, 2, None, 7))
    assert lake.pyiceberg_rows() == [(2, "y", 7)]


@pytest.mark.parametrize("clauses", [PLAIN, HISTORY], ids=["plain", "history"])
def test_an_event_that_breaks_a_constraint_is_named_or_rejected_and_not_remembered(lake, clauses):
    period = ", __START_AT BIGINT, __END_AT BIGINT" * (clauses == HISTORY)
    lake.sql(f"CREATE TABLE t (id BIGINT, a STRING NOT NULL, b INT{period})")
    send(lake, put(1, 1, "good"), put(77, 2, "good"), put(77, 5))
    message = failure_of(lake, auto_cdc(clauses))
    assert "77" in message and "`a`" in message
    settings = auto_cdc(clauses, rejects="bad", on_error="reject")
    assert run(lake, settings)["rows"]["rejected"] == 1
    apply(lake, settings, put(77, 4, "later"))
    assert lake.rows(current(clauses, "id, a")) == [(1, "good"), (77, "later")]


def test_an_event_repeats_after_the_target_has_taken_more_of_its_columns(lake):
    apply(lake, auto_cdc("SEQUENCE BY seq COLUMNS id, a"), put(1, 1, "x", 7))
    apply(lake, auto_cdc("SEQUENCE BY seq COLUMNS id, a, b", new_columns="add"), put(1, 1, "x", 7), put(2, 1, "y", 8))
    assert lake.rows("SELECT id, a FROM t") == [(1, "x"), (2, "y")]


def test_two_tasks_with_different_columns_make_one_history(lake):
    lake.sql("CREATE TABLE t (id BIGINT, a STRING, b INT, __START_AT BIGINT, __END_AT BIGINT)")
    send(lake, put(1, 1, "x"), put(1, 2, None, 7))
    tasks = [
        auto_cdc(
            f"IGNORE NULL UPDATES SEQUENCE BY seq COLUMNS id, {column} STORED AS SCD TYPE 2",
            f"(SELECT * FROM s WHERE {column} IS NOT NULL)",
            track={"table": "s", "start": "all"},
        )
        for column in "ba"
    ]
    lake.call("run", lake.write_workload(*tasks))
    assert lake.pyiceberg_rows() == [(1, "x", 7, 2, None), (1, "x", None, 1, 2)]
