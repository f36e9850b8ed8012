"""A push that is too large, stalls or is abandoned commits nothing, and frees its place."""

import socket

import pytest
import shop
from support.serving import eventually, refusal_in
from wire import begun, chunk, half_pushed, status_on

MAX_PUSH = 64 * 1024
SOME_ROWS = shop.FIRST_PAYMENTS_CSV.encode()


@pytest.fixture
def client(strict_server):
    return shop.stocked(strict_server.add_tenant(concurrent_queries=1))


def is_free_and_unchanged(client) -> bool:
    eventually(lambda: client.request("POST", "sql", {"sql": "SELECT 1"}).ok, "the push to give up its place")
    return shop.snapshots(client, "balances") == []


def test_a_body_may_be_as_large_as_the_server_allows(client):
    body = SOME_ROWS.ljust(MAX_PUSH, b"\n")
    assert refusal_in(client.send_rows("balances", body + b"\n"))[:2] == (413, "limit")
    assert is_free_and_unchanged(client)
    assert client.push("balances", body)["rows"] == 2


def test_a_body_that_is_said_to_be_too_large_is_refused_before_it_is_sent(client):
    headers = (f"Content-Length: {MAX_PUSH + 1}", "Expect: 100-continue")
    with begun(client, "POST", "tables/balances/rows", *headers) as connection:
        assert status_on(connection) == 413


def test_a_body_of_no_stated_length_is_refused_once_it_is_too_large(client):
    with half_pushed(client, "balances", SOME_ROWS.ljust(MAX_PUSH + 1, b"\n")) as connection:
        assert status_on(connection) == 413
    assert is_free_and_unchanged(client)


def test_a_body_that_stalls_is_refused(client):
    with half_pushed(client, "balances", SOME_ROWS) as connection:
        assert status_on(connection) == 408
        assert is_free_and_unchanged(client)


def test_a_client_that_hangs_up_between_two_rows_loads_nothing(client):
    with half_pushed(client, "balances", SOME_ROWS):
        pass
    assert is_free_and_unchanged(client)

    headers = ("Content-Type: text/csv", f"Content-Length: {len(SOME_ROWS) + 1}")
    with begun(client, "POST", "tables/balances/rows", *headers, body=SOME_ROWS) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert not connection.recv(100).startswith(b"HTTP/1.1 200")
    assert is_free_and_unchanged(client)


def test_a_push_takes_a_place_among_the_queries_from_its_start(add_tenant):
    client = add_tenant(concurrent_queries=1)
    with half_pushed(client, "t", SOME_ROWS) as connection:
        assert client.sql_refusal("SELECT 1")[:2] == (429, "quota")
        connection.sendall(chunk(b"3,30\n") + chunk(b""))
        assert status_on(connection) == 200
    assert client.rows("SELECT sum(n) FROM t") == [(60,)]
