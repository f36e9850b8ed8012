"""`create = true` makes the target of any kind of task."""

import pytest
from pyarrow.parquet import write_table
from support.tasks import COPY, adding, column_names, race

from .workloads import FILE, TRACK, error_of, insert, run, state_of, validate, write

OWN = ["id", "n", "ts"]
MERGE = "MERGE INTO t USING source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
COMPONENT = {"track": TRACK, "target": "t", "on": "id"}
KINDS = {
    "insert": ({"track": TRACK, "sql": COPY}, OWN),
    "merge": ({"track": TRACK, "sql": MERGE}, OWN),
    "untracked": ({"sql": "INSERT OVERWRITE t SELECT * FROM source"}, OWN),
    "upsert": (COMPONENT | {"component": "builtin:upsert"}, OWN),
    "feed": (COMPONENT | {"component": "builtin:upsert", "track": TRACK | {"reads": "changes"}}, OWN),
    "history": (
        COMPONENT | {"component": "builtin:scd2", "config": {"time_column": "ts"}},
        [*OWN, "start_date", "end_date", "is_current"],
    ),
    "copy into": ({"sql": "COPY INTO t FROM 'landing' FILEFORMAT = PARQUET"}, OWN),
}
COPYING = {"track": TRACK, "sql": COPY, "create": True}


@pytest.fixture(autouse=True)
def source(lake):
    rows = [(1, 10, "2024-01-01 10:00:00"), (2, 20, "2024-01-02 10:00:00")]
    lake.sql(
        f"CREATE TABLE source AS SELECT id, n, CAST(ts AS TIMESTAMP) AS ts FROM VALUES {str(rows)[1:-1]} v(id, n, ts)"
    )
    (lake.folder / "landing").mkdir()
    write_table(lake.table("source").scan().to_arrow(), lake.folder / "landing/a.parquet")


@pytest.mark.parametrize("kind", KINDS)
def test_the_target_has_the_columns_partitions_and_properties(lake, kind):
    keys, columns = KINDS[kind]
    properties = {'"write.merge.mode"': "merge-on-read", '"format-version"': 3}
    write(lake, keys | {"create": True, "partitioned_by": ["days(ts)", "bucket(2, id)"], "properties": properties})
    before = state_of(lake)
    validate(lake)
    assert run(lake, "--dry-run")["rows"]["inserted"] == 2
    assert state_of(lake) == before

    run(lake)
    run(lake)
    table = lake.table()
    assert column_names(lake) == columns
    assert [str(field.transform) for field in table.spec().fields] == ["day", "bucket[2]"]
    assert (table.format_version, table.properties["write.merge.mode"]) == (3, "merge-on-read")
    assert lake.rows("SELECT id, n FROM t") == [(1, 10), (2, 20)]


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        (adding(), ["id", "n"]),
        ("INSERT INTO t (a, b) SELECT id, n + 1 FROM source", ["a", "b"]),
        (
            "MERGE INTO t USING source s ON t.k = s.id WHEN MATCHED THEN UPDATE SET hits = t.hits + 1 "
            "WHEN NOT MATCHED THEN INSERT (k, hits) VALUES (s.id, 1)",
            ["k", "hits"],
        ),
    ],
    ids=["totals", "listed", "clauses"],
)
def test_a_statement_implies_the_columns_that_it_writes(lake, sql, columns):
    write(lake, COPYING | {"sql": sql})
    assert run(lake)["rows"]["inserted"] == 2
    assert sorted(column_names(lake)) == sorted(columns)


def test_stated_columns_come_before_implied_ones(lake):
    write(lake, COPYING | {"columns": "id BIGINT NOT NULL, ts TIMESTAMP, n DECIMAL(9, 2), more STRING"})
    run(lake)
    fields = [(field.name, str(field.field_type), field.required) for field in lake.table().schema().fields]
    assert fields == [
        ("id", "long", True),
        ("ts", "timestamptz", False),
        ("n", "decimal(9, 2)", False),
        ("more", "string", False),
    ]


def test_runs_that_race_create_the_namespace_and_the_table_once(lake):
    write(lake, COPYING | {"sql": COPY.replace("INTO t", "INTO fresh.t"), "partitioned_by": "days(ts)"})
    race(lake, "run", FILE)
    assert lake.rows("SELECT id FROM fresh.t") == [(1,), (2,)]


def test_a_rejects_table_may_be_in_the_new_namespace(lake):
    keys = {"sql": COPY.replace("INTO t", "INTO fresh.t"), "rejects": "fresh.bad", "expect": {"first": "id = 1"}}
    write(lake, COPYING | keys)
    validate(lake)
    run(lake)
    assert lake.select("SELECT id FROM fresh.t", "SELECT reason FROM fresh.bad") == [[(1,)], [("first",)]]


def test_a_target_that_exists_is_left_as_it_is(lake):
    lake.sql("CREATE TABLE t (id BIGINT, n BIGINT, ts TIMESTAMP)", insert((0, 0, None), table="t"))
    write(lake, COPYING | {"partitioned_by": "id", "properties": {"owner_team": "x"}})
    run(lake)
    assert lake.table().spec().is_unpartitioned() and "owner_team" not in lake.table().properties
    assert lake.rows("SELECT id FROM t") == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"partitioned_by": "days(nope)"}, "nope"),
        ({"partitioned_by": "days(n)"}, "day"),
        ({"columns": "id NUMBR"}, "NUMBR"),
        ({"columns": "id INT"}, "`n`"),
        ({"sql": MERGE.replace("SET *", "SET seen = s.ts")}, "`columns`"),
        ({"properties": {'"format-version"': "9"}}, "version 9"),
        ({"sql": "INSERT INTO t SELECT id, NULL AS nothing FROM source"}, "nothing"),
        ({"sql": "INSERT INTO t SELECT id, n AS id FROM source"}, "`id`"),
    ],
)
def test_a_definition_that_is_wrong_creates_nothing(lake, keys, cause):
    write(lake, COPYING | keys)
    before = state_of(lake)
    assert cause in validate(lake, status=1)
    lake.call("run", FILE, status=1)
    assert state_of(lake) == before


def test_without_create_the_error_advises_it_and_its_keys_are_refused(lake):
    write(lake, {"track": TRACK, "sql": COPY})
    assert "create = true" in error_of(lake)["message"]
    write(lake, {"track": TRACK, "sql": COPY, "partitioned_by": "id"})
    assert "create" in validate(lake, status=1)
