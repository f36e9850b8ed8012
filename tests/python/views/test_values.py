"""Values, names and settings that a change could get wrong."""

import pytest

from .steps import ADD, REFRESH, SOURCE, STRICT, assert_equals_query, assert_follows, create, refresh

FLOATS = "(1, 0.0D), (2, -0.0D), (3, double('NaN')), (4, double('NaN')), (5, double('inf')), (6, NULL), (7, 1.5D)"
LARGEST = 2**63 - 1
TIED = "SELECT g, id FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY n) = 1"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT x FROM t",
        "SELECT array(x) AS a, named_struct('x', x) AS s FROM t",
        "SELECT x, count(*) AS c FROM t GROUP BY x",
        "SELECT DISTINCT x FROM t",
        "SELECT min(x) AS least, max(x) AS most, sum(x) AS total FROM t",
        "SELECT a.x, b.x AS y FROM t a JOIN t b ON a.x = b.x",
        "SELECT a.x, b.id FROM t a LEFT JOIN t b ON a.x = b.x AND a.id <> b.id",
        "SELECT x, count(*) OVER (PARTITION BY x) AS c FROM t",
    ],
)
def test_zeros_and_nans(lake, query):
    lake.sql("CREATE TABLE t (id INT, x DOUBLE)", f"INSERT INTO t VALUES {FLOATS}", create(query))
    changes = ("DELETE FROM t WHERE id IN (1, 3)", "UPDATE t SET x = -x", "DELETE FROM t WHERE id IN (4, 5)")
    assert_follows(lake, query, *changes)


def test_a_view_partitioned_by_zeros_and_nans(lake):
    query = "SELECT x FROM t"
    lake.sql("CREATE TABLE t (id INT, x DOUBLE)", f"INSERT INTO t VALUES {FLOATS}")
    lake.sql(create(query, clauses="PARTITIONED BY (x)"))
    assert_follows(lake, query, "DELETE FROM t WHERE id IN (2, 3)", "UPDATE t SET x = -x")


@pytest.mark.parametrize(
    "value",
    [
        "map(g || '', n, 'z', id)",
        "array(named_struct('m', map(id, array(g, NULL))))",
        "if(id = 2, NULL, named_struct('a', nullif(n, 10)))",
        "CAST(n AS TINYINT)",
        "array(CAST(n AS SMALLINT))",
        "CAST(n / 7 AS FLOAT)",
        "CAST(n / 7 AS DECIMAL(38, 30))",
        "CAST(g AS BINARY)",
        "CAST(g AS CHAR(3))",
        "repeat(g, 100) || n",
        "timestamp_micros(n)",
        "CAST(timestamp_micros(-n) AS TIMESTAMP_NTZ)",
        "n > 15",
    ],
)
def test_a_row_is_found_again_whatever_its_type(lake, value):
    query = f"SELECT {value} AS x FROM t WHERE g IS NOT NULL"
    lake.sql(*SOURCE, SOURCE[1], create(query))
    assert_follows(lake, query, "UPDATE t SET n = n + 7 WHERE id < 3")


@pytest.mark.parametrize("key", ["CAST(n % 20 AS TINYINT)", "array(g)", "named_struct('g', g)", "CAST(g AS BINARY)"])
def test_a_group_is_found_again_whatever_its_type(lake, key):
    query = f"SELECT {key} AS k, max(CAST(n AS TINYINT)) AS most, min(array(id)) AS least FROM t GROUP BY 1"
    lake.sql(*SOURCE, create(query))
    assert_follows(lake, query, ADD, "DELETE FROM t WHERE id IN (2, 4)")


def test_maps_of_a_source_that_differ_only_in_their_order(lake):
    query = "SELECT m, map_keys(m)[0] AS head FROM t"
    lake.sql("CREATE TABLE t AS SELECT 1 AS id, map('a', 1, 'b', 2) AS m", create(query))
    assert_follows(lake, query, "UPDATE t SET m = map('b', 2, 'a', 1)")


@pytest.mark.parametrize(
    "name", ["_change_type", "_commit_version", "__file", "__position", "__weight", "__key", "a.b"]
)
def test_a_column_may_have_a_name_that_a_refresh_uses(lake, name):
    rows, groups = "SELECT * FROM t", f"SELECT `{name}`, count(*) AS c FROM t GROUP BY 1"
    lake.sql(f"CREATE TABLE t AS SELECT id, id % 2 AS `{name}` FROM range(9)", create(rows), create(groups, name="w"))
    assert_follows(lake, rows, "INSERT OVERWRITE t SELECT id, id % 3 FROM range(2, 12)")
    assert refresh(lake, groups, name="w").strategy == "incremental"


@pytest.mark.parametrize(("kind", "large"), [("BIGINT", LARGEST), ("DECIMAL(38, 0)", 10**38 - 1)])
def test_a_sum_that_overflows_fails_until_it_fits(lake, policy, kind, large):
    query = "SELECT g, sum(n) AS total FROM t GROUP BY g"
    lake.sql(f"CREATE TABLE t (g INT, n {kind})", f"INSERT INTO t VALUES (1, {large})", create(query, policy))
    assert "overflow" in lake.error_of("INSERT INTO t VALUES (1, 1)", REFRESH).lower()
    assert lake.rows("SELECT total FROM v") == [(large,)]
    assert_follows(lake, query, "DELETE FROM t WHERE n > 1")


def test_a_strict_view_refuses_a_change_of_over_38_digits(lake):
    large = 10**38 - 1
    query = "SELECT g, sum(n) AS total FROM t GROUP BY g"
    lake.sql("CREATE TABLE t (g INT, n DECIMAL(38, 0))", f"INSERT INTO t VALUES (1, {large})", create(query))
    assert "REFRESH MATERIALIZED VIEW ... FULL" in lake.error_of("UPDATE t SET n = -n", REFRESH)
    assert lake.rows("SELECT total FROM v") == [(large,)]
    lake.sql(f"{REFRESH} FULL")
    assert lake.rows("SELECT total FROM v") == [(-large,)]


@pytest.mark.parametrize(
    ("policy", "kind", "large"),
    [(STRICT, "BIGINT", LARGEST), ("AUTO", "BIGINT", LARGEST), ("AUTO", "DECIMAL(38, 0)", 10**38 - 1)],
)
def test_a_change_may_be_larger_than_any_sum(lake, policy, kind, large):
    query = "SELECT g, sum(n) AS total FROM t GROUP BY g"
    lake.sql(f"CREATE TABLE t (g INT, n {kind})", f"INSERT INTO t VALUES (1, {large})", create(query, policy))
    refresh(lake, query, "UPDATE t SET n = -n")
    assert lake.rows("SELECT total FROM v") == [(-large,)]


def test_a_sum_of_nulls_is_null_again(lake):
    query = "SELECT sum(n) AS total, avg(n) AS mean, count(n) AS c, min(n) AS least FROM t"
    lake.sql(*SOURCE, create(query))
    assert_follows(lake, query, "UPDATE t SET n = NULL", ADD, "DELETE FROM t")
    assert lake.rows("SELECT * FROM v") == [(None, None, 0, None)]


def test_a_large_double_that_goes_leaves_no_error_behind(lake):
    query = "SELECT sum(x) AS total FROM t"
    lake.sql("CREATE TABLE t AS SELECT 1D AS x", create(query))
    assert_follows(lake, query, "INSERT INTO t VALUES (1e300)", "DELETE FROM t WHERE x > 1")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 100 DIV n AS x FROM t",
        "SELECT id FROM t WHERE 100 DIV n > 3",
        "SELECT g, sum(100 DIV n) AS x FROM t GROUP BY g",
        "SELECT a.id FROM t a JOIN t b ON 100 DIV a.n = b.id",
        "SELECT a.id, b.n FROM t a LEFT JOIN t b ON 100 DIV b.n = a.id",
        "SELECT id FROM t QUALIFY rank() OVER (PARTITION BY g ORDER BY 100 DIV n) = 1",
    ],
)
def test_a_bad_row_that_came_and_went_does_no_harm(lake, query):
    bad, gone = "INSERT INTO t VALUES (9, 'a', 0, 0)", "DELETE FROM t WHERE n = 0"
    lake.sql(*SOURCE, create(query))
    assert_follows(lake, query, f"{bad}; {ADD}; {gone}")
    assert "zero" in lake.error_of(bad, REFRESH).lower()
    assert_follows(lake, query, "UPDATE t SET n = 25 WHERE n = 0")


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_rows_that_never_met_do_not_fail_together(lake, join):
    query = f"SELECT 100 DIV (a.n - b.n) AS x FROM a {join} b ON a.id = b.id"
    lake.sql("CREATE TABLE a AS SELECT 1 AS id, 1 AS n", "CREATE TABLE b AS SELECT 1 AS id, 2 AS n", create(query))
    assert_follows(lake, query, "UPDATE a SET n = 2; UPDATE b SET n = 1")


def test_rows_that_never_met_do_not_fail_a_condition_together(lake):
    query = "SELECT a.n FROM a JOIN b ON a.id = b.id WHERE 100 DIV (a.n - b.n) > 0"
    lake.sql("CREATE TABLE a AS SELECT 1 AS id, 1 AS n", "CREATE TABLE b AS SELECT 1 AS id, 2 AS n", create(query))
    assert_follows(lake, query, "UPDATE a SET n = 2; UPDATE b SET n = 1")


@pytest.mark.parametrize("query", [TIED, f"SELECT w.g, w.id FROM ({TIED}) w JOIN names USING (g)"], ids=["top", "join"])
def test_each_key_keeps_one_of_its_tied_rows(lake, query):
    tied = "INSERT INTO t SELECT id, id % 3, 0 FROM range({}, {})"
    tables = ("CREATE TABLE t (id BIGINT, g BIGINT, n INT)", "CREATE TABLE names AS SELECT id AS g FROM range(3)")
    lake.sql(*tables, tied.format(30, 60), create(query))
    winners_go = "DELETE FROM t WHERE id IN (SELECT id FROM v)"
    for change in (tied.format(0, 30), "INSERT OVERWRITE t SELECT * FROM t ORDER BY id DESC", winners_go, winners_go):
        lake.sql(change, REFRESH)
        assert lake.rows("SELECT g, t.id IS NOT NULL FROM v LEFT JOIN t USING (g, id)") == [(g, True) for g in range(3)]


def test_a_sum_of_doubles_below_a_join_is_found_again_after_its_rows_move(lake):
    query = "SELECT name, total FROM (SELECT g, sum(x) AS total FROM t GROUP BY g) JOIN names USING (g)"
    fill = "CREATE TABLE t AS SELECT id, id % 3 AS g, pow(-1.37, id % 100) AS x FROM range(3000)"
    lake.sql(fill, "CREATE TABLE names AS SELECT id AS g, id AS name FROM range(3)", create(query))
    lake.sql("INSERT OVERWRITE t SELECT * FROM t ORDER BY hash(id)", REFRESH)
    lake.sql("UPDATE names SET name = name + 10", REFRESH, "DELETE FROM t WHERE id < 50", REFRESH)
    stored, computed = lake.select("SELECT * FROM v", query)
    assert {name: float(x) for name, x in stored} == pytest.approx({name: float(x) for name, x in computed})
    assert len(stored) == 3


def test_a_view_keeps_the_zone_of_its_creation(lake):
    query = "SELECT CAST(at AS DATE) AS day, count(*) AS c FROM t GROUP BY 1"
    late = "TIMESTAMP '2026-01-01 23:30:00Z'"
    lake.sql(f"CREATE TABLE t AS SELECT {late} AS at", "SET TIME ZONE 'Asia/Tokyo'", create(query))
    lake.sql("SET TIME ZONE '-08:00'", f"INSERT INTO t VALUES ({late})", REFRESH)
    assert lake.rows("SELECT * FROM v") == [("2026-01-02", 2)]
    lake.sql(f"{REFRESH} FULL")
    assert lake.rows("SELECT * FROM v") == [("2026-01-02", 2)]
    lake.sql(create(query, verb="CREATE OR REFRESH"))
    assert lake.rows("SELECT * FROM v") == [("2026-01-01", 2)]


def test_a_view_keeps_the_case_rule_of_its_creation(lake):
    sensitive = "SET spark.sql.caseSensitive = true"
    lake.sql(sensitive, "CREATE TABLE t AS SELECT 1 AS a, 2 AS A", create("SELECT A, a FROM t"))
    lake.sql(sensitive, "UPDATE t SET A = 3")
    lake.sql("REFRESH MATERIALIZED VIEW V")
    assert lake.pyiceberg_rows("v") == [(3, 1)]

    lake.sql("CREATE TABLE u AS SELECT 1 AS n", create("SELECT N FROM U", name="w"))
    lake.sql(sensitive, "INSERT INTO u VALUES (2)", "REFRESH MATERIALIZED VIEW w")
    assert lake.pyiceberg_rows("w") == [(1,), (2,)]


def test_a_view_keeps_the_namespace_of_its_creation(lake):
    lake.sql(*SOURCE, "CREATE NAMESPACE gold", "CREATE TABLE gold.t AS SELECT 99 AS id")
    lake.sql(create("SELECT id FROM t", STRICT, "gold.v"), ADD)
    lake.sql("USE gold", "CREATE TEMPORARY VIEW t AS SELECT 98 AS id", REFRESH)
    assert_equals_query(lake, "SELECT id FROM t", "gold.v")
