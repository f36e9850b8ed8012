"""`${name}` stands in names and places, `:name` in SQL, and `sql_file` for the SQL itself."""

import subprocess

import pytest
from support.landing import land

from .workloads import FILE, TABLES, TRACK, insert, run, validate, write

STAMP = {"sql": "INSERT INTO stamps SELECT :word AS word", "create": True}
BY_FILE = {"sql_file": "sql/${step}.sql", "create": True}


def test_a_flag_comes_before_the_environment_and_that_before_the_file(lake):
    write(lake, STAMP, vars={"word": "1 file"})
    run(lake)
    lake.environment["SERAC_VAR_WORD"] = "2 environment"
    run(lake)
    run(lake, "--var", "word=3 it's = ${word} :word'); --")
    assert lake.pyiceberg_rows("stamps") == [("1 file",), ("2 environment",), ("3 it's = ${word} :word'); --",)]


def test_each_value_has_its_own_tables_and_progress(lake):
    for stage in ("dev", "prod"):
        land(lake, f"{stage}/a.json", {"id": 1, "stage": stage}, {"id": 20})
    keys = {
        "track": {"files": "landing/${stage}"},
        "sql": "INSERT INTO IDENTIFIER(:stage || '.t') SELECT stage FROM source",
        "expect": {"small": "id < :most"},
        "rejects": "${stage}_bad",
        "create": True,
        "properties": {"note": "${stage} $${stage}"},
    }
    write(lake, keys, name="load-${stage}", vars={"most": 10})
    for stage in ("dev", "prod", "dev"):
        run(lake, f"--var=stage={stage}")
    assert lake.select("TABLE dev.t", "TABLE prod.t", "SELECT reason FROM dev_bad") == [
        [("dev",)],
        [("prod",)],
        [("small",)],
    ]
    assert lake.catalog.load_table("dev.t").properties["note"] == "dev ${stage}"
    lake.call("status", FILE, "--var=stage=dev", "--max-lag=0s")
    lake.call("reset", FILE, "--var=stage=dev", "--to=all", "--yes")
    assert run(lake, "--var=stage=dev")["rows"]["inserted"] == 1


def test_a_components_query_and_its_choice_of_rows_take_values(lake):
    lake.sql(*TABLES, insert((1, "1")), insert((2, "2")))
    keys = {
        "track": {"table": "${from}"},
        "component": "builtin:${logic}",
        "target": "${to}",
        "on": "id",
        "source": "SELECT id, CAST(v AS INT) + :more AS n FROM IDENTIFIER(:from)",
        "latest": {"key": "id * :sign"},
    }
    write(lake, keys, vars={"from": "source", "to": "t", "logic": "upsert", "more": 100, "sign": 1})
    run(lake, "--var=sign=0")
    assert lake.pyiceberg_rows() == [(2, 102)]


def test_what_only_looks_like_a_variable_stays(lake):
    write(lake, {"sql": "INSERT INTO t SELECT ':a ${b}' AS v, '1'::int AS n -- :c", "create": True})
    run(lake)
    assert lake.pyiceberg_rows() == [(":a ${b}", 1)]


@pytest.mark.parametrize(
    "keys",
    [STAMP, STAMP | {"sql": "INSERT INTO stamps SELECT 1 AS a", "namespace": "${word}"}],
    ids=["in sql", "in a name"],
)
def test_a_missing_value_and_a_needless_one_are_errors(lake, keys):
    write(lake, keys)
    lake.environment["word"] = lake.environment["WORD"] = "default"
    for command in ("validate", "run"):
        message = lake.call(command, FILE, status=1).stderr
        assert "word" in message and "--var" in message
    assert "`word`" in validate(lake, "--var=word=default", "--var=wurd=x", status=1)


def test_a_missing_value_in_a_later_task_stops_the_run_before_the_first(lake):
    write(lake, STAMP | {"sql": "INSERT INTO t SELECT 1 AS id"}, STAMP)
    lake.call("run", FILE, status=1)
    assert lake.catalog.list_tables("default") == []


def test_a_name_in_sql_that_is_written_as_elsewhere_is_explained(lake):
    write(lake, STAMP | {"sql": "INSERT INTO ${stage}.t SELECT 1 AS id"}, vars={"stage": "dev"})
    assert "IDENTIFIER" in validate(lake, status=1)


@pytest.fixture
def project(lake):
    """A workload in a folder of its own."""
    (lake.folder / "project/sql").mkdir(parents=True)
    (lake.folder / "project/sql/stamp.sql").write_text(f"-- A stamp\n{STAMP['sql']};\n")
    return write(lake, BY_FILE, file="project/w.toml", vars={"step": "stamp", "word": "own"})


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_a_sql_file_is_found_beside_the_workload(lake, project, start, line_end):
    file = lake.folder / "project/sql/stamp.sql"
    file.write_bytes((start + file.read_text().replace("\n", line_end)).encode())
    run(lake, file=project)
    assert lake.pyiceberg_rows("stamps") == [("own",)]


def test_an_error_names_the_sql_file(lake, project):
    assert "sql/nope.sql" in lake.call("validate", project, "--var=step=nope", status=1).stderr
    (lake.folder / "project/sql/stamp.sql").write_text("\n\nINSERT INTO t SELECT nope")
    assert "3 | INSERT" in lake.call("validate", project, status=1).stderr
    write(lake, BY_FILE | STAMP | {"track": TRACK}, vars={"step": "stamp"}, file=project)
    assert "sql_file" in lake.call("validate", project, status=1).stderr


def test_a_bundle_has_the_sql_and_the_flags_values_but_not_the_environments(lake, project):
    (lake.folder / "program").write_bytes(b"#!/bin/sh\n")
    bundle = [lake.binary, "bundle", project, "--binary=program"]
    for out, flags in [("plain", []), ("given", ["--var=word=flag"])]:
        environment = lake.environment | {"SERAC_VAR_WORD": "secret"}
        subprocess.run([*bundle, f"--out={out}", *flags], cwd=lake.folder, env=environment, check=True)
    (lake.folder / "project/sql/stamp.sql").unlink()
    for out in ("plain", "given"):
        [spec] = (lake.folder / out).glob("*.toml")
        run(lake, file=str(spec))
    assert lake.pyiceberg_rows("stamps") == [("flag",), ("own",)]
