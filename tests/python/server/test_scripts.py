"""What an answer says of each statement of a script, and of the session that it leaves."""

import json

import pyarrow as pa
import shop
from support.lake import sqlite_keys
from support.serving import refusal_in

ADD = "INSERT INTO balances VALUES (1, 1)"
SCRIPT = "application/vnd.serac.script"


def outcomes(answer: dict) -> list[tuple]:
    return [(each["number"], each["line"], each["status"]) for each in answer["statements"]]


def failure(client, sql: str) -> dict:
    answer = client.request("POST", "sql", {"sql": sql})
    assert refusal_in(answer).status == 422
    return answer.json()


def messages_of(client, sql: str) -> list[dict]:
    """Of the form that `serac sql` reads, with each piece of an Arrow stream in the place of its length."""
    rest = client.request("POST", "sql", {"sql": sql}, {"Accept": SCRIPT}).content
    messages = []
    while rest:
        line, rest = rest.split(b"\n", 1)
        message = json.loads(line)
        if "rows" in message:
            length = message["rows"]
            message["rows"] = rest[:length]
            rest = rest[length:]
        messages.append(message)
    return messages


def test_each_statement_has_its_line_status_counts_and_rows(client):
    answer = client.sql("-- A note; no statement.\nSELECT\n7 AS a", "CREATE TABLE t (id INT)", f"\n{ADD}; SELECT 8")
    assert outcomes(answer) == [(1, 2, "done"), (2, 4, "committed"), (3, 6, "committed"), (4, 6, "done")]
    query, create, insert, last = answer["statements"]
    assert query["result"] == {"columns": ["a"], "types": ["int"], "rows": [[7]], "truncated": False}
    assert (query["changed"], create["result"], last["result"]) == (None, None, None)
    assert (insert["changed"], insert["repeated"]) == (shop.counts(read=1, inserted=1), False)
    assert answer["rows"] == [[8]]


def test_earlier_results_are_cut_at_a_hundred_rows_and_a_mebibyte(tenant):
    wide = "SELECT repeat('x', 300000) FROM range(3)"
    answer = tenant.sql("SELECT * FROM range(100)", "SELECT * FROM range(101)", wide, wide, "SELECT 1")
    results = [each["result"] for each in answer["statements"][:4]]
    sizes = [(len(result["rows"]), result["truncated"]) for result in results]
    assert sizes == [(100, False), (100, True), (3, False), (0, True)]


def test_a_failure_says_which_statements_were_committed(client):
    answer = failure(client, ";\n".join([ADD] * 11 + ["SELECT count(*) FROM balances", "TABLE missing", ADD]))
    committed = [(n, n, "committed") for n in range(1, 12)]
    assert outcomes(answer) == [*committed, (12, 12, "done"), (13, 13, "failed")]
    assert answer["statements"][11]["result"]["rows"] == [[11]]
    assert len(shop.balances(client)) == 11


def test_a_syntax_error_runs_nothing_and_points_at_its_place(client):
    answer = failure(client, ";\n".join([ADD] * 12 + ["SELECT 1,\n2 FROM t WHERE )"]))
    assert outcomes(answer) == [(13, 13, "failed")]
    assert "2 FROM t WHERE )" in answer["error"]["message"] and "^" in answer["error"]["message"]
    assert shop.balances(client) == []


def test_a_request_that_is_refused_whole_lists_no_statement(tenant):
    assert set(tenant.request("POST", "sql", {"sql": "SELECT 1", "max_rows": 0}).json()) == {"error"}


def test_a_write_that_is_cut_off_is_unknown(make_server):
    client = shop.stocked(make_server('server.query_timeout = "3s"').add_tenant())
    answer = failure(client, f"{ADD};\nINSERT INTO balances {shop.ENDLESS_QUERY}")
    assert outcomes(answer) == [(1, 1, "committed"), (2, 2, "unknown")]
    assert answer["error"]["retryable"] is False


def test_use_holds_for_a_client_that_sends_back_where_the_session_stood(add_tenant, tmp_path):
    client = add_tenant(None, {"other": sqlite_keys(tmp_path)})
    client.sql("CREATE NAMESPACE other.sales", *(f"CREATE TABLE {t} AS SELECT 1 AS id" for t in ("t", "other.sales.t")))
    answer = client.sql("SELECT 1", "USE other.sales")
    places = [(each["catalog"], each["namespace"]) for each in [*answer["statements"], answer]]
    assert places == [("local", "default"), ("other", "sales"), ("other", "sales")]
    client.sql("DELETE FROM t", catalog=answer["catalog"], namespace=answer["namespace"])
    assert (client.rows("TABLE t"), client.rows("TABLE other.sales.t")) == ([(1,)], [])


def test_parameters_are_values_and_never_sql(tenant):
    parameters = {"table": "t", "v": "it's'); DROP TABLE t; --"}
    tenant.sql("CREATE TABLE t (v STRING)", "INSERT INTO IDENTIFIER(:table) VALUES (:v)", parameters=parameters)
    assert tenant.rows("TABLE t") == [(parameters["v"],)]


def test_members_of_one_name_and_the_order_of_a_maps_keys_are_kept(tenant):
    answer = tenant.request("POST", "sql", {"sql": "SELECT named_struct('a', 1, 'a', 2), map(10, 'x', 2, 'y')"})
    assert '[[{"a":1,"a":2},{"10":"x","2":"y"}]]' in answer.text


def test_the_form_for_scripts_has_rows_outcomes_and_an_end(client):
    *before_end, end = messages_of(client, f"{ADD}; SELECT n FROM payments ORDER BY id")
    assert end == {"end": None}
    assert [each["statement"]["status"] for each in before_end if "statement" in each] == ["committed", "done"]
    stream = b"".join(each["rows"] for each in before_end if "rows" in each)
    assert pa.ipc.open_stream(stream).read_all().to_pydict() == {"n": [10, 20]}
    assert messages_of(client, f"{ADD}; TABLE missing")[-1]["end"]["kind"] == "not-found"
