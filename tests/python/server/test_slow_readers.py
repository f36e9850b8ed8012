"""A client that stops reading holds little of the server, and not for long."""

import time
from contextlib import ExitStack

from processes import heap_bytes
from support.bodies import ARROW, CSV
from support.serving import eventually
from wire import asked, rest_of

MIB = 2**20
ENDLESS_ROWS = "SELECT repeat('x', 1000) FROM range(1000000000000)"


def wait_for_a_place(client) -> None:
    eventually(lambda: client.request("POST", "sql", {"sql": "SELECT 1"}).ok, "the stream to give up its place")


def test_a_reader_that_stalls_is_dropped(strict_server):
    client = strict_server.add_tenant(concurrent_queries=1)
    with asked(client, ENDLESS_ROWS, CSV) as answer:
        assert answer.status == 200
        wait_for_a_place(client)
        assert not rest_of(answer).is_whole


def test_a_reader_that_hangs_up_ends_its_query(add_tenant):
    client = add_tenant(concurrent_queries=1)
    with asked(client, ENDLESS_ROWS, CSV) as answer:
        assert answer.read(4000).endswith(b"x")
    assert client.rows("SELECT 1") == [(1,)]


def test_time_spent_waiting_for_a_reader_is_not_the_querys(make_server):
    client = make_server('server.query_timeout = "3s"').add_tenant()
    with asked(client, "SELECT repeat('x', 1000) FROM range(30000)", ARROW) as answer:
        time.sleep(3.5)
        received = rest_of(answer)
    assert received.is_whole and len(received.content) > 30_000_000


def test_the_server_keeps_neither_a_long_stream_nor_answers_that_nobody_reads(make_server):
    server = make_server()
    client = server.add_tenant()
    before = heap_bytes(server.process.pid)
    with ExitStack() as stack:
        stream = stack.enter_context(asked(client, ENDLESS_ROWS, ARROW))
        for _ in range(150):
            assert len(stream.read(MIB)) == MIB
        for _ in range(20):
            answer = stack.enter_context(asked(client, f"SELECT repeat('x', {MIB}) FROM range(7)", "application/json"))
            if answer.status == 429:
                break
            assert answer.status == 200
        assert heap_bytes(server.process.pid) - before < 80 * MIB
