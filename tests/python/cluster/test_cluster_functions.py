"""Executors call a statement's functions, and take its typed parameters."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from spread import AFTER, on_one_machine, stock, strays
from support.functions import GUEST, digest_of, last_digests, stored, temporary

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("both_work")]

MERGE = """MERGE INTO t USING (SELECT plus(id, 1) AS id, n FROM s) s ON plus(t.id, 1) = s.id
    WHEN MATCHED AND plus(t.n, s.n) >= 0 THEN UPDATE SET n = plus(t.n, s.n)
    WHEN NOT MATCHED THEN INSERT VALUES (plus(s.id, -1), s.n)"""


@pytest.fixture(autouse=True)
def tables(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)
    stock(lake)


def with_functions(sql: str, **functions: str) -> str:
    lines = (f"{name} = {{ component = '{GUEST}', {keys} }}" for name, keys in functions.items())
    return f"track.table = 's'\nsql = '''{sql}'''\n[functions]\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("create", "name"), [("CREATE TEMPORARY FUNCTION", "plus"), ("CREATE FUNCTION", "local.default.plus")]
)
def test_a_statements_function(lake, guest, create, name):
    lake.sql(stored("plus", "add", create=create), MERGE)
    assert (lake.pyiceberg_rows(), last_digests(lake.table())) == (AFTER, {name: digest_of(guest)})


def test_a_stored_views_function_and_a_temporary_one_of_the_same_name(lake):
    with on_one_machine(lake):
        lake.sql(stored("f", "or_zero"), "CREATE VIEW v AS SELECT f(nullif(id, 1)) AS id FROM t")
    copy = "CREATE TABLE u AS SELECT id, f(id, 1) AS n FROM v"
    lake.sql(stored("f", "add", create="CREATE TEMPORARY FUNCTION"), copy)
    assert lake.pyiceberg_rows("u") == [(0, 1), (0, 1), *((id, id + 1) for id in range(2, 400))]


def test_a_workloads_functions_report_from_the_executors(lake, guest):
    sql = MERGE.replace("plus(t.n, s.n) >=", "length(say('row ' || s.id)) >=")
    report = lake.run_task(with_functions(sql, plus="function = 'add'", say="function = 'say'"))
    [used] = report["functions"]
    assert (sorted(used["names"]), used["digest"], report["cluster"]["executors"]) == (
        ["plus", "say"],
        digest_of(guest),
        2,
    )
    assert sorted(used["log"].splitlines()) == sorted(f"row {id}" for id in range(1, 400, 2))
    assert lake.pyiceberg_rows() == AFTER


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("function = 'not_negative'", "is negative"),
        ("function = 'endless_loop', limits.call_time = '300ms'", "call_time"),
        ("function = 'or_zero', limits.run_output = '1900B'", "run_output"),
    ],
    ids=["error", "limit-of-a-call", "limit-of-all-executors"],
)
def test_a_function_that_fails_moves_nothing(lake, keys, words):
    sql = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = f(-s.n) "
    sql += "WHEN NOT MATCHED THEN INSERT VALUES (s.id, f(s.n))"
    assert words in lake.run_task(with_functions(sql, f=keys), status=1)["error"]["message"]
    assert (len(lake.table().snapshots()), strays(lake)) == (1, set())


def test_typed_parameters(lake):
    values = {"big": 2**53 + 1, "price": Decimal("1.10"), "at": datetime(2024, 2, 29, tzinfo=UTC), "bytes": b"\0\xff"}
    row = pa.Table.from_pylist([values | {"nothing": None}])
    with pa.ipc.new_stream(lake.folder / "row.arrow", row.schema) as stream:
        stream.write(row)
    columns = ", ".join(f":{name} AS `{name}`" for name in values)
    script = (
        f"{temporary('add')[0]}; CREATE TABLE u AS SELECT add(id, coalesce(:nothing, :big)) AS id, {columns} FROM t"
    )
    lake.call("sql", "--parameters", "row.arrow", script=script)
    assert lake.pyiceberg_rows("u") == [(id + values["big"], *values.values()) for id in range(400)]
