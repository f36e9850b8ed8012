"""Results that are streamed in the format that `Accept` names."""

import csv
import io
import json
import os
import pty
import subprocess

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
import shop
from support.bodies import ARROW, CSV, JSON_LINES, PARQUET
from support.servers import PATIENCE_SECONDS
from support.serving import refusal_in
from wire import asked, rest_of

MEDIA_TYPES = {"csv": CSV, "jsonl": JSON_LINES, "arrow": ARROW, "parquet": PARQUET}
READERS = {
    "csv": pyarrow.csv.read_csv,
    "jsonl": pyarrow.json.read_json,
    "arrow": lambda file: pa.ipc.open_stream(file).read_all(),
    "parquet": pq.read_table,
}
# More rows than a JSON answer may have.
VARIED = """SELECT id, concat('å, "', id, '" ') AS text, NULLIF(id % 3, 0) AS rest, CAST(id / 8 AS DECIMAL(9, 3)) AS d,
    DATE '2026-01-31' AS day, array(id, 1) AS list FROM range(12000) ORDER BY id"""

each_format = pytest.mark.parametrize("form", MEDIA_TYPES)


def failing_late(form: str) -> str:
    # Parquet sends nothing until it has filled a row group.
    good_rows = 1_500_000 if form == "parquet" else 100_000
    return f"SELECT id, 1 DIV (id - {good_rows}) AS n FROM range({good_rows + 1})"


def ask(client, sql: str, accept: str, **fields):
    return client.request("POST", "sql", {"sql": sql} | fields, {"Accept": accept})


def run_sql(lake, *arguments: str, stdout=subprocess.PIPE) -> subprocess.CompletedProcess:
    streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
    return subprocess.run([lake.binary, "sql", *arguments], env=lake.environment, timeout=PATIENCE_SECONDS, **streams)


@pytest.fixture
def through_server(tenant):
    return ["--server", tenant.server.url, "--token", tenant.token]


@each_format
def test_a_stream_has_the_bytes_that_the_command_prints_with_a_server_and_without(tenant, lake, through_server, form):
    answer = ask(tenant, VARIED, MEDIA_TYPES[form])
    assert answer.headers["Content-Type"].split(";")[0] == MEDIA_TYPES[form]
    assert answer.headers["Transfer-Encoding"] == "chunked"
    assert READERS[form](io.BytesIO(answer.content))["id"].to_pylist() == list(range(12000))
    for place in ([], through_server):
        done = run_sql(lake, VARIED, "--format", form, *place)
        assert done.returncode == 0, done.stderr
        is_same = done.stdout == answer.content
        assert is_same, place


@pytest.mark.parametrize("form", ["csv", "arrow", "parquet"])
def test_a_result_with_no_rows_still_has_its_columns(client, form):
    answer = ask(client, "TABLE balances", MEDIA_TYPES[form])
    assert READERS[form](io.BytesIO(answer.content)).to_pydict() == {"id": [], "n": []}


@each_format
def test_what_is_read_out_can_be_pushed_back(tenant, form):
    tenant.sql("CREATE TABLE t AS SELECT * FROM VALUES (1, ' a '), (2, ''), (3, 'x\ny'), (NULL, NULL) AS v(id, text)")
    tenant.push("copy", ask(tenant, "TABLE t", MEDIA_TYPES[form]).content, MEDIA_TYPES[form])
    assert tenant.rows("SELECT * FROM copy ORDER BY id") == [(None, None), (1, " a "), (2, ""), (3, "x\ny")]


def test_a_header_tells_of_the_statements_before_the_rows(client):
    answer = ask(client, f"SELECT 7; {shop.UNTRACKED['sql']}; SELECT sum(n) AS n FROM balances", CSV)
    assert answer.text == "n\n30\n"
    assert json.loads(answer.headers["Serac-Statements"]) == [
        {"number": 1, "status": "done", "changed": None, "repeated": False},
        {"number": 2, "status": "committed", "changed": shop.counts(read=2, inserted=2), "repeated": False},
    ]


def test_a_script_that_ends_with_no_rows_has_no_content_and_lists_its_last_fifty(client):
    answer = ask(client, "USE default; " * 54 + shop.UNTRACKED["sql"], PARQUET)
    assert (answer.status_code, answer.content) == (204, b"")
    statements = json.loads(answer.headers["Serac-Statements"])
    assert [each["number"] for each in statements] == list(range(6, 56))
    assert statements[-1]["status"] == "committed"


def test_accept_may_list_several_types(tenant):
    for accept, expected in [
        ("*/*", '"rows":[[1]]'),
        ("application/json", '"rows":[[1]]'),
        ("application/jsonl", '{"a":1}\n'),
        ("image/png, text/csv; charset=utf-8", "a\n1\n"),
        ("application/json;q=0.5, text/csv", "a\n1\n"),
    ]:
        assert expected in ask(tenant, "SELECT 1 AS a", accept).text, accept


def test_a_request_that_cannot_be_answered_runs_nothing(client):
    script = f"{shop.UNTRACKED['sql']}; SELECT 1"
    assert refusal_in(ask(client, script, "image/png")).status == 406
    assert refusal_in(ask(client, script, CSV, max_rows=1)).status == 400
    assert refusal_in(ask(client, script, PARQUET, for_spreadsheet=True)).status == 400
    # Without chunks, a stream that is cut looks like one that has ended.
    with asked(client, script, CSV, version="1.0") as answer:
        assert answer.status == 400
    assert shop.balances(client) == []


@each_format
def test_a_failure_before_the_first_row_is_a_plain_error(tenant, form):
    assert refusal_in(ask(tenant, "TABLE missing", MEDIA_TYPES[form]))[:2] == (422, "not-found")
    assert refusal_in(ask(tenant, "SELECT 1 DIV id FROM range(1)", MEDIA_TYPES[form]))[:2] == (422, "bad-value")


@each_format
def test_a_failure_in_mid_stream_cannot_pass_for_the_end(tenant, form):
    with asked(tenant, failing_late(form), MEDIA_TYPES[form]) as answer:
        assert answer.status == 200
        received = rest_of(answer)
    assert not received.is_whole
    assert b"zero" in received.content[-1000:]
    with pytest.raises((pa.ArrowInvalid, OSError)):
        READERS[form](io.BytesIO(received.content))


def test_the_command_fails_with_a_stream_that_fails(lake, through_server):
    done = run_sql(lake, failing_late("arrow"), "--format", "arrow", *through_server)
    assert done.returncode == 1 and b"zero" in done.stderr


def test_text_stays_text_for_a_spreadsheet(tenant):
    query = "SELECT '=1+1' AS `=a`, '+x' AS b, '-x' AS c, '@x' AS d, '\\t=x' AS e, 'a=b' AS f, -1 AS g"
    marked = ask(tenant, query, CSV, for_spreadsheet=True).content.decode()
    assert marked.startswith("\ufeff")
    headings, values = csv.reader(marked[1:].splitlines())
    assert (headings[:2], values) == (["'=a", "b"], ["'=1+1", "'+x", "'-x", "'@x", "'\t=x", "a=b", "-1"])
    assert ask(tenant, query, CSV).text.splitlines()[1].startswith("=1+1,+x,-x,@x,")


@pytest.mark.parametrize("form", ["arrow", "parquet"])
def test_a_binary_format_is_refused_on_a_terminal_and_for_a_second_result(lake, through_server, form):
    ours, theirs = pty.openpty()
    for place in ([], through_server):
        on_terminal = run_sql(lake, "SELECT 1", "--format", form, *place, stdout=theirs)
        assert on_terminal.returncode == 1 and b"terminal" in on_terminal.stderr
        twice = run_sql(lake, "SELECT 1; SELECT 2", "--format", form, *place)
        assert twice.returncode == 1 and b"result" in twice.stderr
    os.close(ours)
    os.close(theirs)
