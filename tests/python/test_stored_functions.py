"""Functions that a namespace keeps, with their code, in its table `serac_functions`."""

import random
from contextlib import ExitStack

import pyarrow as pa
import pytest
from support.functions import GUEST, digest_of, last_digests, stored, temporary, with_edition, with_section

REPLACE = "CREATE OR REPLACE FUNCTION"


@pytest.fixture(autouse=True)
def component(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)


def values(lake, *queries: str) -> list:
    return [value for [(value,)] in lake.select(*queries)]


def kept(lake) -> list[tuple]:
    return lake.pyiceberg_rows("serac_functions", selected_fields=("name", "export"))


def test_a_function_outlasts_its_process_and_its_file(lake, guest):
    lake.sql(stored("Loud", "shout"))
    (lake.folder / GUEST).unlink()
    lake.sql("CREATE TABLE t AS SELECT loud('a') AS a, LOUD('b') AS b, local.default.loud('c') AS c")
    assert lake.pyiceberg_rows() == [("A", "B", "C")]
    assert last_digests(lake.table()) == {"local.default.loud": digest_of(guest)}
    [row] = lake.table("serac_functions").scan().to_arrow().to_pylist()
    assert (row["name"], row["export"], row["digest"], row["code"]) == ("loud", "shout", digest_of(guest), guest)
    assert ("loud",) in [row[:1] for row in lake.rows("SHOW FUNCTIONS")]


def test_replacing_and_dropping(lake):
    lake.sql(stored("f", "shout"), stored("other", "answer"))
    assert "already exists" in lake.error_of(stored("F", "echo_string"))
    assert "no function `absent`" in lake.error_of(stored("f", "absent", create=REPLACE))
    steps = [
        stored("f", "echo_string", create="CREATE FUNCTION IF NOT EXISTS"),
        stored("f", "shout", create=REPLACE),
        stored("f", "echo_string", create=REPLACE),
        stored("f", "shout", create="CREATE TEMPORARY FUNCTION"),
        "DROP TEMPORARY FUNCTION f",
    ]
    assert values(lake, *(f"{step}; SELECT f('a')" for step in steps)) == ["A", "A", "a", "A", "a"]
    lake.sql("DROP FUNCTION F", "DROP FUNCTION IF EXISTS f")
    assert kept(lake) == [("other", "answer")]
    assert "no stored function" in lake.error_of("DROP FUNCTION f")
    assert "`f`" in lake.error_of("SELECT f('a')")
    assert "would hide" in lake.error_of(stored("upper", "shout"))


def test_a_view_calls_the_function_of_its_own_namespace(lake):
    lake.sql(
        "CREATE NAMESPACE shop",
        stored("f", "echo_string"),
        stored("shop.f", "shout"),
        "USE shop",
        "CREATE VIEW v AS SELECT f('a') || default.f('b') AS x",
        "CREATE VIEW default.outer_view AS SELECT x || f('c') AS x FROM v",
    )
    expected = {
        "SELECT f('a') || shop.f('a')": "aA",
        "SELECT x || f('c') FROM shop.v": "Abc",
        "SELECT x FROM outer_view": "AbC",
        "CREATE TEMPORARY VIEW w AS SELECT f('a') AS x; USE shop; SELECT x || f('a') FROM w": "aA",
        "CREATE TEMPORARY FUNCTION g(x STRING) RETURNS STRING RETURN f(x); USE default; SELECT g('a') || f('a')": "Aa",
        "CREATE TEMPORARY FUNCTION f(x STRING) RETURNS STRING RETURN '!'; SELECT x || f('c') FROM shop.v": "Ab!",
        f"{stored('f', 'say', create='CREATE OR REPLACE TEMPORARY FUNCTION')}; SELECT x || f('c') FROM shop.v": "Abc",
        f"{stored('shop.f', 'echo_string', create=REPLACE)}; SELECT x FROM shop.v": "ab",
    }
    assert values(lake, *expected) == list(expected.values())


def test_a_namespace_keeps_its_case_where_case_counts(lake):
    sensitive = "SET spark.sql.caseSensitive = true"
    lake.sql(sensitive, "CREATE NAMESPACE Shop", stored("Shop.f", "shout"))
    assert values(lake, "SELECT shop.f('a')") == ["A"]
    lake.sql(sensitive, "CREATE NAMESPACE shop", stored("shop.f", "echo_string"))
    [[row]] = lake.sql(sensitive, queries=["SELECT Shop.f('a') AS upper, shop.f('a') AS lower"]).results
    assert row == {"upper": "A", "lower": "a"}


def test_each_function_of_a_statement_has_its_own_code_and_limits(lake, guest):
    editions = {name: with_edition(guest, name) for name in ("old", "new")}
    for name, content in editions.items():
        (lake.folder / f"{name}.wasm").write_bytes(content)
    lake.sql(
        *(stored(name, "read_file", f"{name}.wasm") for name in editions),
        stored("small", "huge_answer") + " LIMITS ('output' = '1MB')",
        stored("roomy", "huge_answer"),
    )
    lake.sql("CREATE TABLE t AS SELECT old(path) AS a, new(path) AS b FROM VALUES ('/edition') v(path)")
    assert lake.pyiceberg_rows() == [("old", "new")]
    assert last_digests(lake.table()) == {f"local.default.{name}": digest_of(code) for name, code in editions.items()}
    assert values(lake, "SELECT length(small(0)) + length(roomy(2))") == [2 << 20]
    assert "output" in lake.error_of("SELECT length(roomy(0)) + length(small(2))")


@pytest.mark.parametrize("has_table", [False, True], ids=["first-function", "later-function"])
def test_of_racing_creators_one_wins(lake, has_table):
    lake.sql(stored("earlier", "answer") if has_table else temporary("answer")[0])
    creations = [("f", "shout"), ("f", "say"), ("f", "echo_string"), ("g", "add")]
    with ExitStack() as stack:
        started = [stack.enter_context(lake.started("sql", stored(*creation))) for creation in creations]
        errors = [process.communicate()[1] for process in started]
    winners = [creation for creation, process in zip(creations, started, strict=True) if process.returncode == 0]
    assert [name for name, _ in winners] == ["f", "g"], errors
    assert sum("the function `local.default.f` already exists" in text for text in errors) == 2
    assert kept(lake) == [("earlier", "answer")] * has_table + winners


@pytest.mark.slow
def test_a_large_component_is_kept_whole(lake, guest):
    large = with_edition(with_section(guest, "padding", random.Random(0).randbytes(24 << 20)), "large")
    (lake.folder / "large.wasm").write_bytes(large)
    lake.sql(stored("small", "answer"), stored("big", "read_file", "large.wasm"))
    assert values(lake, "SELECT big('/edition') || small()") == ["large42"]
    [code] = lake.table("serac_functions").scan("name = 'big'").to_arrow()["code"].to_pylist()
    assert digest_of(code) == digest_of(large)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE serac_functions SET code = substring(code, 1, 1000)",
        "UPDATE serac_functions SET limits = 'none'",
        "INSERT INTO serac_functions SELECT name, 'echo_string', limits, digest, code FROM serac_functions",
    ],
    ids=["code", "limits", "two-rows"],
)
def test_a_damaged_function_is_refused_until_it_is_created_again(lake, damage):
    lake.sql(stored("f", "shout"), damage)
    assert "damaged" in lake.error_of("SELECT f('a')")
    assert values(lake, f"DROP FUNCTION f; {stored('f', 'shout')}; SELECT f('a')") == ["A"]


def test_a_foreign_table_of_that_name_is_left_alone_and_hinders_no_other_statement(lake):
    rows = pa.table({"name": ["f"], "code": [b"theirs"]})
    lake.catalog.create_table(("default", "serac_functions"), rows.schema).append(rows)
    for statement in (stored("f", "shout", create=REPLACE), "DROP FUNCTION f", "SELECT f('a')"):
        assert "not a table of functions" in lake.error_of(statement)
    assert lake.pyiceberg_rows("serac_functions") == [("f", b"theirs")]
    expected = {
        "SELECT max(if(id > 0, nvl(id, 0), 0)) FROM range(3)": 2,
        "SELECT explode(transform(array(1), x -> int(x) + extract(DAY FROM DATE '2024-01-02')))": 3,
        "SELECT count(*) FROM table_changes('serac_functions', 1)": 1,
        "SELECT grouping(id) + row_number() OVER (ORDER BY id) FROM range(1) GROUP BY GROUPING SETS ((id))": 1,
        "CREATE TABLE t PARTITIONED BY (bucket(2, id), truncate(3, id)) AS SELECT 7 AS id; SELECT id FROM t": 7,
        f"{temporary('answer')[0]}; SELECT answer()": 42,
    }
    assert values(lake, *expected) == list(expected.values())
