"""Components in TypeScript, from `serac new` to a table. guest-sdk/typescript/tests has the SDK's own tests."""

import json
import os
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from support.lake import Lake
from support.servers import ROOT, install
from test_docs import blocks_of, run_page

SOURCES = Path(__file__).parent / "typescript"

# Each column's type, a value at one end of it, and one at the other.
COLUMNS = {
    "flag": ("BOOLEAN", "true", "false"),
    "small": ("INT", "-2147483648", "2147483647"),
    "large": ("BIGINT", "-9223372036854775808", "9223372036854775807"),
    "single": ("FLOAT", "float('NaN')", "float(0.1)"),
    "twice": ("DOUBLE", "double('-Infinity')", "0.1D"),
    "exact": ("DECIMAL(38,2)", f"-{'9' * 36}.99", "92233720368547758.08"),
    "day": ("DATE", "DATE '0001-01-01'", "DATE '9999-12-31'"),
    "clock": ("TIME", "TIME '00:00:00'", "TIME '23:59:59.999999'"),
    "instant": ("TIMESTAMP", "TIMESTAMP '1969-12-31 23:59:59.999999'", "TIMESTAMP '9999-12-31 23:59:59.999999'"),
    "wall": ("TIMESTAMP_NTZ", "TIMESTAMP_NTZ '0001-01-01 00:00:00.000001'", "TIMESTAMP_NTZ '2024-02-29 12:00:00'"),
    "fine": ("TIMESTAMP_NS", "CAST('1969-12-31 23:59:59.999999999' AS TIMESTAMP_NS)", "NULL"),
    "fine_wall": ("TIMESTAMP_NTZ_NS", "CAST('2262-01-01 00:00:00.000000001' AS TIMESTAMP_NTZ_NS)", "NULL"),
    "words": ("STRING", "''", "'\ufeffZoë 😀 %41'"),
    "__proto__": ("STRING", "'plain'", "'%41'"),
    "token": ("UUID", "CAST('f79c3e09-677c-4bbd-0000-3f349cb785e7' AS UUID)", "NULL"),
    "bytes": ("BINARY", "X''", "X'00FF'"),
    "pair": ("FIXED(2)", "CAST(X'00FF' AS FIXED(2))", "NULL"),
    "tags": ("ARRAY<ARRAY<STRING>>", "array(array('a', NULL), NULL)", "array()"),
    "counts": ("MAP<STRING, BIGINT>", "map('__proto__', 1, 'b', NULL)", "map('', 2)"),
    "point": ("STRUCT<x: INT NOT NULL, y: STRING>", "named_struct('x', 1, 'y', 'a')", "named_struct('x', 2, 'y', '')"),
}


@pytest.fixture(scope="module", autouse=True)
def node():
    with pytest.MonkeyPatch.context() as patch:
        if not (shutil.which("node") and shutil.which("npm")):
            patch.setenv("PATH", str(install("nodejs=22") / "bin"), prepend=os.pathsep)
        yield


def new(lake, kind="task", name="project"):
    lake.call("new", name, "--lang", "typescript", "--kind", kind)
    return lake.folder / name


def build(lake, project):
    return Path(lake.call("build", str(project)).stdout.strip())


@pytest.fixture(scope="module")
def components(node, binary, compiled, tmp_path_factory):
    lake = Lake(binary, tmp_path_factory.mktemp("typescript"), compiled)
    built = {}
    for kind, file in [("task", "task.ts"), ("function", "functions.ts")]:
        project = new(lake, kind, kind)
        shutil.copy(SOURCES / file, project)
        built[kind] = build(lake, project)
    lake.catalog.close()
    return built


def place_of(file, mark):
    lines = (SOURCES / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return f"{file}:{number}"


def run(lake, components, config, status=0, more=""):
    settings = f'source = "SELECT * FROM s"\ncomponent = "{components["task"]}"\ntarget = "t"\non = ["id"]\n'
    return lake.run_task(f"{settings}config = {{ {config} }}\n{more}", status)


def small_tables(lake):
    lake.sql(*(f"CREATE TABLE {name} (id BIGINT, v STRING)" for name in "st"), "INSERT INTO s VALUES (1, 'a')")


def test_every_type_comes_back_as_it_was(lake, components):
    columns = ", ".join(f"`{name}` {kind}" for name, (kind, *_) in COLUMNS.items())
    lake.sql(
        *(f"CREATE TABLE {name} (id BIGINT, {columns}) TBLPROPERTIES ('format-version' = '3')" for name in "st"),
        *(f"INSERT INTO s VALUES ({n}, {', '.join(values[n] for values in COLUMNS.values())})" for n in (1, 2)),
        "INSERT INTO s (id) VALUES (3)",
        "INSERT INTO t (id, words) VALUES (2, 'old')",
    )
    run(lake, components, 'mode = "echo"')
    source, target = lake.sql(queries=[f"SELECT * FROM {name} ORDER BY id" for name in "st"]).results
    assert len(source) == 3
    assert target == source


def test_a_task_takes_repeats_and_unmatched_rows_and_counts_exactly(lake, components):
    small_tables(lake)
    lake.sql("INSERT INTO s VALUES (1, 'z'), (NULL, 'n')", "INSERT INTO t VALUES (-1, 'goes'), (5, 'stays')")
    report = run(lake, components, f'mode = "echo", big = {2**53 + 1}', more='order_by = "v"\nrejects = "bad"')
    assert lake.rows("SELECT * FROM t") == [(1, "z"), (5, "stays")]
    assert report["rows"]["rejected"] == 1
    assert report["component"]["counters"] == {"big": 2**53 + 1}


def test_each_run_has_its_own_random_numbers_a_stopped_clock_and_a_log(lake, components):
    small_tables(lake)
    seen = []
    for _ in range(2):
        report = run(lake, components, 'mode = "surroundings"')
        assert report["component"]["log"] == f"Zoë has Map [[1n, [null]]] {'x' * 5000}\n"
        seen.append(json.loads(lake.rows("SELECT v FROM t")[0][0]))
    numbers, tokens, stopped = zip(*seen, strict=True)
    assert len(set(numbers)) == len(set(tokens)) == 2
    assert all(0 <= number < 1 for number in numbers)
    assert stopped == (True, True)


@pytest.mark.parametrize(
    ("mode", "cause", "mark"),
    [
        ("throw", "RangeError: Zoë \ufffd long", "throw"),
        ("null", "TypeError: cannot read property 'name' of null", "null"),
        ("locale", "`toLocaleString` needs locales", "locale"),
        ("stack", "limits.stack", "stack"),
        ("memory", "limits.memory", "memory"),
        ("crumbs", "limits.memory", "crumbs"),
    ],
)
def test_a_failure_names_the_authors_line(lake, components, mode, cause, mark):
    small_tables(lake)
    limits = 'limits = { memory = "32MB", stack = "1MB" }'
    message = run(lake, components, f'mode = "{mode}"', status=1, more=limits)["error"]["message"]
    assert cause in message
    assert place_of("task.ts", mark) in message
    assert ".serac-sdk" not in message


def test_endless_recursion_names_its_line_when_the_engines_own_stack_ends_first(lake, components):
    small_tables(lake)
    message = run(lake, components, 'mode = "stack"', status=1, more='limits.stack = "16MB"')["error"]["message"]
    assert "calls are nested" in message
    assert place_of("task.ts", "stack") in message


def declare(components, *names):
    return [f"CREATE TEMPORARY FUNCTION {name} USING COMPONENT '{components['function']}'" for name in names]


def test_functions_keep_every_digit_and_are_pure(lake, components):
    line = f"named_struct('name', 'a', 'price', {'4' * 36}.01)"
    query = f"""SELECT next_id(9007199254740992), next_id(NULL), CAST(total(array({line}, NULL, {line})) AS STRING),
        spell(TIMESTAMP '1969-12-31 23:59:59.999999Z', DATE '0001-02-03',
              CAST('f79c3e09-677c-4bbd-0000-3f349cb785e7' AS UUID)),
        through_bytes('Zoë😀', 6), halve(3)"""
    draws = "SELECT count(DISTINCT draw(id)), max(draw(id)) < 1 FROM range(20000)"
    names = ["next_id", "total", "spell", "through_bytes", "halve", "draw"]
    [values], [drawn] = lake.sql(*declare(components, *names), queries=[query, draws]).results
    spelled = "1969-12-31T23:59:59.999999Z 0001-02-03 f79c3e09-677c-4bbd-0000-3f349cb785e7"
    assert list(values.values()) == [2**53 + 1, None, f"{'8' * 36}.02", spelled, "Zoë\ufffd", Decimal("1.5")]
    assert list(drawn.values()) == [1, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("next_id(9223372036854775807)", "takes a bigint that fits in 64 bits, and was given 9223372036854775808n"),
        ("first_unit('😀')", "takes a string with no lone surrogate"),
        ("read_json('{')", place_of("functions.ts", "read_json")),
    ],
)
def test_a_function_that_fails_says_why(lake, components, call, message):
    assert message in lake.error_of(*declare(components, call.partition("(")[0]), f"SELECT {call}")


@pytest.mark.parametrize(("kind", "names"), [("task", ["Ada", "Grace"]), ("function", ["ADA", "GRACE"])])
def test_a_template_runs_as_it_stands(lake, kind, names):
    project = new(lake, kind)
    subprocess.run("npm install --ignore-scripts && npm test", shell=True, cwd=project, check=True)
    lake.call("test", str(project))
    lake.call("run", str(project / "workload.toml"))
    assert lake.rows("SELECT * FROM customers") == list(enumerate(names, 1))


def test_the_example_prints_its_expected_rows(lake):
    name = "typescript-phone-numbers"
    leftovers = shutil.ignore_patterns(".serac*", "node_modules", "*.wasm")
    folder = shutil.copytree(ROOT / "examples" / name, lake.folder / name, ignore=leftovers)
    (lake.folder / "serac").symlink_to(lake.binary)
    environment = lake.environment | {"PATH": f"{lake.folder}{os.pathsep}{os.environ['PATH']}"}
    assert (folder / "expected.csv").read_text() in run_page(folder / "README.md", folder, environment)
    assert lake.rows("SELECT count(*) FROM sign_ups_rejected") == [(1,)]


def test_the_code_in_the_docs_builds_and_passes_its_test(lake):
    project = new(lake)
    task, unit_test, functions = blocks_of(ROOT / "docs/guides/typescript-component.md", "ts")
    (project / "tests/task.test.ts").write_text(unit_test)
    for code in [*blocks_of(ROOT / "docs/reference/typescript.md", "ts"), task]:
        (project / "task.ts").write_text(code)
        build(lake, project)
    subprocess.run("npm install --ignore-scripts && npm test", shell=True, cwd=project, check=True)
    project = new(lake, "function", "texts")
    (project / "functions.ts").write_text(functions)
    build(lake, project)


def test_the_stamp_follows_the_code_and_not_its_folder_or_line_ends(lake):
    first = new(lake, name="first")
    component = build(lake, first)
    stamp = component.read_bytes()[-50:]
    assert "Building" not in lake.call("build", str(first)).stderr

    second = new(lake, name="a folder/Zoë's")
    for name in ["task.ts", "package.json", "tsconfig.json"]:
        text = (second / name).read_text()
        (second / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert build(lake, second).read_bytes()[-50:] == stamp

    (first / "task.ts").write_text((first / "task.ts").read_text().replace("update()", "null"))
    assert build(lake, first).read_bytes()[-50:] != stamp


def add_package(project, files, **manifest):
    """A dependency named `helper`, from a folder that is packed as the registry's are."""
    folder = project.parent / "package"
    folder.mkdir()
    for name, text in {"package.json": json.dumps({"name": "helper", "version": "1.0.0"} | manifest), **files}.items():
        (folder / name).write_text(text)
    archive = shutil.make_archive(str(project / "helper"), "gztar", project.parent, "package")
    own = {"serac": {"task": "task.ts"}, "dependencies": {"helper": f"file:{archive}"}}
    (project / "package.json").write_text(json.dumps(own))
    (project / "task.ts").write_text(f'import "helper";\n{(project / "task.ts").read_text()}')


def test_a_packages_scripts_do_not_run_and_its_optional_parts_of_node_are_left_out(lake):
    project = new(lake)
    witness = lake.folder / "ran"
    scripts = dict.fromkeys(["preinstall", "install", "postinstall", "prepare"], f"touch '{witness}'")
    add_package(project, {"index.js": 'try { require("fs"); } catch {}', "index.d.ts": ""}, scripts=scripts)
    build(lake, project)
    assert not witness.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"index.js": 'require("fs");'}, "the package `helper` imports `fs`, which is part of Node"),
        ({"index.js": 'require("./fast.node");', "fast.node": ""}, "the package `helper` uses a native addon"),
        ({"index.js": 'require("path");', "binding.gyp": "{}"}, "the package `helper` uses a native addon"),
    ],
)
def test_a_package_that_needs_node_is_refused_by_name(lake, files, message):
    project = new(lake)
    add_package(project, files)
    assert message in lake.call("build", str(project), status=1).stderr


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("task.ts", 'import "node:crypto";', "task.ts:1: the code imports `node:crypto`, which is part of Node"),
        ("task.ts", "\nexport const n: number = 1n;", "task.ts(2,14): error TS2322"),
        ("task.ts", "export default () => setTimeout;", "Cannot find name 'setTimeout'"),
        ("task.ts", "export default (", "task.ts:1: Unexpected end of file"),
        ("task.ts", "export default 1;", "the default export must come from `rows`"),
        ("task.ts", '\n\nthrow new Error("early");', "Error: early\n    at task.ts:3"),
        ("task.ts", "export default crypto.randomUUID();", "would be the same in every run"),
        ("package.json", "{}", 'package.json needs "serac"'),
        ("package.json", "{", "cannot read package.json"),
        ("package.json", '{"serac": {"task": "gone.ts"}}', "gone.ts is missing"),
    ],
)
def test_a_mistake_fails_the_build(lake, file, text, message):
    project = new(lake)
    (project / file).write_text(text)
    assert message in lake.call("build", str(project), status=1).stderr
    assert not list(project.glob("*.wasm"))
