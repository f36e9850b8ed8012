"""A script that is sent again under its idempotency key goes on where it stopped."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import shop
from shop import FIRST_PAYMENTS, UNTRACKED, balances
from support.serving import keyed

KEY = keyed("k")
ADD = "INSERT INTO balances VALUES (1, 1)"


def send(client, *statements: str) -> dict:
    return client.call("POST", "sql", {"sql": ";\n".join(statements)}, headers=KEY)


def repeats(answer: dict) -> list[bool]:
    return [statement["repeated"] for statement in answer["statements"]]


def test_a_repeat_runs_only_what_reads(client):
    script = ["CREATE NAMESPACE a", "USE a", "CREATE TABLE t AS SELECT 1 AS id", *["INSERT INTO t VALUES (2)"] * 2]
    script += ["UPDATE t SET id = id * 10", "ALTER TABLE t ADD COLUMN v STRING", "SELECT sum(id) FROM t"]
    first = send(client, *script)
    assert (repeats(first), first["rows"]) == ([False] * 8, [[50]])
    client.sql("INSERT INTO a.t VALUES (1, 'later')")
    again = send(client, *script)
    assert (repeats(again), again["rows"]) == ([True, False, True, True, True, True, True, False], [[51]])
    assert [each["changed"] for each in again["statements"]] == [each["changed"] for each in first["statements"]]


def test_a_repeat_of_a_write_that_changed_nothing_still_changes_nothing(client):
    send(client, "DELETE FROM balances WHERE id = 1")
    client.sql(ADD)
    assert repeats(send(client, "DELETE FROM balances WHERE id = 1")) == [True]
    assert balances(client) == [(1, 1)]


def test_a_retry_goes_on_from_the_statement_that_failed(client):
    script = [ADD, "INSERT INTO later VALUES (1)", ADD]
    assert client.refusal("POST", "sql", {"sql": ";\n".join(script)}, KEY).kind == "not-found"
    client.sql("CREATE TABLE later (id INT)")
    assert repeats(send(client, *script)) == [True, False, False]
    assert (balances(client), client.rows("TABLE later")) == ([(1, 1), (1, 1)], [(1,)])


def test_a_key_stands_for_one_request_of_one_tenant(client, add_tenant):
    request = {"sql": "INSERT INTO default.balances VALUES (1, :n)", "parameters": {"n": "1"}}
    client.sql("CREATE NAMESPACE other")
    client.call("POST", "sql", request, headers=KEY)
    for change in ({"sql": ADD}, {"parameters": {"n": "2"}}, {"namespace": "other"}, {"catalog": "other"}):
        assert client.refusal("POST", "sql", request | change, KEY).status == 409, change
    other = shop.stocked(add_tenant())
    other.call("POST", "sql", request, headers=KEY)
    assert balances(client) == balances(other) == [(1, 1)]


def test_a_double_click_writes_once(client):
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda _: send(client, "CREATE TABLE t (id INT)", ADD), range(3))
        assert sorted(map(repeats, answers)) == [[False, False], [True, True], [True, True]]
    assert balances(client) == [(1, 1)]


@pytest.mark.parametrize(("fate", "is_repeat"), [("lost", False), ("lands", True)])
def test_a_retry_after_a_kill_during_a_commit(make_server, remote, fate, is_repeat):
    server = make_server()
    client = shop.stocked(server.add_tenant(None, {"local": remote.keys}))
    script = ["CREATE TABLE t (id INT)", shop.payment((3, 30)), UNTRACKED["sql"], shop.payment((4, 40))]
    remote.hold_next_commit(fate)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(send, client, *script)
        remote.wait_for_commit()
        server.kill()
    assert isinstance(first.exception(), requests.ConnectionError)
    server.start()
    answer = send(client, *script)
    assert repeats(answer) == [True, True, is_repeat, False]
    assert answer["statements"][2]["changed"] == shop.counts(read=3, inserted=3)
    assert remote.balances() == [*FIRST_PAYMENTS, (3, 30)]
    assert client.rows("SELECT count(*) FROM payments") == [(4,)]


def test_the_command_takes_a_key_with_a_server_and_without(client, lake):
    lake.sql(*shop.TABLES)
    for serac in (client.command, lake.call):
        for _ in range(2):
            serac("sql", f"{ADD}; {ADD}", "--idempotency-key", "k")
    assert balances(client) == lake.pyiceberg_rows("balances") == [(1, 1), (1, 1)]


def test_without_a_server_a_key_is_refused_for_what_leaves_no_commit_to_hold_it(lake):
    lake.sql(*shop.TABLES)
    script = f"{ADD}; ALTER TABLE balances ADD COLUMN v STRING"
    assert "key" in lake.call("sql", script, "--idempotency-key", "k", status=1).stderr
    assert lake.pyiceberg_rows("balances") == []
