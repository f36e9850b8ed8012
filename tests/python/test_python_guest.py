"""Python components, from their source to a run. Each is slow to compile, so one holds many checks."""

import json
import shutil
from pathlib import Path

import pytest
from support.lake import Lake

PROJECTS = Path(__file__).parent / "python_guests"
STAMP_BYTES = 53
PRIVATE = {
    ".env": "TOKEN=private-1",
    "shop/client_secret.json": '"private-2"',
    "shop/deploy": "-----BEGIN PRIVATE KEY-----\nprivate-3",
    "shop/orders.jsonl": '"private-4"',
    "customers.csv": "private-5",
    "workload.toml": "# private-6",
}


@pytest.fixture(scope="module")
def builder(binary, compiled, tmp_path_factory):
    lake = Lake(binary, tmp_path_factory.mktemp("builder"), compiled)
    yield lake
    lake.catalog.close()


def build(builder, project: Path) -> Path:
    return Path(builder.call("build", str(project)).stdout.strip())


@pytest.fixture(scope="module")
def functions(builder) -> Path:
    project = shutil.copytree(PROJECTS / "functions", builder.folder / "functions")
    for name, text in PRIVATE.items():
        (project / name).write_text(text)
    return build(builder, project)


def declare(component: Path, *names: str) -> list[str]:
    return [f"CREATE TEMPORARY FUNCTION {name} USING COMPONENT '{component}'" for name in names]


def test_both_levels_of_function_take_and_give_sql_types(lake, functions):
    query = """SELECT plus(a, b) AS sum, split_bill(CAST(a AS DECIMAL(9,2)), names) AS shares
               FROM VALUES (1, 2, array('x', 'y')), (NULL, 2, array('x')), (3, NULL, NULL) AS v(a, b, names)"""
    [rows] = lake.sql(*declare(functions, "plus", "split_bill"), queries=[query]).results
    halves = [{"name": "x", "amount": 0.5}, {"name": "y", "amount": 0.5}]
    assert rows == [{"sum": 3, "shares": halves}, {"sum": None, "shares": None}, {"sum": None, "shares": None}]


def test_files_time_zones_and_packages_with_a_fallback_work_in_a_call(lake, functions):
    [[row]] = lake.sql(*declare(functions, "look_around"), queries=["SELECT look_around() AS seen"]).results
    assert json.loads(row["seen"]) == {
        "open": "included\n",
        "pathlib": "hello\n",
        "resources": "hello\n",
        "at import": "read early\n",
        "listed": ["__init__.py", "greeting.txt"],
        "version": "3.0.4",
        "zoneinfo": [1, 2],
        "dateutil": [1, 2],
        "dateutil, recent": [-3, -3],
        "yaml": {"a": [1]},
        "markupsafe": "&lt;",
        "late standard module": "/python/colorsys.py",
    }


def test_private_files_stay_out_of_the_component(lake, functions):
    component = functions.read_bytes()
    assert b"included\n" in component
    assert [n for n in range(1, len(PRIVATE) + 1) if b"private-%d" % n in component] == []
    error = lake.error_of(*declare(functions, "read"), "SELECT read('customers.csv')")
    assert "does not hold `customers.csv`. Add it to `include`" in error


@pytest.mark.parametrize(
    ("name", "limits", "problem", "line"),
    [
        ("recurse_through_c", "stack = '1MiB'", "`limits.stack`", "return recurse_through_c(n + 1)"),
        ("recurse_through_c", "", "RecursionError", "return recurse_through_c(n + 1)"),
        ("parse_deep_json", "", "RecursionError", 'json.loads("[" * 1_000_000)'),
        ("ask_for_much", "memory = '64MiB'", "memory limit of 64 MiB", "bytes(n << 30)"),
        ("grow_a_dict", "memory = '64MiB'", "memory limit of 64 MiB", "seen[len(seen)] = [n]"),
        ("grow_a_chain", "memory = '64MiB'", "memory limit of 64 MiB", "chain = (chain, n)"),
    ],
)
def test_a_stack_or_memory_failure_shows_its_line(lake, functions, name, limits, problem, line):
    lake.sql("CREATE TABLE s AS SELECT 1 AS n", "CREATE TABLE t (n BIGINT)")
    workload = f"""name = 'w'
        functions.{name} = {{ component = '{functions}', limits = {{ {limits} }} }}
        [[task]]
        name = 'fail'
        track.table = 's'
        sql = 'INSERT INTO t SELECT {name}(n) FROM s'"""
    (lake.folder / "w.toml").write_text(workload)
    error = lake.call("run", "w.toml", status=1).stderr
    assert problem in error
    assert 'File "failing.py", line' in error
    assert line in error


def test_the_stamp_follows_the_source_and_nothing_else(builder, functions):
    stamp = functions.read_bytes()[-STAMP_BYTES:]
    project = shutil.copytree(PROJECTS / "functions", builder.folder / "other place/renamed")
    (project / "out.csv").write_text("left by a run")
    builder.sql("CREATE TABLE left_by_a_run AS SELECT 1 AS n")
    shutil.copytree(builder.home, project / "shop/lake")
    assert build(builder, project).read_bytes()[-STAMP_BYTES:] == stamp
    assert "Building" not in builder.call("build", str(project)).stderr

    (project / "early.txt").write_text("changed")
    assert build(builder, project).read_bytes()[-STAMP_BYTES:] != stamp


def test_an_import_that_reads_a_secret_fails_the_build(lake):
    lake.call("new", "leaky", "--lang", "python")
    (lake.folder / "leaky/.env").write_text("TOKEN=1")
    with (lake.folder / "leaky/task.py").open("a") as task:
        task.write("SETTINGS = open('.env').read()\n")
    assert "an import reads .env, which is hidden" in lake.call("build", "leaky", status=1).stderr
    assert not (lake.folder / "leaky/leaky.wasm").exists()


def test_a_package_that_needs_its_native_code_is_refused_by_name(lake):
    lake.call("new", "native", "--lang", "python")
    manifest = lake.folder / "native/pyproject.toml"
    manifest.write_text(manifest.read_text().replace("[]", '["ujson==5.11.0", "MarkupSafe==3.0.4"]'))
    assert "native code in `ujson` 5.11.0, with no fallback" in lake.call("build", "native", status=1).stderr


def test_a_task_counts_and_takes_the_rows_that_its_source_lacks(builder):
    project = shutil.copytree(PROJECTS / "task", builder.folder / "task")
    builder.sql(
        "CREATE TABLE s AS SELECT id, 1L AS n FROM range(0, 30000)",
        "CREATE TABLE t AS SELECT id, id % 2 AS n FROM range(10000, 50000)",
    )
    settings = f"source = 'SELECT * FROM s'\ncomponent = '{build(builder, project)}'\ntarget = 't'\non = 'id'"
    assert builder.run_task(settings)["component"]["counters"] == {"seen": 30000, "gone": 20000}
    assert builder.rows("SELECT n, count(*), min(id), max(id) FROM t GROUP BY n") == [
        (-1, 10000, 30001, 49999),
        (1, 30000, 0, 29999),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "names"), [("task", ["Ada", "Grace"]), ("function", ["ADA", "GRACE"])])
def test_a_template_runs_as_it_stands(lake, kind, names):
    lake.call("new", "fresh", "--lang", "python", "--kind", kind)
    lake.call("test", "fresh")
    lake.call("run", "fresh/workload.toml")
    assert lake.rows("SELECT name FROM customers") == [(name,) for name in names]
