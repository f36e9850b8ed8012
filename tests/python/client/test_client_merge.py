"""The rules of `merge`."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from serac import Changes

from .steps import fails, rows

NAN = float("nan")


def test_columns_that_the_data_lacks_keep_their_values_or_get_defaults(db):
    db.sql("""CREATE TABLE t (a INT, b STRING, v BIGINT, kept STRING DEFAULT 'new');
        INSERT INTO t VALUES (1, 'x', 0, 'old'), (1, 'y', 0, 'old')""")
    data = pa.table({"V": [5, 6], "B": ["x", "x"], "a": [1, 2]})
    assert db.merge("t", data, on=["A", "b"]) == Changes(inserted=1, updated=1)
    assert db.merge("t", pa.table({"a": [2, 3]}), on="a") == Changes(inserted=1)
    expected = [(1, "x", 5, "old"), (1, "y", 0, "old"), (2, "x", 6, "new"), (3, None, None, "new")]
    assert rows(db, "SELECT * FROM t ORDER BY a, b") == expected


def test_merges_that_race_to_create_a_table_leave_each_key_once(local):
    with ThreadPoolExecutor(4) as pool:
        changes = list(pool.map(lambda n: local.merge("t", pa.table({"id": [0, n]}), on="id"), range(1, 5)))
    assert sum(each.inserted for each in changes) == 5
    assert rows(local, "SELECT id FROM t ORDER BY id") == [(n,) for n in range(5)]


def test_a_column_that_the_table_lacks_is_refused(db):
    db.sql("CREATE TABLE t (id BIGINT, s STRUCT<a: INT>)")
    for columns in [{"extra": [1]}, {"extra": [None]}, {"s": [{"a": 1, "extra": 2}]}]:
        with fails("not-found", "extra"):
            db.merge("t", pa.table({"id": [1]} | columns), on="id")
    assert rows(db, "TABLE t") == []


@pytest.mark.parametrize(
    ("columns", "on", "kind", "message"),
    [
        ({"id": [1, 2, 2]}, "id", "repeated-key", "2 rows .* `id` = 2"),
        ({"a": [1, 1, 1], "count_all": ["x", "y", "x"]}, ["a", "count_all"], "repeated-key", "`count_all` = 'x'"),
        ({"id": [0.0, -0.0]}, "id", "repeated-key", "2 rows"),
        ({"id": [1, None]}, "id", "bad-value", "`id` is NULL in 1"),
        ({"id": [[1]]}, "id", "unsupported", "`id`"),
        ({"id": [1]}, "key", "invalid-input", "no column `key`"),
        ({"id": [1]}, [], "invalid-input", "at least one"),
    ],
)
def test_bad_keys_are_refused_before_a_table_is_made(local, columns, on, kind, message):
    with fails(kind, message):
        local.merge("t", pa.table(columns), on=on)
    assert rows(local, "SHOW TABLES") == []


def test_a_number_is_no_key_for_text(local):
    local.sql("CREATE TABLE t AS SELECT '007' AS id, 1 AS v")
    with fails("invalid-input", "text in the table"):
        local.merge("t", pa.table({"id": [7], "v": [2]}), on="id")


def test_frames_and_columns_without_values_fit_any_type(local):
    local.sql("CREATE TABLE t (id BIGINT NOT NULL, n INT, day DATE); INSERT INTO t VALUES (1, 1, DATE '2026-01-01')")
    assert local.merge("t", pd.DataFrame(columns=["id", "n", "day"]), on="id") == Changes()
    assert local.merge("t", pd.DataFrame({"id": [1], "n": [None], "day": [NAN]}), on="id") == Changes(updated=1)
    assert rows(local, "TABLE t") == [(1, None, None)]


@pytest.mark.parametrize(
    ("kind", "fits", "stored", "would_change"),
    [
        ("BIGINT", 2.0, 2, 1.5),
        ("INT", 2**31 - 1, 2**31 - 1, 2**31),
        ("INT", Decimal("2.0"), 2, Decimal("2.5")),
        ("DOUBLE", 2**53, 2.0**53, 2**53 + 1),
        ("DOUBLE", Decimal("0.1"), 0.1, Decimal("0.12345678901234567891")),
        ("DOUBLE", Decimal("0.100000000000000000"), 0.1, Decimal("0.100000000000000001")),
        ("FLOAT", 0.1, pytest.approx(0.1), 0.123456789),
        ("FLOAT", NAN, pytest.approx(NAN, nan_ok=True), 1e300),
        ("DECIMAL(4, 2)", 0.29, Decimal("0.29"), 0.125),
        ("DECIMAL(4, 2)", 12, Decimal(12), 123),
        ("DECIMAL(4, 2)", Decimal("0.100"), Decimal("0.1"), Decimal("0.101")),
        ("DECIMAL(38, 18)", 0.1, Decimal("0.1"), NAN),
        ("DECIMAL(38, 18)", 1e-18, Decimal("1e-18"), 1e-60),
        ("DATE", datetime(2026, 1, 1, tzinfo=UTC), date(2026, 1, 1), datetime(2026, 1, 1, 12)),
        ("ARRAY<INT>", [1.0, None], [1, None], [1.5]),
        ("STRUCT<a: INT>", {"A": 1.0}, {"a": 1}, {"a": 1.5}),
    ],
)
def test_a_value_is_stored_as_it_is_or_refused(local, kind, fits, stored, would_change):
    local.sql(f"CREATE TABLE t (id INT, v {kind})")
    local.merge("t", pa.table({"id": [1, 2], "v": [fits, None]}), on="id")
    with fails("bad-value", "`v`"):
        local.merge("t", pa.table({"id": [1], "v": [would_change]}), on="id")
    assert rows(local, "SELECT v FROM t ORDER BY id") == [(stored,), (None,)]


def test_a_maps_values_are_not_rounded(local):
    local.sql("CREATE TABLE t (id INT, m MAP<STRING, INT>)")
    maps = pa.array([[("a", 1.0)], [("a", 1.5)]], pa.map_(pa.string(), pa.float64()))
    data = pa.table({"id": [1, 2], "m": maps})
    with fails("bad-value", r"1\.5"):
        local.merge("t", data, on="id")
    local.merge("t", data.slice(0, 1), on="id")
    assert rows(local, "TABLE t") == [(1, [("a", 1)])]
