"""A cluster gives the rows that one machine gives."""

import json
from random import Random

import pytest
from spread import AFTER, TASK, UPSERT, delete_files, on_one_machine, stock, strays
from support.seeds import seeds
from test_differential import check_random_write, create_in_both

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("both_work")]


@pytest.mark.parametrize("seed", seeds(6))
def test_random_writes_leave_the_same_rows_as_in_duckdb(lake, oracle, seed):
    chance = Random(seed)
    table = create_in_both(lake, oracle, seed, chance, {})
    for _ in range(5):
        check_random_write(lake, oracle, table, chance, may_conflict=True)
    assert strays(lake) == set()


@pytest.mark.parametrize("logic", ["sql", "component"])
def test_the_first_lesson(lake, logic):
    columns = "(id BIGINT, name STRING, balance BIGINT, version BIGINT)"
    lake.sql(f"CREATE TABLE s {columns}", f"CREATE TABLE t {columns}")
    merge = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s.version > t.version THEN UPDATE SET *"
    task = (
        "track.table = 's'\n"
        + {
            "sql": f"sql = '{merge} WHEN NOT MATCHED THEN INSERT *'",
            "component": "component = 'builtin:upsert'\ntarget = 't'\non = 'id'\nconfig.version_column = 'version'",
        }[logic]
    )
    ada, ben, richer_ben, cyd = (1, "Ada", 100, 1), (2, "Ben", 200, 1), (2, "Ben", 250, 2), (3, "Cyd", 300, 1)
    steps = [
        ([ada, ben], "published", (2, 2, 0), [ada, ben]),
        ([richer_ben, cyd], "published", (2, 1, 1), [ada, richer_ben, cyd]),
        ([], "unchanged", (0, 0, 0), [ada, richer_ben, cyd]),
        ([ben], "published", (1, 0, 0), [ada, richer_ben, cyd]),
    ]
    for new, write_state, counts, expected in steps:
        if new:
            lake.sql(f"INSERT INTO s VALUES {', '.join(map(str, new))}")
        report = lake.run_task(task)
        assert report["write_state"] == write_state
        assert tuple(report["rows"][name] for name in ("read", "inserted", "updated")) == counts
        assert report.get("cluster", {}).get("executors") == (2 if new else None)
        assert lake.pyiceberg_rows() == expected


def test_a_file_that_both_executors_change_gets_one_set_of_deletes(lake, version):
    stock(lake, version)
    lake.run_task(TASK)
    assert [file.record_count for file in delete_files(lake)] == [50] * 4
    lake.sql("MERGE INTO t USING s ON t.id = s.id + 1 AND s.id % 10 = 0 WHEN MATCHED THEN DELETE")
    assert [file.record_count for file in delete_files(lake)] == [60] * 4
    assert lake.pyiceberg_rows() == [(id, n) for id, n in AFTER if id % 10 != 1]


def test_rows_of_one_key_meet_although_different_executors_read_them(lake):
    stock(lake)
    twice = "(SELECT * FROM s UNION ALL SELECT * FROM s WHERE id = 42) s"
    error = lake.error_of(f"MERGE INTO t USING {twice} ON t.id = s.id {UPSERT}")
    assert "multiple source rows" in error
    assert "id = 42" in error
    assert (len(lake.table().snapshots()), strays(lake)) == (1, set())


QUERIES = [
    "SELECT id % 7, count(*) + count(DISTINCT n % 5) FROM a GROUP BY 1",
    "SELECT a.id, b.n FROM a JOIN b ON a.id = b.n",
    "SELECT coalesce(a.id, b.id), a.n + b.n FROM a FULL JOIN b ON a.n = b.id",
    "SELECT b.id, a.n FROM b LEFT JOIN (SELECT n, max(id) AS id FROM a GROUP BY n) a ON a.n = b.n",
    "SELECT id, n FROM a QUALIFY row_number() OVER (PARTITION BY n ORDER BY id DESC) = 1",
    "SELECT id, n FROM a WHERE n NOT IN (SELECT id FROM b) AND id < (SELECT avg(n) FROM b)",
    "SELECT count(*), sum(n) FROM a",
    "SELECT 1, 2 FROM a GROUP BY n",
    "SELECT id, n FROM a ORDER BY id DESC LIMIT 9",
    "SELECT id, explode(array(n, -n)) FROM b UNION SELECT id, n FROM a",
    "SELECT n, id FROM b EXCEPT SELECT id, n FROM a",
    "SELECT * FROM counted",
    "SELECT p.n, q.total FROM counted p JOIN counted q ON p.n = q.n + 7",
    "SELECT id, (SELECT count(*) FROM a WHERE a.n < b.id) FROM b",
]


def test_queries_of_several_stages(lake):
    with on_one_machine(lake):
        lake.sql(
            "CREATE TABLE a PARTITIONED BY (bucket(24, id)) AS SELECT id, id * 7 % 301 AS n FROM range(2000)",
            "CREATE TABLE b PARTITIONED BY (bucket(16, id)) AS SELECT id, id * 13 % 2500 AS n FROM range(250)",
            "CREATE TABLE t (x BIGINT, y BIGINT)",
            "CREATE VIEW counted AS SELECT n, count(*) AS total FROM a GROUP BY n",
        )
    for query in QUERIES:
        lake.sql(f"INSERT OVERWRITE t {query}")
        pairs = f"SELECT * FROM ({query}) q(x, y)"
        written, expected = lake.select("SELECT * FROM t", pairs)
        assert written == expected != [], query


def test_a_feed_with_latest_and_a_history_follow_their_source(lake):
    stock(lake)
    lake.sql(
        "ALTER TABLE t SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
        "CREATE TABLE copy (id BIGINT, n BIGINT)",
        "CREATE TABLE history (id BIGINT, n BIGINT, start_date TIMESTAMP, end_date TIMESTAMP, is_current BOOLEAN)",
    )
    follow = "track = { table = 't', reads = 'changes' }\non = 'id'\n"
    workload = lake.write_workload(
        f"{follow}component = 'builtin:upsert'\ntarget = 'copy'\nlatest = {{ key = 'id', by = '_commit_version' }}",
        f"{follow}component = 'builtin:scd2'\ntarget = 'history'",
    )
    lake.call("run", workload)
    lake.sql(f"MERGE INTO t USING s ON t.id = s.id {UPSERT}", "UPDATE t SET n = -1 WHERE id = 2")
    lake.sql("DELETE FROM t WHERE id = 4")
    lake.call("run", workload)
    changes = lake.rows("SELECT _change_type, count(*) FROM table_changes('t', 2) GROUP BY 1")
    assert changes == [("delete", 1), ("insert", 50), ("update_postimage", 201), ("update_preimage", 201)]
    now, copy, current = lake.select(
        "SELECT * FROM t", "SELECT * FROM copy", "SELECT id, n FROM history WHERE is_current"
    )
    assert now == copy == current == [(id, -1 if id == 2 else n) for id, n in AFTER if id != 4]


def test_a_dry_run_counts_and_leaves_nothing(lake):
    stock(lake)
    (report,) = json.loads(lake.call("run", lake.write_workload(TASK), "--dry-run", "--json").stdout)["tasks"]
    assert (report["rows"]["inserted"], report["rows"]["updated"], len(report["preview"])) == (50, 200, 20)
    assert (len(lake.table().snapshots()), strays(lake)) == (1, set())


def test_a_bounded_run_takes_a_snapshot_in_parts(lake):
    stock(lake)
    size = int(lake.table("s").current_snapshot().summary["added-files-size"])
    workload, reads = lake.write_workload(TASK), []
    while sum(reads) < 250:
        (report,) = json.loads(lake.call("run", workload, "--json", f"--max-bytes={size // 2}B").stdout)["tasks"]
        reads.append(report["rows"]["read"])
        assert reads[-1] > 0
    assert (len(reads) > 1, sum(reads), lake.pyiceberg_rows()) == (True, 250, AFTER)


def test_new_columns_and_new_tables(lake):
    stock(lake)
    lake.sql("CREATE TABLE wide AS SELECT *, 'new' AS note FROM s", "CREATE OR REPLACE TABLE s AS SELECT * FROM wide")
    lake.sql(f"MERGE WITH SCHEMA EVOLUTION INTO t USING s ON t.id = s.id {UPSERT}")
    assert lake.pyiceberg_rows() == [(id, n, None if id % 2 else "new") for id, n in AFTER]
