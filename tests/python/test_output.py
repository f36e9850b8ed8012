"""What reaches a terminal, what reaches a program, and how much is held on the way."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
import tty
from contextlib import suppress

import pytest

# It would set the title, clear the screen in two ways, rewrite the line and reverse what follows.
HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b2J\r\x08\x7f\u202ez"
SHOWN = r"a\u001b]0;title\u0007\u001b[2J\u009b2J\u000d\u0008\u007f\u202ez"
COMMANDS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


@pytest.fixture
def hostile(lake):
    lake.sql(
        f"CREATE TABLE s (`{HOSTILE}` STRING) TBLPROPERTIES ('note' = '{HOSTILE}')",
        f"INSERT INTO s VALUES ('{HOSTILE}')",
        "CREATE TABLE t (v STRING)",
    )
    return lake


def output_of(lake, *arguments: str) -> str:
    """With its line ends as they are."""
    command = [lake.binary, *arguments]
    return subprocess.run(command, env=lake.environment, stdout=subprocess.PIPE, check=True).stdout.decode()


def on_a_terminal(lake, *arguments: str) -> str:
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    # Standard error stays a pipe, since a progress bar has escapes of its own.
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": subprocess.PIPE}
    with subprocess.Popen([lake.binary, *arguments], env=lake.environment, cwd=lake.folder, **streams) as process:
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while part := os.read(ours, 1 << 16):
                shown += part
        os.close(ours)
        return (shown + process.stderr.read()).decode()


@pytest.mark.parametrize(
    "arguments",
    [
        ["sql", "SELECT * FROM s"],
        ["sql", "--format=csv", "SELECT * FROM s"],
        ["sql", "--format=jsonl", "SELECT * FROM s"],
        ["sql", "DESCRIBE s"],
        ["sql", "SHOW TBLPROPERTIES s"],
        ["sql", "SELECT no_such_column FROM s"],
        ["sql", "SELECT CAST(v AS INT) FROM (SELECT * FROM s) q(v)"],
        ["run", "workload.toml", "--dry-run"],
        ["run", "workload.toml", "--dry-run", "--json"],
    ],
    ids=" ".join,
)
def test_no_control_character_reaches_a_terminal(hostile, arguments):
    hostile.write_workload("track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM s'")
    shown = on_a_terminal(hostile, *arguments)
    assert r"\u001b[2J\u009b2J" in shown
    assert COMMANDS.findall(shown) == []


def test_a_program_gets_the_exact_values(hostile):
    text = output_of(hostile, "sql", "--format=csv", "SELECT * FROM s")
    assert list(csv.reader(io.StringIO(text, newline=""))) == [[HOSTILE], [HOSTILE]]
    assert json.loads(output_of(hostile, "sql", "--format=jsonl", "SELECT * FROM s")) == {HOSTILE: HOSTILE}
    assert json.loads(on_a_terminal(hostile, "sql", "--format=jsonl", "SELECT * FROM s")) == {HOSTILE: HOSTILE}
    assert f"| {SHOWN} |" in output_of(hostile, "sql", "SELECT * FROM s")


@pytest.mark.parametrize(
    ("statement", "start", "end"),
    [
        ("SELECT CAST(v AS INT) FROM long", "cannot cast 'éé", "to int"),
        ("MERGE INTO long t USING long s ON t.v = s.v WHEN MATCHED THEN UPDATE SET *", "multiple source rows", "= 1"),
        ("SELECT regexp_replace('a', concat('(', v), '') FROM long", "error: ", ""),
        (f"SELECT * FROM {'n' * 20_000}", "nnn", "does not exist"),
    ],
    ids=["cast", "repeated key", "library", "name"],
)
def test_an_error_quotes_only_the_ends_of_a_long_value(lake, statement, start, end):
    lake.sql("CREATE TABLE long AS SELECT repeat('é', 200000) AS v FROM range(2)")
    error = lake.error_of(statement)
    head, tail = error.split(" [...] ")
    assert (start in head, end in tail.lower(), len(error.encode()) < 6500) == (True, True, True), error


def test_a_report_s_error_is_short_too(lake):
    lake.sql("CREATE TABLE s AS SELECT repeat('x', 200000) AS v", "CREATE TABLE t (n INT)")
    report = lake.run_task("track.table = 's'\nsql = 'INSERT INTO t SELECT CAST(v AS INT) FROM s'", status=1)
    assert "cannot cast 'xx" in report["error"]["message"]
    assert len(report["error"]["message"]) < 1200


def test_a_table_aligns_wide_characters_and_several_lines(lake):
    query = r"SELECT * FROM (VALUES ('雪山', 'a\nb\tc'), (NULL, '')) q(name, v)"
    assert output_of(lake, "sql", query).splitlines() == [
        "+------+------+",
        "| name | v    |",
        "+------+------+",
        "| 雪山 | a    |",
        r"|      | b\tc |",
        "| NULL |      |",
        "+------+------+",
    ]


def test_a_later_page_with_wider_values_gets_a_heading_of_its_own(lake):
    query = "SELECT CASE WHEN id < 199999 THEN 'x' ELSE 'wider' END AS v FROM range(200000) ORDER BY id"
    lines = output_of(lake, "sql", query).splitlines()
    assert [line for line in lines if line.startswith("| v")] == ["| v |", "| v     |"]
    assert lines.count("| x |") + lines.count("| x     |") == 199999
    assert lines[-2:] == ["| wider |", "+-------+"]


def test_nested_values_are_right_in_every_slice_of_a_batch(lake):
    query = "SELECT id, array(id, -id) AS a, map(id, array(id)) AS m, repeat(CAST(id AS STRING), 5000) FROM range(600)"
    rows = [(id, a, m) for id, a, m, _ in lake.rows(query)]
    assert rows == [(id, [id, -id], {str(id): [id]}) for id in range(600)]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
@pytest.mark.slow
def test_a_table_is_printed_in_bounded_memory(lake):
    rows = 300_000
    query = f"SELECT id, concat(id, repeat('x', 1000)) AS v FROM range({rows})"
    with lake.started("sql", "--memory=32MB", query) as process:
        # It cannot end while the last rows are unread.
        for _ in range(rows - 10_000):
            assert process.stdout.readline()
        with open(f"/proc/{process.pid}/status") as status:
            peak_kb = int(re.search(r"VmHWM:\s+(\d+)", status.read())[1])
        assert len(process.stdout.readlines()) >= 10_000
    assert peak_kb < 200 * 1024, "the rows' text alone is 300 MB"
