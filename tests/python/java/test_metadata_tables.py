"""The tables `partitions`, `refs` and `manifests`, and `fast_forward`, give what Spark's do."""

import pytest

from .steps import assert_both_read, call

COLUMNS = "id INT, s STRING, at TIMESTAMP, ntz TIMESTAMP_NTZ, d DATE, amount DECIMAL(9, 2), x DOUBLE, b BINARY"
ROWS = [
    "1, 'north', TIMESTAMP '2026-01-31 05:06:07.12', TIMESTAMP_NTZ '2026-01-31 05:00:00', DATE '2026-01-31', "
    "1.50, 1E10, X'4243'",
    "2, 'south', TIMESTAMP '1969-12-31 23:00:00', TIMESTAMP_NTZ '1999-01-01 00:00:00.5', DATE '1969-01-01', "
    "-3, 0.25, X'41'",
    "3, NULL, NULL, NULL, NULL, NULL, NULL, NULL",
]
# Spark 3.5 shows each TIMESTAMP_NTZ in `partitions` as 1970, so no layout has one as it is.
LAYOUTS = [
    "",
    "PARTITIONED BY (s, at, d, amount, x, b)",
    "PARTITIONED BY (bucket(2, id), truncate(2, s), hours(at), months(ntz), years(d))",
    "PARTITIONED BY (days(at))",
]


def assert_same(lake, spark, table: str) -> None:
    """In names and values. Each value is compared as its text."""
    source = f"default.t.{table}"
    names = spark.session.sql(f"SELECT * FROM {source}").columns
    assert list(lake.sql(queries=[f"SELECT * FROM {source}"]).results[0][0]) == names
    texts = ", ".join(f"CAST(`{name}` AS STRING) AS `{name}`" for name in names)
    query = f"SELECT {texts} FROM {source}"
    assert lake.rows(query) == spark.rows(query)


@pytest.mark.parametrize("layout", LAYOUTS, ids=["flat", "identity", "transforms", "days"])
def test_partitions_and_manifests(lake, spark, layout):
    spark.sql(
        f"CREATE TABLE t ({COLUMNS}) USING iceberg {layout} TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        f"INSERT INTO t VALUES ({ROWS[0]}), ({ROWS[0].replace('1,', '4,', 1)}), ({ROWS[1]})",
    )
    lake.sql(f"INSERT INTO t VALUES ({ROWS[2]})", f"INSERT INTO t VALUES ({ROWS[1]})", "DELETE FROM t WHERE id = 4")
    assert_same(lake, spark, "partitions")
    assert_same(lake, spark, "manifests")


def test_partitions_of_several_specs(lake, spark):
    spark.sql(
        "CREATE TABLE t (id INT, s STRING) USING iceberg",
        "INSERT INTO t VALUES (1, 'a')",
        "ALTER TABLE t ADD PARTITION FIELD s",
        "INSERT INTO t VALUES (2, 'a'), (3, NULL)",
        "ALTER TABLE t ADD PARTITION FIELD bucket(2, id)",
        "INSERT INTO t VALUES (4, 'a')",
    )
    assert_same(lake, spark, "partitions")


def test_refs(lake, spark):
    spark.sql(
        "CREATE TABLE t USING iceberg AS SELECT 1 AS id",
        "ALTER TABLE t CREATE TAG first RETAIN 3 DAYS",
        "ALTER TABLE t CREATE BRANCH work RETAIN 9 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS 4 DAYS",
    )
    assert_same(lake, spark, "refs")


def test_fast_forward(lake, spark):
    spark.sql(
        "CREATE TABLE t USING iceberg AS SELECT 1 AS id",
        "ALTER TABLE t CREATE BRANCH by_spark",
        "ALTER TABLE t CREATE BRANCH work",
        "INSERT INTO default.t.branch_work VALUES (2)",
    )
    [expected] = spark.records(call("fast_forward", "t", "branch => 'by_spark'", "to => 'work'"))
    forward = call("fast_forward", "t", "branch => 'main'", "to => 'work'")
    assert lake.sql(queries=[forward]).results == [[expected | {"branch_updated": "main"}]]
    assert_both_read(lake, spark, "SELECT * FROM t", [(1,), (2,)])


def test_fast_forward_loses_no_commit_that_comes_first(lake, spark, before_commit):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "ALTER TABLE t CREATE BRANCH work")
    lake.sql("INSERT INTO default.t.branch_work VALUES (2)")
    before_commit(lambda: spark.sql("INSERT INTO t VALUES (3)"))
    assert "not an ancestor" in lake.error_of(call("fast_forward", "t", "branch => 'main'", "to => 'work'"))
    assert_both_read(lake, spark, "SELECT * FROM t", [(1,), (3,)])
