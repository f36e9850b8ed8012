"""POST /sql with Arrow data, as multipart/form-data."""

import json

import pyarrow as pa
import pytest
from support.bodies import ARROW, ROWS, TABLE, as_arrow
from support.serving import keyed, refusal_in
from urllib3 import encode_multipart_formdata

STREAM = as_arrow(TABLE)
CREATE = "CREATE TABLE t AS TABLE given"


def request(sql, **fields):
    return ("request", json.dumps({"sql": sql} | fields))


def data(name="given", content=STREAM):
    return ("data", (name, content))


def parameters(**values):
    return ("parameters", ("p", as_arrow(pa.Table.from_pylist([values]))))


def send(client, *parts, headers=None, cut=None):
    body, media_type = encode_multipart_formdata(parts)
    return client.request("POST", "sql", body[:cut], {"Content-Type": media_type} | (headers or {}))


def test_parts_come_in_any_order_and_the_answer_in_any_form(tenant):
    query = "SELECT a.* FROM a JOIN `../b` USING (id) WHERE id >= :least AND :text = 'x' ORDER BY id"
    parts = [data("a"), parameters(least=2), request(query, parameters={"text": "x"}), data("../b")]
    assert [tuple(row) for row in send(tenant, *parts).json()["rows"]] == ROWS[1:]
    streamed = send(tenant, *parts, headers={"Accept": ARROW}).content
    assert pa.ipc.open_stream(streamed).read_all().to_pylist() == TABLE.to_pylist()[1:]
    assert send(tenant, request("SELECT 1")).json()["rows"] == [[1]]


@pytest.mark.parametrize(
    ("parts", "status"),
    [
        ([data()], 400),
        ([request(CREATE), request(CREATE), data()], 400),
        ([("request", "{"), data()], 400),
        ([request(CREATE), data(), ("other", "x")], 400),
        ([request(CREATE), ("data", STREAM)], 400),
        ([request(CREATE), data(), parameters(a=1), parameters(b=1)], 400),
        ([request(CREATE), data(), *(data(f"d{n}") for n in range(100))], 400),
        ([request(CREATE + " " * 2**20), data()], 413),
        ([request(CREATE), data(), data("GIVEN")], 422),
        ([request(CREATE), data(content=b"id\n1\n")], 422),
        ([request(CREATE), data(content=STREAM[:-8])], 422),
        ([request(CREATE), data(), ("parameters", STREAM)], 422),
    ],
)
def test_a_bad_body_runs_nothing(tenant, parts, status):
    refusal = refusal_in(send(tenant, *parts))
    assert refusal.status == status, refusal
    assert str(tenant.server.folder) not in refusal.message
    assert tenant.rows("SHOW TABLES") == []


def test_a_body_that_is_cut_short_runs_nothing(tenant):
    assert refusal_in(send(tenant, request(CREATE), data(), cut=-20)).status == 400
    assert tenant.rows("SHOW TABLES") == []


def test_data_needs_only_the_role_that_the_statements_need(tenant):
    reader = tenant.with_role("read")
    assert send(reader, request("SELECT count(*) FROM given"), data()).json()["rows"] == [[3]]
    assert refusal_in(send(reader, request(CREATE), data())).status == 403
    assert refusal_in(send(tenant.with_role("push"), request("TABLE given"), data())).status == 403
    assert refusal_in(send(tenant, request("TABLE given"), data(), headers={"Authorization": ""})).status == 401
    assert send(tenant.with_role("write"), request(CREATE), data()).json()["changed"]["inserted"] == 3
    assert tenant.sql_refusal("TABLE given").kind == "not-found"


def test_a_key_covers_the_data_and_the_parameters(tenant):
    def keyed_send(*parts):
        return send(tenant, request("INSERT INTO t SELECT id + :n FROM given"), *parts, headers=keyed("k"))

    tenant.sql("CREATE TABLE t (id BIGINT)")
    answers = [keyed_send(data(), parameters(n=1)).json() for _ in range(2)]
    assert [answer["statements"][0]["repeated"] for answer in answers] == [False, True]
    assert refusal_in(keyed_send(data(), parameters(n=2))).status == 409
    assert refusal_in(keyed_send(data(content=as_arrow(TABLE[1:])), parameters(n=1))).status == 409
    assert tenant.rows("SELECT count(*) FROM t") == [(3,)]


def test_data_is_held_to_the_size_of_a_push(make_server):
    tenant = make_server('[server]\nmax_push = "64KB"').add_tenant()
    half = as_arrow(pa.table({"id": range(5000)}))
    assert refusal_in(send(tenant, request(CREATE), data(content=half), data("more", half))).status == 413
    assert send(tenant, request(CREATE), data(content=half)).json()["changed"]["inserted"] == 5000
