"""What is too large, too deep, too slow or too hungry is refused, and the server goes on."""

import json

import pytest
import shop
from wire import begun, status_on

KIB, MIB = 2**10, 2**20
JSON = {"Content-Type": "application/json"}
TOO_LARGE, LIMIT = (413, "limit"), (422, "limit")


def first_status(client, path: str, header: str, body: bytes = b"") -> int:
    """Of a request that is written by hand."""
    with begun(client, "PUT", path, header, body=body) as connection:
        return status_on(connection)


def test_a_body_may_have_one_mebibyte(client):
    query, spec = json.dumps({"sql": "SELECT 1"}), shop.as_toml("w", shop.ADD_UP)
    assert client.call("POST", "sql", query.ljust(MIB), headers=JSON)["rows"] == [[1]]
    assert client.refusal("POST", "sql", query.ljust(MIB + 1), JSON)[:2] == TOO_LARGE
    client.call("PUT", "workloads/w", spec.ljust(MIB), status=201)
    assert client.refusal("PUT", "workloads/w", spec.ljust(MIB + 1))[:2] == TOO_LARGE


def test_a_body_of_no_stated_length_is_refused_before_it_ends(tenant):
    chunk = b"%x\r\n%s\r\n" % (MIB + 1, b" " * (MIB + 1))
    assert first_status(tenant, "workloads/w", "Transfer-Encoding: chunked", chunk) == 413


def test_a_component_over_64_mebibytes_is_refused_before_it_is_sent(tenant):
    for length, status in [(64 * MIB, 100), (64 * MIB + 1, 413)]:
        assert first_status(tenant, "components/big", f"Content-Length: {length}\r\nExpect: 100-continue") == status


def test_a_workload_may_have_a_hundred_tasks(client):
    tasks = [{"name": f"t{n}", "sql": "DELETE FROM balances"} for n in range(101)]
    client.put_workload("w", *tasks[:100])
    assert client.refusal("PUT", "workloads/w", {"name": "w", "task": tasks})[:2] == TOO_LARGE


def test_sql_may_have_256_kibibytes(client):
    assert client.rows("SELECT 1".ljust(256 * KIB)) == [(1,)]
    assert client.sql_refusal("SELECT 1".ljust(256 * KIB + 1))[:2] == TOO_LARGE
    task = {"name": "long", "sql": shop.UNTRACKED["sql"].ljust(256 * KIB + 1)}
    assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [task]}).kind == "limit"


def test_a_spec_may_have_ten_thousand_values_and_32_levels(tenant):
    for config in ({"a": [0] * 10_001}, json.loads('{"a":' * 33 + "1" + "}" * 33)):
        spec = {"name": "w", "task": [shop.component_task("builtin:upsert", config=config)]}
        assert tenant.refusal("PUT", "workloads/w", spec)[:2] == TOO_LARGE


def test_deep_nesting_is_refused(tenant):
    for query, says in [
        (f"SELECT {'(' * 5000}1{')' * 5000}", "nested too deeply"),
        (f"SELECT * FROM {'(SELECT * FROM ' * 500}t{')' * 500}", "nested too deeply"),
        (f"SELECT 1{' + 1' * 5000}", "too many operators"),
    ]:
        refusal = tenant.sql_refusal(query)
        assert refusal.status == 422 and says in refusal.message
        spec = {"name": "w", "task": [{"name": "deep", "sql": f"INSERT INTO t {query}"}]}
        assert tenant.refusal("PUT", "workloads/w", spec).status == 422
    assert tenant.sql_refusal(f"CREATE TABLE t (a {'ARRAY<' * 20_000}INT{'>' * 20_000})").status == 422
    deep = "[" * 100_000 + "]" * 100_000
    assert tenant.refusal("POST", "sql", f'{{"sql": {deep}}}', JSON).status == 400
    for body, headers in [
        (f'{{"name": "w", "task": [{{"name": "t", "config": {{"a": {deep}}}}}]}}', JSON),
        (f"name = 'w'\n[[task]]\nconfig.a = {deep}", None),
        (f"name = 'w'\n[[task]]\nconfig{'.a' * 100_000} = 1", None),
    ]:
        assert tenant.refusal("PUT", "workloads/w", body, headers).kind == "invalid-input"
    assert tenant.rows(f"SELECT {'(' * 20}1{')' * 20}") == [(1,)]


def test_a_result_may_have_ten_thousand_rows(tenant):
    answer = tenant.sql("SELECT id FROM range(10000) ORDER BY id")
    assert (answer["rows"], answer["truncated"]) == ([[n] for n in range(10_000)], False)
    for rows in (10_001, 10**15):
        assert tenant.sql_refusal(f"SELECT id FROM range({rows})")[:2] == LIMIT


def test_max_rows_cuts_a_result_instead(tenant):
    for rows, is_cut in [(3, False), (4, True), (10**15, True)]:
        answer = tenant.sql(f"SELECT 1 FROM range({rows})", max_rows=3)
        assert (answer["rows"], answer["truncated"]) == ([[1]] * 3, is_cut)
    for max_rows in (0, 10_001):
        assert tenant.refusal("POST", "sql", {"sql": "SELECT 1", "max_rows": max_rows}).status == 400


def test_a_result_may_have_eight_mebibytes(tenant):
    assert tenant.rows(f"SELECT repeat('x', {MIB}) FROM range(7)") == [("x" * MIB,)] * 7
    for query in (f"SELECT repeat('x', {MIB}) FROM range(9)", f"SELECT repeat('x', {9 * MIB})"):
        assert tenant.sql_refusal(query)[:2] == LIMIT


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(total) FROM (SELECT sum(id) OVER () AS total FROM range(100000000))",
        # The engine does not count what a function takes, so here the whole worker is ended.
        "SELECT length(repeat(CAST(id AS STRING), 900000000)) FROM range(1)",
    ],
    ids=["counted", "uncounted"],
)
def test_a_query_that_takes_too_much_memory_fails_alone(add_tenant, query):
    client = add_tenant(memory_bytes=256 * MIB)
    refusal = client.sql_refusal(query)
    assert refusal[:2] == LIMIT and "memory" in refusal.message
    assert client.rows("SELECT 1") == [(1,)]


def test_a_query_that_takes_too_long_fails_alone(make_server):
    client = make_server('server.query_timeout = "3s"').add_tenant(concurrent_queries=1)
    assert client.sql_refusal(shop.ENDLESS_QUERY)[:2] == LIMIT
    assert client.rows("SELECT 1") == [(1,)]


def test_the_servers_run_timeout_is_the_default_and_the_ceiling(make_server):
    client = shop.stocked(make_server('server.run_timeout = "1s"').add_tenant())
    endless = {"name": "endless", "sql": f"INSERT INTO balances {shop.ENDLESS_QUERY}"}
    longer = {"name": "w", "timeout": "1h", "task": [endless]}
    assert client.refusal("PUT", "workloads/w", longer)[:2] == (422, "invalid-input")
    client.put_workload("w", endless)
    assert shop.failure_of(client.run("w", "failed"))["kind"] == "limit"


@pytest.mark.parametrize(
    ("mode", "limits", "kind"),
    [
        ("loop", {"call_time": "200ms"}, "limit"),
        ("allocate", {"memory": "16MB"}, "limit"),
        ("recurse", {}, "limit"),
        ("panic", {}, "component"),
        ("bad-index", {}, "component"),
    ],
)
def test_a_guest_that_misbehaves_fails_its_run(with_guest, mode, limits, kind):
    with_guest.put_workload("w", shop.guest_task(mode, limits=limits))
    task = shop.only_task(with_guest.run("w", "failed"))
    assert (task["error"]["kind"], task["write_state"]) == (kind, "not-published")
    assert shop.balances(with_guest) == []
