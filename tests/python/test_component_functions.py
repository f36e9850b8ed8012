"""A component's functions, wherever a statement has an expression. DuckDB computes the same with macros."""

import signal
from contextlib import suppress
from subprocess import TimeoutExpired

import pytest
from support import kinds
from support.functions import GUEST, define_in_duckdb, digest_of, last_digests, temporary, with_section
from support.kinds import Dialect
from support.lake import in_order
from support.statements import stored_as

PLAIN = temporary("add", "shout", "or_zero", "answer", "not_negative")
COLUMNS = """CAST(id AS BIGINT) AS id, CASE WHEN id % 7 > 0 THEN id % 11 - 5 END AS n,
    CASE WHEN id % 5 > 0 THEN 'zoë' || (id % 3) END AS name"""
# The rows fill several batches of a function.
ROWS = 10_000
QUERIES = [
    "SELECT id, add(id, n), shout(name), or_zero(n), answer() FROM t",
    "SELECT add(add(id, 1), or_zero(add(n, n))), add(1, n), add(n, 1), add(n, NULL), or_zero(NULL) FROM t",
    "SELECT count(*), sum(answer()), count(add(id, n)), count(DISTINCT shout(name)) FROM t",
    "SELECT answer() FROM t",
    "SELECT id FROM t WHERE add(n, 2) = 0 OR shout(name) = 'ZOË1'",
    "SELECT id FROM t WHERE add(n, 1) IS NULL",
    "SELECT id FROM t WHERE or_zero(n) = 0",
    "SELECT id FROM t WHERE id IN (add(1, 2), answer()) OR id BETWEEN add(100, 1) AND add(answer(), 70)",
    "SELECT t.id, s.id FROM t JOIN s ON add(t.id, t.n) = add(s.id, 1)",
    "SELECT t.id, s.id FROM t FULL JOIN s ON t.id = s.id AND add(t.n, s.n) > 0",
    "SELECT a.id, b.id FROM s a JOIN s b ON add(a.id, b.id) < 200",
    # A function that makes a value of NULL must stay on its own side of an outer join.
    "SELECT t.id, or_zero(s.n) FROM t LEFT JOIN s USING (id) WHERE or_zero(s.n) = 0",
    "SELECT t.id, z, a FROM t LEFT JOIN (SELECT id, or_zero(n) AS z, answer() AS a FROM s) u USING (id)",
    "SELECT shout(name), or_zero(n), sum(add(id, n)) FROM t GROUP BY shout(name), or_zero(n)",
    "SELECT add(n, 1), add(n, 2), count(*) FROM t GROUP BY 1, 2",
    "SELECT or_zero(n), count(*) FROM t GROUP BY ROLLUP (or_zero(n))",
    "SELECT n, or_zero(n), count(*) FROM t GROUP BY ROLLUP (n)",
    "SELECT name, add(max(id), min(n)) FROM t GROUP BY ALL HAVING or_zero(min(add(id, n))) < 0",
    "SELECT count(*) FILTER (WHERE or_zero(n) > 0) FROM t",
    "SELECT DISTINCT shout(name) FROM t",
    "SELECT id FROM t ORDER BY or_zero(add(n, id % 3)) DESC, add(id, 0) LIMIT 25",
    "SELECT id, sum(add(n, 1)) OVER (PARTITION BY shout(name) ORDER BY add(id, 1)) FROM s",
    "SELECT id, or_zero(lag(n) OVER (ORDER BY id)) FROM s",
    "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY or_zero(n) ORDER BY id) = add(1, 1)",
    "SELECT id FROM t WHERE add(id, 1) IN (SELECT add(id, n) FROM s)",
    "SELECT id FROM s WHERE or_zero(n) NOT IN (SELECT add(n, 1) FROM t WHERE n > 0)",
    "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM s WHERE add(s.id, 1) = t.id AND or_zero(s.n) <= 0)",
    "SELECT id, or_zero((SELECT max(add(t.n, 1)) FROM t WHERE t.id = s.id)) FROM s",
    "SELECT id, (SELECT or_zero(max(t.n)) FROM t WHERE t.id = s.id) FROM s",
    "WITH u AS (SELECT add(id, n) AS x FROM s) SELECT x FROM u UNION ALL SELECT or_zero(x) FROM u",
    "WITH RECURSIVE r(x) AS (SELECT answer() UNION ALL SELECT add(x, 1) FROM r WHERE x < 45) SELECT * FROM r",
    "SELECT * FROM (VALUES (add(1, 2)), (answer())) v(x)",
    "SELECT * FROM range(add(1, 2))",
    "SELECT add(id, 1), answer() FROM t WHERE id < 0",
]
WRITES = [
    "UPDATE t SET n = add(n, id), name = shout(name) WHERE or_zero(n) <= 0",
    "DELETE FROM t WHERE add(n, 1) % 4 = 0",
    "INSERT INTO t VALUES (add(-1, -1), or_zero(NULL), shout('x'))",
    "INSERT INTO t SELECT add(id, 100000), or_zero(n), shout(name) FROM s",
    """MERGE INTO t USING (SELECT add(id, 1) AS id, n, name FROM s) u
       ON add(t.id, 2) = add(u.id, 1) AND or_zero(t.n) <> or_zero(u.n)
       WHEN MATCHED AND add(t.n, u.n) % 3 = 0 THEN DELETE
       WHEN MATCHED AND shout(u.name) <> 'ZOË1' THEN UPDATE SET n = add(or_zero(t.n), u.n), name = shout(u.name)
       WHEN NOT MATCHED AND or_zero(u.n) >= 0 THEN INSERT VALUES (add(u.id, 200000), answer(), shout(u.name))
       WHEN NOT MATCHED BY SOURCE AND add(t.id, t.n) % 5 = 0 THEN DELETE
       WHEN NOT MATCHED BY SOURCE AND or_zero(t.n) = 0 THEN UPDATE SET n = answer()""",
    "UPDATE t SET n = answer() WHERE add(id, 0) IN (SELECT add(id, n) FROM s)",
    "DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id = add(t.id, 3))",
]


@pytest.fixture(autouse=True)
def component(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)


def fill(lake, oracle, properties: str = "") -> None:
    queries = {
        "t": f"SELECT {COLUMNS} FROM range({ROWS}) r(id)",
        "s": f"SELECT {COLUMNS} FROM (SELECT id * 29 AS id FROM range(500) r(id))",
    }
    lake.sql(*(f"CREATE TABLE {name} {properties} AS {query}" for name, query in queries.items()))
    define_in_duckdb(oracle)
    for name, query in queries.items():
        oracle.execute(f"CREATE TABLE {name} AS {query}")


def select(lake, *queries: str, first: list[str] = PLAIN) -> list[list[tuple]]:
    results = lake.sql(*first, queries=queries).results
    return [in_order(row.values() for row in rows) for rows in results]


@pytest.mark.parametrize(
    "variables",
    # So little memory allows one thread.
    [{}, pytest.param({"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "100"}, marks=pytest.mark.slow)],
    ids=["all-threads", "one-thread"],
)
def test_queries(lake, oracle, variables):
    fill(lake, oracle)
    lake.environment |= variables
    expected = [in_order(oracle.execute(query).fetchall()) for query in QUERIES]
    widths = [len(oracle.execute(query).description) for query in QUERIES]
    # Columns of the same name would be one in JSON.
    named = [f"SELECT * FROM ({q}) q({', '.join('abcde'[:width])})" for q, width in zip(QUERIES, widths, strict=True)]
    found = select(lake, *named)
    assert [query for query, rows, right in zip(QUERIES, found, expected, strict=True) if rows != right] == []


def test_writes(lake, oracle, mode, guest):
    fill(lake, oracle, stored_as(2, mode))
    summary = "SELECT count(*) AS a, sum(id) AS b, sum(n * id) AS c, count(n) AS d FROM t"
    found = lake.sql(*PLAIN, queries=[f"{write}; {summary}" for write in WRITES]).results
    for write, [row] in zip(WRITES, found, strict=True):
        assert oracle.execute(write).fetchone() > (0,), write
        assert tuple(row.values()) == oracle.execute(summary).fetchone(), write
    assert lake.pyiceberg_rows() == in_order(oracle.execute("FROM t").fetchall())
    assert last_digests(lake.table()) == {"add": digest_of(guest)}


def test_lambdas_generators_and_arguments(lake):
    cases = {
        "transform(array(1, NULL, 3), x -> add(x, id))": [11, None, 13],
        "transform(array(array(1), array(), NULL), a -> transform(a, x -> add(x, id)))": [[11], [], None],
        "filter(array(-1, NULL, 3), x -> or_zero(x) >= 0)": [None, 3],
        "aggregate(array(1, NULL, 3), id, (sum, x) -> add(sum, or_zero(x)), sum -> add(sum, answer()))": 56,
        "transform_values(map('a', 1), (k, v) -> shout(k) || add(v, 1))": {"a": "A2"},
        "explode(array(add(id, 1)))": 11,
        "add(arg2 => id, ARG1 => 1)": 11,
        "add(1, arg2 => NULL)": None,
        "add('1', 2Y)": 3,
        "`SHOUT`(DATE '2024-02-29')": "2024-02-29",
        "IDENTIFIER('shout')('a\\0b')": "A\0B",
        "CAST(echo_decimal(1.005) AS STRING)": "1.01",
        "typeof(add(1, 2))": "bigint",
        "echo_list(array(1, NULL))": ["1", None],
        "echo_struct(named_struct('counts', map(), 'ID', id, 'tags', NULL))": {"id": 10, "tags": None, "counts": {}},
    }
    first = PLAIN + temporary("echo_decimal", "echo_list", "echo_struct")
    found = select(lake, *(f"SELECT {expression} FROM range(10, 11)" for expression in cases), first=first)
    assert dict(zip(cases, found, strict=True)) == {expression: [(value,)] for expression, value in cases.items()}


def test_every_type_comes_back_as_it_went(lake):
    by_name = {kind.spark: kind for kind in (*kinds.PRIMITIVES, *kinds.V3_PRIMITIVES)}
    same_names = ("BOOLEAN", "INT", "FLOAT", "DOUBLE", "DATE", "TIME", "STRING", "UUID", "BINARY")
    types = {name.lower(): name for name in same_names}
    types |= {"long": "BIGINT", "timestamp": "TIMESTAMP_NTZ", "timestamptz": "TIMESTAMP"}
    types |= {"timestamp_ns": "TIMESTAMP_NTZ_NS", "timestamptz_ns": "TIMESTAMP_NS"}
    values = {
        echo: [by_name[name].literal(value, Dialect.SPARK) for value in by_name[name].values]
        for echo, name in types.items()
    }
    values |= {
        "decimal": [f"CAST('{text}' AS DECIMAL(38, 2))" for text in ("-" + "9" * 36 + ".99", "0", "0.01")],
        "fixed": [f"CAST(X'{digits}' AS FIXED(4))" for digits in ("00000000", "ff00ff80")],
        "list": ["array('a', NULL, '')", "array()", "array('żółw')"],
        "map": ["map('a', 1L, '', NULL)", "map()", "map('b', -1L)"],
        "struct": [
            "named_struct('id', 1L, 'tags', array('a', NULL), 'counts', map('a', 2L))",
            "named_struct('id', NULL, 'tags', NULL, 'counts', NULL)",
        ],
    }
    # The last of each column's turns is NULL.
    columns = (
        f"CASE id % {len(own) + 1} {' '.join(f'WHEN {n} THEN {value}' for n, value in enumerate(own))} END AS c_{echo}"
        for echo, own in values.items()
    )
    lake.sql(f"CREATE TABLE t {stored_as(3, None)} AS SELECT id, {', '.join(columns)} FROM range(9000)")
    plain = ", ".join(f"c_{echo}" for echo in values)
    echoed = ", ".join(f"echo_{echo}(c_{echo}) AS c_{echo}" for echo in values)
    copy = f"CREATE TABLE u {stored_as(3, None)} AS SELECT id, {echoed} FROM t"
    # An offset makes slices of arrays, which begin within a byte of their flags.
    sliced = "(SELECT * FROM t ORDER BY id LIMIT 50 OFFSET 3)"
    queries = [f"SELECT id, {plain} FROM {name} WHERE id < 60 OR id > 8150 ORDER BY id" for name in "tu"]
    queries += [f"SELECT id, {columns} FROM {sliced} ORDER BY id" for columns in (plain, echoed)]
    found = lake.sql(*temporary(*(f"echo_{echo}" for echo in values)), copy, queries=queries).results
    assert list(map(len, found)) == [909, 909, 50, 50]
    assert repr(found[1]) == repr(found[0]) and repr(found[3]) == repr(found[2])
    assert str(lake.table("u").schema()) == str(lake.table("t").schema())


def test_a_row_that_is_guarded_or_deleted_is_not_computed(lake):
    lake.sql(f"CREATE TABLE t {stored_as(2, 'merge-on-read')} AS SELECT id, id - 2 AS n FROM range(4)")
    guarded = {
        "SELECT CASE WHEN n >= 0 THEN not_negative(n) END FROM t": [0, 1, None, None],
        "SELECT if(n < 0, 7, not_negative(n) + not_negative(n)) FROM t": [0, 2, 7, 7],
        "SELECT coalesce(if(n < 0, 7, NULL), not_negative(n)) FROM t": [0, 1, 7, 7],
        "SELECT id FROM t WHERE n >= 0 AND not_negative(n) > 0": [3],
        "SELECT id FROM t WHERE n < 0 OR not_negative(n) > 0": [0, 1, 3],
        "SELECT max(if(id > 9, not_negative(-1), 0)) FROM t": [0],
        "SELECT not_negative(-1) FROM t WHERE id > 9": [],
        """MERGE INTO t USING t s ON t.id = s.id WHEN MATCHED AND s.n < 0 THEN DELETE
           WHEN MATCHED AND not_negative(s.n) > 0 THEN UPDATE SET n = not_negative(t.n) + 4;
           SELECT n FROM t WHERE not_negative(n) >= 0""": [0, 5],
    }
    assert select(lake, *guarded) == [[(value,) for value in values] for values in guarded.values()]


def test_temporary_functions_in_views_and_in_each_other(lake):
    steps = {
        "CREATE TEMPORARY FUNCTION twice(x BIGINT) RETURNS BIGINT RETURN add(x, x); SELECT twice(twice(2))": 8,
        "CREATE TEMPORARY VIEW v AS SELECT twice(id) AS x FROM range(4); SELECT add(sum(x), 1) FROM v": 13,
        "CREATE TEMPORARY FUNCTION IF NOT EXISTS twice AS 'or_zero' USING COMPONENT 'guest.wasm'; SELECT twice(3)": 6,
        "CREATE OR REPLACE TEMPORARY FUNCTION twice AS 'or_zero' USING COMPONENT 'guest.wasm'; SELECT twice(3)": 3,
        "CREATE OR REPLACE TEMPORARY FUNCTION twice(x INT) RETURNS INT RETURN x * 2; SELECT twice(3)": 6,
        "CREATE TEMPORARY FUNCTION upper AS 'echo_string' USING COMPONENT 'guest.wasm'; SELECT upper('a')": "a",
        "DROP TEMPORARY FUNCTION upper; SELECT upper('a')": "A",
    }
    assert select(lake, *steps) == [[(value,)] for value in steps.values()]


def test_the_clock_and_random_numbers_are_the_same_in_every_row_and_process(lake):
    query = f"SELECT DISTINCT now_micros(), random_long() FROM range({ROWS})"
    first, second = (select(lake, query, first=temporary("now_micros", "random_long"))[0] for _ in range(2))
    assert first == second and [clock for clock, _ in first] == [0]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("SELECT add(1)", "needs its argument `arg2`"),
        ("SELECT add(1, arg1 => 2)", "each once"),
        ("SELECT add(true, 2)", "`arg1` to be bigint"),
        ("SELECT add(9223372036854775807, 1)", "the sum overflows"),
        ("SELECT add(DISTINCT 1, 2)", "no aggregate"),
        ("SELECT add(1, 2) OVER ()", "OVER"),
        ("SELECT try_cast(not_negative(-1) AS INT)", "-1 is negative"),
        ("CREATE VIEW v AS SELECT add(1, 2) AS x", "temporary"),
        ("CREATE TEMPORARY FUNCTION ADD USING COMPONENT 'guest.wasm'", "already exists"),
        ("CREATE TEMPORARY FUNCTION shuot USING COMPONENT 'guest.wasm'", "Did you mean `shout`"),
        ("CREATE TEMPORARY FUNCTION say USING COMPONENT 'guest.wasm' LIMITS ('colour' = '1s')", "colour"),
        ("DROP TEMPORARY FUNCTION add; SELECT add(1, 2)", "`add`"),
    ],
)
def test_a_mistake_is_named(lake, statement, words):
    assert words in lake.error_of(*temporary("add", "not_negative"), statement).split("\n")[0]


def test_a_write_whose_function_fails_late_commits_nothing(lake):
    lake.sql(f"CREATE TABLE t AS SELECT id FROM range({ROWS})")
    message = lake.error_of(*PLAIN, f"UPDATE t SET id = not_negative({ROWS} - 2 - id)")
    assert "-1 is negative" in message and len(lake.table().snapshots()) == 1


def test_a_component_reads_its_own_files_and_no_others(lake, guest):
    (lake.folder / "files.wasm").write_bytes(with_section(guest, "serac-file:/data/a.txt", b"mine"))
    outside = lake.folder / "outside.txt"
    outside.write_text("the host's")
    calls = ["read_file('/data/a.txt')", "list_files('/')", f"read_file('{outside}')", "write_file('/data/a.txt')"]
    first = temporary("read_file", "list_files", "write_file", component="files.wasm")
    [[(own, listed, *refused)]] = select(lake, f"SELECT {', '.join(calls)}", first=first)
    assert (own, listed) == ("mine", "data") and [text[:6] for text in refused] == ["error:"] * 2


def test_ctrl_c_ends_a_statement_in_an_endless_function(lake):
    lake.sql("CREATE TABLE t (id BIGINT)")
    create = "CREATE TEMPORARY FUNCTION endless_loop USING COMPONENT 'guest.wasm' LIMITS ('call_time' = '1h')"
    script = f"{create}; INSERT INTO t VALUES (1); INSERT INTO t SELECT endless_loop(id) FROM t"
    with lake.started("sql", script) as process:
        assert "1 inserted" in process.stderr.readline()
        with suppress(TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (1, -signal.SIGINT)
    assert lake.pyiceberg_rows() == [(1,)]
