"""Scripts, their parameters and their errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import serac
from serac import Changes

from .steps import fails, rows

VALUES = {
    "yes": True,
    "long": -(2**63),
    "double": 0.1,
    "decimal": Decimal("12345678901234567890.10"),
    "text": "O'Neil; -- `Åsa` \0\\n",
    "empty": "",
    "bytes": b"\0\xff",
    "day": date(2026, 1, 31),
    "clock": time(23, 59, 0, 123456),
    "wall": datetime(2026, 1, 31, 12, 0, 0, 1),
    "moment": datetime(2026, 1, 31, 12, tzinfo=timezone(timedelta(hours=2))),
    "id": UUID(int=7),
    "list": [1, None, 3],
    "struct": {"a": 1, "b": ["x"]},
    "nothing": None,
    "huge": 10**30,
}


def test_a_write_has_happened_though_its_result_is_never_read(db):
    result = db.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2); SELECT 7; DELETE FROM t WHERE id = 1")
    assert rows(db, "TABLE t") == [(2,)]
    assert result.changes == [Changes(inserted=2), Changes(deleted=1)]
    assert result.read_all() == pa.table({})


def test_the_rows_are_the_last_statements(db):
    result = db.sql("-- first\nSELECT 1 AS a; CREATE TABLE t AS SELECT 2 AS b; SELECT b FROM t; -- last")
    assert result.changes == [Changes(inserted=1)]
    assert result.to_pylist() == [{"b": 2}]
    assert db.sql("SELECT b FROM t WHERE false").read_all() == pa.table({"b": pa.array([], pa.int32())})
    with fails("invalid-input", "two columns"):
        db.sql("SELECT b, b + 1 AS b FROM t").to_pylist()


def test_a_failure_says_its_kind_and_what_was_committed(db):
    with fails("not-found", "missing") as failure:
        db.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO missing VALUES (1); DROP TABLE t")
    error = pickle.loads(pickle.dumps(failure.value))
    assert (error.kind, error.retryable, error.changes) == ("not-found", False, [Changes(inserted=1)])
    assert rows(db, "TABLE t") == [(1,)]
    for kind, script in [
        ("invalid-input", "SELECT (1"),
        ("invalid-input", "SELECT '\ud800'"),
        ("invalid-input", "SELECT :unset"),
        ("already-exists", "CREATE TABLE t (id INT)"),
        ("bad-value", "SELECT 1 / (id - 1) FROM t"),
        ("bad-value", "SELECT 1 / (id - 1) FROM t; SELECT 1"),
    ]:
        with fails(kind):
            db.sql(script)


def test_notices_are_kept_and_logged(db, caplog):
    [notice] = db.sql("SET spark.sql.shuffle.partitions = 2; SELECT 1").notices
    assert "shuffle" in notice
    assert [(record.name, record.message) for record in caplog.records] == [("serac", notice)]


def test_a_parameter_keeps_its_type_and_value(db):
    query = "SELECT " + ", ".join(f":{name} AS `{name}`" for name in VALUES)
    assert db.sql(query, **VALUES).to_pylist() == [VALUES]


def test_values_of_numpy_pandas_and_arrow_are_parameters(local):
    exact = pd.Timestamp("2026-01-31 12:00:00.000000001", tz=UTC)
    values = {"a": np.int64(3), "b": pd.NA, "c": pd.NaT, "d": exact, "e": pa.scalar(1, pa.int32())}
    assert rows(local, "SELECT :a, :b, :c, :d, typeof(:e)", **values) == [(3, None, None, exact, "int")]
    assert rows(local, "SELECT date_add(:day, :n)", day=date(2026, 1, 1), n=1) == [(date(2026, 1, 2),)]


def test_parameters_stand_for_names_limits_and_nulls_of_any_type(db):
    script = """CREATE TABLE IDENTIFIER(:table) (id BIGINT, day DATE, tags ARRAY<INT>);
        INSERT INTO IDENTIFIER(:table) VALUES (:id, :none, :none), (8, :day, :tags), (9, NULL, NULL);
        SELECT * FROM IDENTIFIER(:table) WHERE array_contains(:ids, id) ORDER BY id LIMIT :n"""
    found = rows(db, script, table="`a b`", id=7, none=None, day=date(2026, 1, 1), tags=[1], ids=[7, 8, 9], n=2)
    assert found == [(7, None, None), (8, date(2026, 1, 1), [1])]


@pytest.mark.parametrize(
    "value",
    [
        object(),
        time(1, tzinfo=UTC),
        [pd.Timestamp("2026-01-01 00:00:00.000000001")],
        [1, "a"],
        10**100,
        pl.LazyFrame({"a": [1]}),
        pd.Series([1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_parameter_that_sql_cannot_hold_is_refused(local, value):
    with fails("invalid-input", "`p`"):
        local.sql("SELECT :p", p=value)


def test_a_query_names_frames_of_any_library(db):
    db.sql("CREATE TABLE stored AS SELECT 1 AS id, 'stored' AS v")
    frames = {
        "a": pd.DataFrame({"id": [1], "v": ["pandas"]}),
        "b": pl.DataFrame({"id": [1], "v": ["polars"]}),
        "c": duckdb.sql("SELECT 1 AS id, 'duckdb' AS v"),
        "Åsa": pa.record_batch({"id": [1], "v": ["arrow"]}),
        "e": db.sql("SELECT 1 AS id, 'serac' AS v"),
    }
    joins = " ".join(f"JOIN `{name}` USING (id)" for name in frames)
    query = f"SELECT count(*) FROM a; SELECT stored.v || a.v || b.v || c.v || `Åsa`.v || e.v FROM stored {joins}"
    assert rows(db, query + " WHERE id = :id", id=1, **frames) == [("storedpandaspolarsduckdbarrowserac",)]
    with fails("not-found"):
        db.sql("TABLE a")
    with fails("invalid-input", "cannot name"):
        db.sql("SELECT 1", **{"a=b": frames["a"]})


def test_a_keyed_script_lands_once(db):
    db.sql("CREATE TABLE t (id BIGINT)")

    def insert(ids, step):
        script = "INSERT INTO t SELECT id + :step FROM new"
        return db.sql(script, new=pa.table({"id": ids}), step=step, idempotency_key="-k").changes

    assert insert([1], 10) == [Changes(inserted=1)]
    assert insert([1], 10) == [Changes(inserted=1, repeated=True)]
    for other in [([2], 10), ([1], 20)]:
        with fails("conflict"):
            insert(*other)
    assert rows(db, "TABLE t") == [(11,)]
    for key in ["", "é", "a\0"]:
        with fails("invalid-input", "key"):
            db.sql("SELECT 1", idempotency_key=key)


def test_threads_share_a_connection(db):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: rows(db, "SELECT :n", n=n), range(6))) == [[(n,)] for n in range(6)]


def test_a_role_limits_the_client(tenant):
    def with_role(role):
        return serac.connect(server=tenant.server.url, token=tenant.with_role(role).token)

    frame = pa.table({"id": [1]})
    assert with_role("push").append("t", frame) == Changes(inserted=1)
    assert rows(with_role("read"), "SELECT id FROM t JOIN f USING (id)", f=frame) == [(1,)]
    for role in ["read", "push"]:
        with fails("forbidden"):
            with_role(role).merge("t", frame, on="id")
    with fails("forbidden"):
        with_role("read").append("t", frame)
    with fails("unauthorized"):
        serac.connect(server=tenant.server.url, token="wrong").sql("SELECT 1")
