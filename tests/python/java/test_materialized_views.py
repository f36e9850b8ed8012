"""Spark reads and maintains a materialized view, and writes its source."""

from views.steps import ADD, REFRESH, SOURCE, STRICT, SUMS, assert_follows, assert_needs_full, create, refresh

from .steps import call, compact, expire


def test_spark_reads_exactly_the_querys_columns(lake, spark, version):
    lake.sql(*SOURCE, create(SUMS, clauses=f"TBLPROPERTIES ('format-version' = '{version}')"), ADD, REFRESH)
    assert spark.rows("SELECT * FROM v") == [("a", 30, 15.0), ("b", 80, 40.0), (None, 40, 40.0)]
    assert list(spark.records("SELECT * FROM default.v.files")[0]["readable_metrics"]) == ["g", "mean", "total"]


def test_a_view_goes_on_after_sparks_upkeep_and_notices_its_write(lake, spark):
    lake.sql(*SOURCE, create(SUMS), ADD, REFRESH)
    spark.sql(call("rewrite_manifests", "v"), compact("v"))
    assert refresh(lake, SUMS).strategy == "none"
    spark.sql("UPDATE t SET n = n + 1 WHERE id = 1")
    assert refresh(lake, SUMS).strategy == "incremental"
    spark.sql(compact("v"))
    spark.sql(expire("v"))
    assert_follows(lake, SUMS, "DELETE FROM t WHERE id = 3")
    spark.sql("UPDATE v SET total = 0 WHERE g = 'a'")
    assert_needs_full(lake, STRICT, SUMS, "another writer")
