"""Our expiry keeps what a view has not read, and an erasure leaves no trace in a view."""

import pytest
from pipelines.erasure import IS_SECRET, SECRET, erase, obstacles, traces
from support.upkeep import ANY_AGE, procedure, versions

from .steps import ADD, REFRESH, SOURCE, SUMS, assert_follows, create, refresh

EXPIRE = procedure("expire_snapshots", ANY_AGE)
CHANGES = ("INSERT OVERWRITE t SELECT * FROM t WHERE id > 1", ADD)
PEOPLE = ("CREATE TABLE t (id INT, a STRING)", f"INSERT INTO t VALUES (1, 'x'), (2, 'y'), (2, '{SECRET}')")
FORGET = f"DELETE FROM t WHERE {IS_SECRET}"


@pytest.mark.parametrize("name", ["v", "renamed"])
def test_expiry_keeps_what_a_view_has_not_read(lake, name):
    lake.sql(*SOURCE, ADD, create(SUMS), *([f"ALTER TABLE v RENAME TO {name}"] if name != "v" else []), *CHANGES)
    assert f"REFRESH MATERIALIZED VIEW default.{name}" in lake.call("sql", EXPIRE).stderr
    assert versions(lake.table()) == [2, 3, 4]
    assert refresh(lake, SUMS, name=name).strategy == "incremental"
    lake.sql(EXPIRE)
    assert versions(lake.table()) == [4]


def test_expiry_keeps_all_of_a_source_that_was_empty(lake):
    lake.sql(SOURCE[0], create(SUMS), SOURCE[1], *CHANGES, EXPIRE)
    assert refresh(lake, SUMS).strategy == "incremental"


def test_expiry_keeps_what_the_slowest_view_has_not_read(lake):
    lake.sql(*SOURCE, create(SUMS), create(SUMS, name="quick"), *CHANGES, "REFRESH MATERIALIZED VIEW quick", EXPIRE)
    assert refresh(lake, SUMS).strategy == "incremental"


@pytest.mark.parametrize(
    "statement",
    [
        "DROP MATERIALIZED VIEW v",
        "DROP MATERIALIZED VIEW v; CREATE TABLE v (id INT)",
        "ALTER TABLE v RENAME TO w; DROP MATERIALIZED VIEW w",
        create("SELECT 1 AS one", verb="CREATE OR REPLACE"),
    ],
    ids=["dropped", "a table has its name", "renamed and dropped", "reads it no more"],
)
def test_expiry_keeps_nothing_for_a_view_that_is_gone(lake, statement):
    lake.sql(*SOURCE, create(SUMS), statement, *CHANGES, EXPIRE)
    assert versions(lake.table()) == [3]


@pytest.mark.parametrize(
    ("query", "clauses"),
    [
        ("SELECT id, a FROM t", ""),
        ("SELECT a, count(*) AS c FROM t GROUP BY a", "PARTITIONED BY (a)"),
        ("SELECT id, max(a) AS a FROM t GROUP BY id", ""),
    ],
    ids=["rows", "partitions", "totals"],
)
def test_erasing_from_a_source_and_its_view_leaves_no_trace(lake, query, clauses):
    lake.sql(*PEOPLE, create(query, clauses=clauses))
    assert "still gives 1 such row" in obstacles(lake, table="v")
    lake.sql(FORGET)
    erase(lake, table="v")
    assert len(lake.table("v").snapshots()) == 1
    assert "default.v" in obstacles(lake)
    lake.sql(REFRESH)
    erase(lake)
    assert traces(lake) == []
    assert_follows(lake, query, "INSERT INTO t VALUES (3, 'w')")


def test_a_dry_erasure_of_a_view_counts_and_commits_nothing(lake):
    lake.sql(*PEOPLE, create("SELECT * FROM t"), FORGET)
    before = lake.table("v").metadata_location
    assert 1 in erase(lake, IS_SECRET, "--dry-run", table="v").values()
    assert lake.table("v").metadata_location == before
