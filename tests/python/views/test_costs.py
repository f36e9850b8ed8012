"""What a refresh reads and holds, by the counts in its report."""

import pytest
from support.upkeep import EVERY_FILE, procedure

from .steps import ADD, REFRESH, SOURCE, SUMS, assert_equals_query, create, refresh, report_of

COUNT = 300_000
FACTS = (
    f"CREATE TABLE t AS SELECT id, id DIV 10 AS k, id % 7 AS g, id % 1000 AS n FROM range({COUNT}) ORDER BY id",
    f"CREATE TABLE d AS SELECT id AS k, id % 5 AS region FROM range({COUNT // 10}) ORDER BY id",
)
RECENT = (
    f"INSERT INTO t SELECT id, id DIV 10 - 5, id % 7, 500 FROM range({COUNT}, {COUNT + 30})",
    f"UPDATE t SET n = n - 1 WHERE id BETWEEN {COUNT - 40} AND {COUNT - 30}",
    f"DELETE FROM t WHERE id BETWEEN {COUNT - 20} AND {COUNT - 10}",
)
TOTALS = "SELECT g, sum(n) AS total, avg(n) AS mean, count(*) AS c FROM t GROUP BY g"
QUERIES = {
    "rows": "SELECT id, n FROM t WHERE g > 0",
    "totals": TOTALS,
    "joined": "SELECT region, sum(n) AS total FROM t JOIN d USING (k) GROUP BY region",
    "outer": "SELECT d.k, count(id) AS c FROM d LEFT JOIN t ON t.k = d.k GROUP BY d.k",
    "medians": "SELECT k, median(n) AS middle FROM t GROUP BY k",
    "latest": "SELECT k, id, n FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY id DESC) = 1",
}


def assert_same_digest(lake, query: str, name: str = "v") -> None:
    digest = "SELECT count(*), sum(hash(*)) FROM ({})"
    stored, computed = lake.select(digest.format(f"SELECT * FROM {name}"), digest.format(query))
    assert stored == computed


def test_nothing_new_opens_no_data_file_and_commits_nothing(lake):
    lake.sql(*SOURCE, create(SUMS), ADD, REFRESH)
    before = [lake.table(name).metadata_location for name in "tv"]
    for path in lake.home.glob("warehouse/**/*.parquet"):
        path.unlink()
    report = report_of(lake)
    assert (report["refresh"]["strategy"], report["write_state"]) == ("none", "unchanged")
    assert [lake.table(name).metadata_location for name in "tv"] == before


def test_a_compaction_of_the_source_only_moves_the_progress(lake):
    lake.sql(*SOURCE, ADD, create(SUMS), procedure("rewrite_data_files", EVERY_FILE))
    report = report_of(lake)
    assert (report["refresh"]["strategy"], report["write_state"]) == ("none", "published")
    assert report["scanned"]["files"] == 0
    assert report_of(lake)["write_state"] == "unchanged"


def test_a_change_that_the_query_does_not_see_writes_no_row(lake):
    lake.sql(*SOURCE, create(SUMS), "UPDATE t SET spare = 1")
    rows = report_of(lake)["rows"]
    assert (rows["inserted"], rows["deleted"]) == (0, 0)
    assert refresh(lake, SUMS).strategy == "none"


def test_a_small_change_scans_few_rows(lake):
    lake.sql(*FACTS, *(create(query, "AUTO", name) for name, query in QUERIES.items()), *RECENT)
    for name, query in QUERIES.items():
        report = report_of(lake, sql=f"REFRESH MATERIALIZED VIEW {name}")
        assert report["refresh"]["strategy"] == "incremental", name
        assert report["scanned"]["rows"] < COUNT / 10, name
        assert_same_digest(lake, query, name)


def test_our_compaction_of_a_view_keeps_its_totals(lake):
    lake.sql(FACTS[0], create(TOTALS), RECENT[0], REFRESH, procedure("rewrite_data_files", EVERY_FILE, table="v"))
    lake.sql(RECENT[0])
    assert report_of(lake)["scanned"]["rows"] < 100
    assert_equals_query(lake, TOTALS)


def test_auto_computes_all_rows_when_most_have_changed(lake):
    query = QUERIES["joined"]
    done = refresh(lake, query, *FACTS, create(query, "AUTO"), "UPDATE t SET n = n + 1 WHERE g > 0")
    assert done.strategy == "full" and "of the cost of a full refresh" in done.reason


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rows", "outer", "latest"])
def test_a_strict_view_follows_a_change_that_is_larger_than_its_memory(lake, name):
    query = QUERIES[name].replace(" FROM ", ", repeat('x', 100) AS padding FROM ")
    lake.sql(*FACTS, create(query), "UPDATE t SET n = n + 1, k = k + 1 WHERE g > 0")
    assert report_of(lake, "--memory", "32MB")["refresh"]["strategy"] == "incremental"
    assert_same_digest(lake, query)
