"""With on_error = "reject", a source row that the SQL fails on is set aside whole. Without it, the error names it."""

import pytest

from .origins import each_kind, origin_of
from .workloads import CAST, REJECTING, TABLES, TRACK, error_of, insert, reasons, rejected, run, state_of, write

pytest_plugins = ["support.postgres_source"]

N = "CAST(v AS INT)"
ROWS = [(1, "1"), (2, "x"), (3, "3")]
SIFTING = {"track": TRACK, "sql": CAST} | REJECTING
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
# Each would make a row (id, v) of every source row, in an empty target.
QUERIES = {
    "filter": f"SELECT id, id FROM source WHERE {N} > 0",
    "join key": f"SELECT s.id, r.id FROM source s JOIN range(9) r ON {N} = r.id",
    "join condition": f"SELECT s.id, r.id FROM range(9) r JOIN source s ON s.id = r.id AND {N} + r.id > 0",
    "above an outer join": f"SELECT r.id, {N} FROM range(9) r LEFT JOIN source s ON s.id = r.id WHERE v IS NOT NULL",
    "semi join": f"SELECT id, id FROM source WHERE {N} IN (SELECT id FROM range(9))",
    "in a subquery": f"SELECT id, id FROM range(9) WHERE id IN (SELECT {N} FROM source)",
    "correlated": f"SELECT id, (SELECT max(r.id) FROM range(9) r WHERE r.id = {N}) FROM source",
    "union": f"SELECT id, {N} FROM (SELECT * FROM source UNION ALL SELECT 9, '9') WHERE id < 9",
    "cte twice": f"WITH c AS (SELECT id, {N} AS n FROM source) SELECT a.id, b.n FROM c a JOIN c b USING (id)",
    "self join": "SELECT a.id, CAST(b.v AS INT) FROM source a JOIN source b USING (id)",
    "window argument": f"SELECT id, sum({N}) OVER (PARTITION BY id) FROM source",
    "above a window": f"SELECT id, {N} * k FROM (SELECT *, count(*) OVER (PARTITION BY id) AS k FROM source)",
    "aggregate argument": f"SELECT id, sum({N}) FROM source GROUP BY id",
    "group key": f"SELECT max(id), {N} FROM source GROUP BY {N}",
    "distinct": f"SELECT DISTINCT id, {N} FROM source",
    "sort key": f"SELECT id, id FROM source ORDER BY {N} LIMIT 5",
    "lambda": "SELECT id, transform(array(v), e -> CAST(e AS INT))[0] FROM source",
    "raise_error": "SELECT id, if(v = 'x', raise_error('no'), id) FROM source",
    "division": "SELECT id, id + 0 DIV (id - 2) FROM source",
    "overflow on the way in": "SELECT id, if(id = 2, 3000000000, id) FROM source",
}
CLAUSES = {
    "source": f"(SELECT id, {N} AS n FROM source) s ON t.id = s.id {UPSERT}",
    "key": f"source s ON t.id = {N} WHEN MATCHED THEN UPDATE SET n = s.id",
    "rest of on": f"source s ON t.id = s.id AND {N} > t.n WHEN MATCHED THEN UPDATE SET n = s.id",
    "condition": f"source s ON t.id = s.id WHEN MATCHED AND {N} > 0 THEN UPDATE SET n = s.id",
    "set": f"source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + {N}",
    "not null": "source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = try_cast(v AS INT)",
    "overflow": "source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = if(v = 'x', 3000000000, s.id)",
}


@pytest.fixture
def tables(lake):
    lake.sql(*TABLES, insert(*ROWS))


@pytest.mark.parametrize("place", QUERIES)
def test_a_failure_anywhere_in_a_query_is_traced_to_its_row(lake, tables, place):
    write(lake, SIFTING | {"sql": f"INSERT INTO t {QUERIES[place]}"})
    rows = run(lake)["rows"]
    assert (rows["inserted"], rows["rejected"]) == (2, 1)
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3)]
    assert rejected(lake) == [(2, "x")]


@pytest.mark.parametrize("place", CLAUSES)
def test_a_failure_anywhere_in_a_merge_is_named_or_rejected(lake, place):
    target = "CREATE TABLE t (id BIGINT, n INT NOT NULL)"
    lake.sql(TABLES[0], target, insert(*ROWS), insert((1, 0), (2, 0), (3, 0), table="t"))
    merge = {"track": TRACK, "sql": f"MERGE INTO t USING {CLAUSES[place]}"}
    write(lake, merge)
    message = error_of(lake)["message"]
    assert message.startswith("the source row with id = 2")
    assert ("`n`" if place in ("not null", "overflow") else "v = x") in message

    write(lake, merge | REJECTING)
    rows = run(lake)["rows"]
    assert (rows["updated"], rows["rejected"]) == (2, 1)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 0), (3, 3)]
    assert rejected(lake) == [(2, "x")]


@each_kind
def test_any_source_has_its_rows_named_or_rejected(lake, request, kind):
    origin = origin_of(kind, request)
    origin.add(*ROWS)
    write(lake, {"track": origin.track, "sql": CAST, "create": True})
    assert error_of(lake)["message"].startswith("the source row with id = 2")
    write(lake, SIFTING | {"track": origin.track, "create": True})
    run(lake)
    origin.add((4, "y"))
    assert run(lake)["rows"]["rejected"] == 1
    assert run(lake)["write_state"] == "unchanged"
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3)]
    assert rejected(lake, "id", "v") == [(2, "x"), (4, "y")]
    assert "'y'" in reasons(lake)[4]


def test_all_that_a_row_fans_out_to_goes_with_it(lake):
    lake.sql(*TABLES, insert((1, "1,2"), (2, "3,x,4"), (2, "3,x,4"), (3, "y,z")))
    sql = "INSERT INTO t SELECT id, CAST(e AS INT) FROM source LATERAL VIEW explode(split(v, ',')) AS e"
    write(lake, SIFTING | {"sql": sql})
    assert run(lake)["rows"]["rejected"] == 3
    assert lake.pyiceberg_rows() == [(1, 1), (1, 2)]
    assert rejected(lake) == [(2, "3,x,4"), (2, "3,x,4"), (3, "y,z")]


def test_a_rejected_row_is_in_no_other_part_of_the_query(lake, tables):
    parts = [
        f"SELECT id, {N} FROM source",
        "SELECT 10, count(*) FROM source",
        "SELECT 11, count(*) FROM whole('source')",
    ]
    write(lake, SIFTING | {"sql": "INSERT INTO t " + " UNION ALL ".join(parts)})
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3), (10, 2), (11, 2)]
    assert rejected(lake) == [(2, "x")]


def test_a_row_that_was_rejected_does_not_stop_a_later_read_of_the_whole_source(lake, tables):
    totals = f"SELECT id, sum({N}) AS n FROM whole('source') WHERE id IN (SELECT id FROM source) GROUP BY id"
    write(lake, SIFTING | {"sql": f"MERGE INTO t USING ({totals}) s ON t.id = s.id {UPSERT}"})
    run(lake)
    lake.sql(insert((2, "2"), (3, "3")))
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 6)]
    assert rejected(lake) == [(2, "x")]


def test_a_branch_that_is_not_taken_rejects_nothing(lake, tables):
    write(lake, SIFTING | {"sql": f"INSERT INTO t SELECT id, CASE WHEN v <> 'x' THEN {N} END FROM source"})
    assert run(lake)["rows"]["rejected"] == 0
    assert lake.pyiceberg_rows() == [(1, 1), (2, None), (3, 3)]


def test_latest_falls_back_to_the_last_good_row(lake, tables):
    lake.sql(insert((1, "5")), insert((1, "y")), insert((1, "z")))
    write(lake, SIFTING | {"latest": {"key": "id"}})
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 5), (3, 3)]
    assert rejected(lake) == [(1, "y"), (1, "z"), (2, "x")]


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t SELECT id, CAST(max(v) AS INT) FROM source GROUP BY id",
        "INSERT INTO t SELECT id, CAST('x' AS INT) FROM source",
        "INSERT INTO t SELECT id, n FROM source JOIN (SELECT id, CAST(v AS INT) AS n FROM other) USING (id)",
        "MERGE INTO other USING (SELECT 1 AS id, v FROM source) s ON other.id = s.id WHEN MATCHED THEN UPDATE SET *",
    ],
    ids=["above an aggregate", "a constant", "another table's row", "a repeated key"],
)
def test_a_failure_that_is_no_source_rows_fails_the_run(lake, tables, sql):
    lake.sql("CREATE TABLE other AS SELECT 1 AS id, 'oops' AS v")
    write(lake, SIFTING | {"sql": sql})
    assert error_of(lake)["kind"] in ("bad-value", "repeated-key")


def test_max_rejects_counts_both_kinds_and_equal_rows(lake, tables):
    lake.sql(insert((2, "x"), (-1, "1")))
    keys = SIFTING | {"expect": {"positive": "id > 0"}}
    write(lake, keys | {"max_rejects": 2})
    assert "max_rejects" in error_of(lake)["message"]
    write(lake, keys | {"max_rejects": 3})
    report = run(lake)
    assert (report["rows"]["rejected"], report["expectations"]) == (3, {"positive": 1})


def test_a_dry_run_counts_and_keeps_nothing(lake, tables):
    write(lake, SIFTING)
    before = state_of(lake)
    rows = run(lake, "--dry-run")["rows"]
    assert (rows["inserted"], rows["rejected"]) == (2, 1)
    assert state_of(lake) == before


def test_an_untracked_task_rejects_in_each_run(lake, tables):
    write(lake, {"sql": f"INSERT OVERWRITE t SELECT id, {N} FROM source"} | REJECTING)
    run(lake)
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3)]
    assert rejected(lake) == [(2, "x")] * 2


def test_a_commit_that_is_applied_in_parts_rejects_each_row_once(lake):
    rows = "SELECT id, if(id % 1000 = 7, 'x', CAST(id AS STRING)) FROM range(80000)"
    lake.sql(*TABLES, f"INSERT INTO source {rows}")
    write(lake, SIFTING | {"sql": f"MERGE INTO t USING {CLAUSES['source']}"})
    size = int(lake.table("source").current_snapshot().summary["added-files-size"])
    reports = [run(lake, "--memory=16MB", f"--max-bytes={size * 2 // 3}B") for _ in range(2)]
    assert all(report["write_state"] == "published" for report in reports)
    assert sum(report["rows"]["rejected"] for report in reports) == 80
    assert lake.rows("SELECT count(*), count(DISTINCT n) FROM t") == [(79920, 79920)]
    assert rejected(lake, "id") == [(n,) for n in range(7, 80000, 1000)]
