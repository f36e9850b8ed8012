"""Text with a time and no date. A query gives it today's date, which a view could not keep up with."""

import pytest

from .steps import REFRESH, STRICT, assert_equals_query, assert_follows, create

TEN = "(timestamp(current_date()) + INTERVAL 10 HOURS)"
# Each casts the column's text, by another way.
CASTS = [
    "CAST(text AS TIMESTAMP)",
    "try_cast(text AS TIMESTAMP)",
    "timestamp(text)",
    "to_timestamp(text)",
    "try_to_timestamp(text)",
    "date_trunc('hour', text)",
    "coalesce(text, missing)",
    "CAST(array(text) AS ARRAY<TIMESTAMP>)[0]",
    "try_cast(array(text) AS ARRAY<TIMESTAMP>)[0]",
    "from_json(to_json(named_struct('a', text)), 'a TIMESTAMP').a",
    "from_csv(text, 'a TIMESTAMP').a",
    "(SELECT max(a) FROM (SELECT text AS a FROM t UNION ALL SELECT missing FROM t))",
]
LITERALS = ["TIMESTAMP '10:00'", "CAST('T10:00:00Z' AS TIMESTAMP)"]
CAUSE = "has no date"
CASTING = "SELECT try_cast(text AS TIMESTAMP) AS moment FROM t"


def fill(lake, text):
    lake.sql("CREATE TABLE t (text STRING, missing TIMESTAMP)", f"INSERT INTO t VALUES ('{text}', NULL)")


def test_a_query_takes_the_date_of_its_statement(lake):
    fill(lake, "10:00")
    conditions = [f"{cast} = {TEN}" for cast in CASTS + LITERALS] + [f"text = {TEN}", f"text IN (missing, {TEN})"]
    counts = lake.select(*(f"SELECT 1 FROM t WHERE {condition}" for condition in conditions))
    assert [len(rows) for rows in counts] == [1] * len(conditions)


@pytest.mark.parametrize("cast", [*CASTS, *LITERALS, "text < TIMESTAMP '2000-01-01'"])
def test_a_view_refuses_it(lake, cast):
    fill(lake, "10:00")
    assert CAUSE in lake.error_of(create(f"SELECT {cast} AS moment FROM t", "AUTO"))


def test_a_view_refuses_it_in_a_stored_view(lake):
    fill(lake, "10:00")
    lake.sql(f"CREATE VIEW stored AS {CASTING}")
    assert CAUSE in lake.error_of(create("SELECT moment FROM stored", "AUTO"))


@pytest.mark.parametrize("policy", ["AUTO", STRICT, "FULL"])
def test_a_refresh_fails_until_the_row_is_mended(lake, policy):
    fill(lake, "2020-01-01 10:00")
    lake.sql(create(CASTING, policy), "INSERT INTO t VALUES ('11:00', NULL)")
    before = lake.table("v").metadata_location
    assert f"'11:00' {CAUSE}" in lake.error_of(REFRESH)
    assert lake.table("v").metadata_location == before

    lake.sql("UPDATE t SET text = '2020-01-01 11:00' WHERE text = '11:00'", REFRESH)
    assert_equals_query(lake, CASTING)


def test_a_view_takes_casts_that_need_no_date(lake):
    fill(lake, "10:00")
    query = "SELECT to_timestamp(text, 'HH:mm') AS a, try_cast(text AS TIMESTAMP_NTZ) AS b, time(text) AS c FROM t"
    lake.sql(create(query))
    assert_follows(lake, query, "INSERT INTO t VALUES ('11:00', NULL)")


@pytest.mark.parametrize(("default", "cause"), [("'10:00'", CAUSE), ("TIMESTAMP '10:00'", "not a constant")])
def test_it_is_no_default(lake, default, cause):
    table = f"CREATE TABLE t (moment TIMESTAMP DEFAULT {default}) TBLPROPERTIES ('format-version' = '3')"
    assert cause in lake.error_of(table)
