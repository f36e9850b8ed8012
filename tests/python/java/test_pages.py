"""Spark reads the pages that Serac compresses and describes itself."""

from support import pages

from .steps import assert_both_read


def test_spark_finds_the_rows_of_plain_pages(lake, spark):
    lake.sql(pages.CREATE)
    for condition, rows in pages.ROWS_BY_CONDITION.items():
        assert_both_read(lake, spark, f"SELECT * FROM t WHERE {condition}", rows)
