"""`serac rejects retry` applies mended rows once."""

import pytest
from support.kinds import NESTED, PRIMITIVES, V3_PRIMITIVES, Dialect
from support.tasks import COPY, race, roll_back

from .origins import each_kind, origin_of
from .workloads import CAST, FILE, REJECTING, TABLES, TRACK, insert, mend, rejected, retry, run, run_all, write

pytest_plugins = ["support.postgres_source"]

ROWS = [(1, "1"), (2, "x"), (3, "y")]
SIFTING = {"track": TRACK, "sql": CAST} | REJECTING


@pytest.fixture
def with_rejects(lake):
    lake.sql(*TABLES, insert(*ROWS))
    write(lake, SIFTING)
    run(lake)


@each_kind
def test_mended_rows_are_applied_and_the_others_stay(lake, request, kind):
    origin = origin_of(kind, request)
    origin.add(*ROWS)
    write(lake, SIFTING | {"track": origin.track, "create": True})
    run(lake)
    origin.add((4, "4"))
    lake.sql(mend("x", "2"))
    rows = retry(lake)["rows"]
    assert (rows["inserted"], rows["rejected"]) == (1, 1)
    assert retry(lake)["rows"]["inserted"] == 0
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2)]
    assert rejected(lake, "id", "v") == [(3, "y")]

    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (4, 4)]


def test_where_chooses_the_rows(lake, with_rejects):
    lake.sql(mend("x", "2"), mend("y", "3"))
    assert "nope" in retry(lake, "--where", "nope = 1", status=1)["error"]["message"]
    assert retry(lake, "--where", "false")["write_state"] == "unchanged"
    retry(lake, "--where", "`row` LIKE '%3%' OR false -- a comment")
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3)]
    assert rejected(lake) == [(2, "2")]


def test_retries_that_race_apply_each_row_once(lake, with_rejects):
    lake.sql(mend("x", "2"))
    race(lake, "rejects", "retry", FILE)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2)]
    assert rejected(lake) == [(3, "y")]


def test_a_row_that_cannot_be_read_fails_the_retry_and_loses_nothing(lake, with_rejects):
    lake.sql(mend("x", "2"), mend("y", "3"))
    for broken in ['{"id": 3, "v', '{"id": "three", "v": "3"}', '{"id": 3, "vv": "3"}', "[3]"]:
        lake.sql(f"UPDATE bad SET `row` = '{broken}' WHERE `row` LIKE '%3%'")
        assert "mended" in retry(lake, status=1)["error"]["message"]
    lake.sql("""UPDATE bad SET `row` = '{"id": 3, "v": "3"}' WHERE `row` = '[3]'""")
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 3)]
    assert rejected(lake) == []


def test_a_table_with_only_the_first_five_columns_is_widened(lake, with_rejects):
    lake.sql("ALTER TABLE bad DROP COLUMNS (rejected_by, stage, retry_id)", mend("x", "2"))
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2)]
    assert rejected(lake) == [(3, "y")]


def test_a_task_takes_only_its_own_rows_from_a_shared_table(lake):
    lake.sql(*TABLES, insert(*ROWS))
    write(lake, SIFTING, SIFTING | {"sql": CAST.replace("INTO t", "INTO u"), "create": True})
    run_all(lake)
    lake.sql(mend("x", "2"))
    assert "--task" in lake.call("rejects", "retry", FILE, status=1).stderr
    retry(lake, "--task", "task1")
    assert lake.select("SELECT id FROM t", "SELECT id FROM u") == [[(1,)], [(1,), (2,)]]
    assert rejected(lake) == [(2, "2"), (3, "y"), (3, "y")]


def test_a_row_fits_a_source_whose_columns_have_changed(lake, with_rejects):
    lake.sql("ALTER TABLE source ADD COLUMN more INT", insert((4, "4", 4)), mend("x", "2"))
    run(lake)
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (4, 4)]


def test_a_task_goes_on_after_its_target_is_rolled_back_past_a_retry(lake, with_rejects):
    before = lake.table().metadata.current_snapshot_id
    lake.sql(mend("x", "2"))
    retry(lake)
    roll_back(lake, before)
    lake.sql(insert((4, "4")), mend("y", "3"))
    run(lake)
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (3, 3), (4, 4)]
    assert rejected(lake) == []


@pytest.mark.parametrize("cause", ["rollback", "reset"])
def test_a_row_that_is_read_again_is_retried_once(lake, with_rejects, cause):
    before = lake.table().metadata.current_snapshot_id
    lake.sql(insert((4, "z")))
    run(lake)
    if cause == "rollback":
        roll_back(lake, before)
    else:
        lake.sql("TRUNCATE TABLE t")
        lake.call("reset", FILE, "--to=all")
    run(lake)
    lake.sql(mend("x", "2"), mend("z", "4"))
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (4, 4)]


def test_a_row_is_retried_once_after_anothers_refresh(lake, with_rejects):
    lake.sql("CREATE TABLE u AS SELECT 9 AS id, '9' AS v")
    other = write(lake, {"track": {"table": "u"}, "sql": CAST.replace("source", "u")}, file="o.toml", name="other")
    run(lake, "--full-refresh", file=other)
    run(lake)
    lake.sql(mend("x", "2"))
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (9, 9)]


def test_rows_of_one_key_that_nothing_orders_need_a_choice(lake):
    lake.sql(*TABLES, *(insert((1, v)) for v in ("5", "9")))
    keys = {"track": TRACK, "sql": CAST, "latest": {"key": "id"}, "rejects": "bad"}
    write(lake, keys | {"expect": {"never": "false"}})
    run(lake)
    write(lake, keys | REJECTING)
    assert "Delete all but one" in retry(lake, status=1)["error"]["message"]
    lake.sql("DELETE FROM bad WHERE `row` LIKE '%5%'")
    retry(lake)
    assert lake.pyiceberg_rows() == [(1, 9)]


def test_every_type_comes_back_as_it_went(lake):
    kinds = [*PRIMITIVES, *V3_PRIMITIVES, *NESTED]
    columns = ", ".join(f"c{n} {kind.spark}" for n, kind in enumerate(kinds))
    columns += ', keys MAP<INT, BINARY>, pairs MAP<STRUCT<d: DATE>, ARRAY<STRUCT<t: TIMESTAMP>>>, `a.b "c` STRING'
    more = "map(1, X'00'), map(named_struct('d', DATE '2020-01-01'), array(named_struct('t', now()))), '0x\\n\"'"

    def row(n: int) -> str:
        values = (kind.literal([*kind.values, None][n % (len(kind.values) + 1)], Dialect.SPARK) for kind in kinds)
        return f"({', '.join(values)}, {more})"

    create = (f"CREATE TABLE {name} ({columns}) TBLPROPERTIES ('format-version' = '3')" for name in ("source", "t"))
    lake.sql(*create, f"INSERT INTO source VALUES {', '.join(map(row, range(12)))}")
    write(lake, {"track": TRACK, "sql": COPY, "expect": {"never": "false"}, "rejects": "bad"})
    run(lake)
    write(lake, {"track": TRACK, "sql": COPY} | REJECTING)
    assert retry(lake)["rows"]["inserted"] == 12
    source, target = (sorted(map(repr, rows)) for rows in lake.sql(queries=["TABLE source", "TABLE t"]).results)
    assert target == source


@pytest.mark.parametrize(
    "keys",
    [
        {"sql": "INSERT INTO t SELECT id, CAST(v AS INT) FROM source"},
        {"track": TRACK, "sql": "INSERT OVERWRITE t SELECT id, CAST(v AS INT) FROM whole('source')"},
        {
            "track": TRACK | {"reads": "changes"},
            "component": "builtin:cdc",
            "target": "m",
            "on": "id",
            "create": True,
        },
    ],
    ids=["untracked", "whole", "mirror"],
)
def test_a_task_whose_rows_cannot_be_retried_is_refused(lake, keys):
    lake.sql(*TABLES, insert(*ROWS))
    write(lake, keys | {"expect": {"digit": "v < 'a'"}, "rejects": "bad"})
    run(lake)
    assert "; mend " in lake.call("rejects", "retry", FILE, status=1).stderr
    assert lake.rows("SELECT count(*), count(retry_id) FROM bad") == [(2, 0)]


def test_lines_of_files_stay(lake, request):
    origin = origin_of("files", request)
    origin.add((1, "1"), ("one", "1"), (2, "x"))
    write(lake, SIFTING | {"track": origin.track | {"columns": "id BIGINT, v STRING"}, "create": True})
    assert run(lake)["rows"]["rejected"] == 2
    lake.sql(mend("x", "2"))
    assert "lines of files" in " ".join(retry(lake)["notices"])
    assert lake.select("TABLE t", "SELECT stage FROM bad") == [[(1, 1), (2, 2)], [("line",)]]


def test_a_row_of_a_file_keeps_its_files_name(lake, request):
    origin = origin_of("files", request)
    origin.add((1, "x"))
    write(lake, SIFTING | {"track": origin.track, "sql": CAST.replace("id,", "_metadata.file_name,"), "create": True})
    run(lake)
    lake.sql(mend("x", "1"))
    retry(lake)
    assert lake.pyiceberg_rows() == [("0.json", 1)]
