"""Values that Spark takes to be equal though their bytes differ must meet, whatever statistics could skip them."""

import pytest

# The key's type, the partitioning, the target's keys, the source's key, and how many of the first keys equal it.
CASES = {
    "the two zeros": ("DOUBLE", "k", ["double('-0.0')", "0d", "1d"], "0d", 2),
    "NaN of either sign": ("DOUBLE", "k", ["-double('NaN')", "double('NaN')", "1d"], "double('NaN')", 2),
    "bigints and the double they round to": ("BIGINT", "bucket(8, k)", [2**53, 2**53 + 1, 1], f"{2**53}d", 2),
    "an int and a whole decimal": ("INT", "bucket(8, k)", [2, 1], "2.0", 1),
    "an int and a fraction": ("INT", "bucket(8, k)", [1, 2], "1.4", 0),
    "decimals of two scales": ("DECIMAL(5,2)", "bucket(8, k)", [-1.28, 3], "-1.2800", 1),
    "a float and the nearest double": ("FLOAT", "k", [0.1, 0.5], "0.1d", 0),
    "a date and midnight": ("DATE", "k", ["'2020-01-02'", "'2020-01-01'"], "TIMESTAMP '2020-01-02 00:00:00'", 1),
    "a date and noon": ("DATE", "k", ["'2020-01-02'", "'2020-01-01'"], "TIMESTAMP '2020-01-02 12:00:00'", 0),
    "strings and a number": ("STRING", "k", ["'1'", "'01'", "' 1'", "'3000000000'"], "1", 3),
    "the lowest int, whose truncation wraps": ("INT", "truncate(10, k)", [-(2**31), 2**31 - 1], -(2**31), 1),
}


@pytest.mark.parametrize("case", CASES)
def test_merges_filters_and_subqueries_find_exactly_the_equal_keys(lake, case):
    kind, partitioning, keys, wanted, equal = CASES[case]
    output = lake.sql(
        f"""CREATE TABLE t (id INT, k {kind}, matched BOOLEAN) PARTITIONED BY ({partitioning})
            TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.k' = 'true')""",
        *(f"INSERT INTO t VALUES ({n}, CAST({key} AS {kind}), false)" for n, key in enumerate(keys)),
        f"MERGE INTO t USING (SELECT {wanted} AS k) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET matched = true",
        queries=[f"SELECT id FROM t WHERE {it}" for it in ("matched", f"k = {wanted}", f"k IN (SELECT {wanted})")],
    )
    assert [sorted(row["id"] for row in rows) for rows in output.results] == [list(range(equal))] * 3


def test_aggregates_take_the_zeros_as_one_value_and_any_nan_as_the_highest(lake):
    lake.sql("CREATE TABLE t (k DOUBLE)", "INSERT INTO t VALUES (double('-0.0')), (0d), (-double('NaN')), (-1d)")
    assert lake.rows("SELECT count(DISTINCT k), min(k), max(k) FROM t") == [(3, -1, "NaN")]
