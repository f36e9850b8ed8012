"""The flags of `serac sql` for programs, here and on a server."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from support.bodies import TABLE, as_arrow

from .steps import command

pytestmark = pytest.mark.usefixtures("place")


def saved(name, table, **options):
    Path(name).write_bytes(as_arrow(table, **options))
    return name


def printed(*arguments):
    return command("sql", "--format", "csv", *arguments).stdout.decode()


def messages(*arguments, status=0):
    return [json.loads(line) for line in command(*arguments, status=status).stderr.splitlines()]


def error(*arguments):
    return messages("sql", "--messages", "json", *arguments, status=1)[-1]["error"]


def test_data_is_a_stream_or_a_file_under_any_name():
    saved("a=1.bin", TABLE, batch_rows=1, compression="zstd")
    with pa.ipc.new_file("b", TABLE.schema) as file:
        file.write_table(TABLE)
    flags = ["--data", "a=a=1.bin", "--data", 'my "Å"/b=b', "--data", f"c={saved('c', TABLE.slice(0, 0))}"]
    query = 'SELECT count(*) AS n FROM (TABLE A UNION ALL TABLE `my "Å"/b` UNION ALL TABLE c)'
    assert printed(*flags, query) == "n\n6\n"


def test_data_hides_a_table_and_cannot_be_written():
    command("sql", "CREATE TABLE t AS SELECT 7 AS id")
    flags = ["--data", f"t={saved('t', TABLE)}"]
    assert printed(*flags, "SELECT max(id) AS n FROM t; TABLE default.t") == "n\n3\nid\n7\n"
    for statement in ["DELETE FROM t", "INSERT INTO t VALUES (1)", "DROP TABLE t", "CREATE VIEW v AS TABLE t"]:
        error(*flags, statement)
    assert printed("TABLE t") == "id\n7\n"


def test_bad_files_run_no_statement():
    saved("good", TABLE)
    Path("cut").write_bytes(as_arrow(TABLE)[:-8])
    Path("text").write_text("id\n1\n")
    Path("empty").touch()
    cases = [["--data", f"a={file}"] for file in ["cut", "text", "empty", "missing", "."]]
    cases += [["--parameters", file] for file in ["good", saved("none", TABLE.slice(0, 0)), "text", "missing"]]
    cases += [["--data", "a=good", "--data", "A=good"]]
    for flags in cases:
        assert error(*flags, "CREATE TABLE t (id INT)")["kind"] in ("invalid-input", "not-found"), flags
    assert error("TABLE t")["kind"] == "not-found"
    for flag in ["good", "=good"]:
        assert b"NAME=FILE" in command("--messages", "json", "sql", "--data", flag, "SELECT 1", status=2).stderr


def test_typed_parameters_go_with_those_of_text():
    row = saved("row", pa.table({"n": [7], "none": pa.array([None], pa.date32())}))
    query = "SELECT typeof(:n) AS a, typeof(:none) AS b, :none AS c, typeof(:text) AS d"
    assert printed("--parameters", row, "--var", "text=7", query) == "a,b,c,d\nbigint,date,,string\n"
    assert "`:N`" in error("--parameters", row, "SELECT :N")["message"]


def test_last_prints_one_result_and_still_runs_the_others():
    assert printed("--last", "SELECT 1 AS a; SELECT 2 AS b") == "b\n2\n"
    stream = command("sql", "--last", "--format", "arrow", "SELECT 1 AS a; SELECT 2 AS b").stdout
    assert pa.ipc.open_stream(stream).read_all().to_pylist() == [{"b": 2}]
    assert command("sql", "--last", "--format", "arrow", "SELECT 1; CREATE TABLE t (id INT)").stdout == b""
    assert error("--last", "SELECT 1 / (id - 50000) FROM range(50001); DROP TABLE t")["kind"] == "bad-value"
    assert printed("TABLE t") == "id\n"


def test_every_message_is_a_line_of_json():
    script = "SET spark.sql.shuffle.partitions = 2; CREATE TABLE t AS SELECT 1 AS id;\nTABLE `a\x1b\nb`"
    note, written, failure = messages("--messages", "json", "sql", script, status=1)
    assert "shuffle" in note["note"]
    assert (written["changed"]["inserted"], written["repeated"]) == (1, False)
    assert (failure["error"]["kind"], failure["error"]["retryable"]) == ("not-found", False)
    load = ["load", "u", saved("u.arrows", TABLE), "--idempotency-key", "k", "--messages", "json"]
    loads = [*messages(*load), *messages(*load)]
    assert [(each["changed"]["inserted"], each["repeated"]) for each in loads] == [(3, False), (3, True)]
    assert all("note" in each for each in messages("--messages", "json", "--verbose", "sql", "TABLE t"))
