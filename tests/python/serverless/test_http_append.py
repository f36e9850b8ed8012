"""`serac http --append`, as the receiver of webhooks."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from holding import commit_together
from instances import instances
from runners import write_states
from support.bodies import BODIES, CSV, JSON_LINES, ROWS
from support.servers import HOST

COPY = 'track.table = "t"\nsql = "INSERT INTO copies SELECT * FROM t"'
TOKEN = "trigger-token-5d2a"


@pytest.fixture
def start(runner, tmp_path):
    with instances(runner, tmp_path) as start_instance:
        yield start_instance


@pytest.fixture
def workload(lake):
    lake.sql("CREATE TABLE t (id BIGINT, v STRING)", "CREATE TABLE copies (id BIGINT, v STRING)")
    return str(lake.folder / lake.write_workload(COPY))


def post(instance, body: bytes, status: int = 200, media_type: str = CSV, path: str = "/", **headers: str) -> dict:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return instance.run(status, path=path, data=body, headers={"Content-Type": media_type} | named)


def test_bodies_of_each_format_are_appended_to_a_table_that_the_first_makes(lake, runner, start):
    instance = start(SERAC_APPEND="t")
    for media_type, body in BODIES.items():
        assert post(instance, body, media_type=media_type) == {"rows": 3, "repeated": False, "notices": []}
    assert post(instance, b"4|d\n", path="/?header=false&delimiter=%7C")["rows"] == 1
    assert post(instance, b"")["rows"] == 0
    assert lake.pyiceberg_rows() == [*(row for row in ROWS for _ in BODIES), (4, "d")]
    assert len(lake.table().snapshots()) == len(BODIES) + 1
    assert [path for path in runner.temporary.rglob("*") if path.is_file() and BODIES[CSV] in path.read_bytes()] == []


def test_the_workload_runs_on_what_was_appended(lake, start, workload):
    instance = start("--append", "t", workload)
    report = post(instance, b'{"id": 1, "v": "a"}', media_type="application/json")
    assert (report["appended"]["rows"], write_states(report)) == (1, ["published"])
    lake.sql("INSERT INTO t VALUES (2, 'b')")
    assert write_states(post(instance, b"")) == ["published"]
    assert lake.pyiceberg_rows("copies") == [(1, "a"), (2, "b")]


def test_rows_that_landed_are_accepted_although_the_run_then_fails(lake, start, workload):
    instance = start("--append", "t", workload)
    lake.sql("DROP TABLE copies")
    report = post(instance, BODIES[CSV], 202)
    assert (report["status"], report["appended"]["rows"]) == ("failed", 3)
    post(instance, b"", 500)
    assert lake.pyiceberg_rows() == ROWS


def test_a_delivery_lands_once_whichever_instance_gets_it(lake, rest, start, workload):
    both = [start("--append", "t", "--key-header", "X-Delivery") for _ in range(2)]
    commit_together(rest, "t", 2)
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda instance: post(instance, BODIES[CSV], X_Delivery="7"), both)
        assert sorted((answer["rows"], answer["repeated"]) for answer in answers) == [(3, False), (3, True)]
    post(both[0], b"id,v\n4,d\n", 409, X_Delivery="7")
    assert lake.pyiceberg_rows() == ROWS


def test_a_body_that_is_refused_appends_nothing_and_starts_no_run(lake, start, workload):
    instance = start("--append", "t", "--max-body", "1KB", workload, SERAC_TRIGGER_TOKEN=TOKEN)
    allowed = {"Authorization": f"Bearer {TOKEN}"}
    post(instance, b"id,v\n1,a\n", Idempotency_Key="k", **allowed)
    lake.sql("INSERT INTO t VALUES (2, 'b')")
    post(instance, BODIES[CSV], 401)
    post(instance, b'{"id": "three"}', 422, JSON_LINES, **allowed)
    post(instance, BODIES[CSV], 409, Idempotency_Key="k", **allowed)
    post(instance, BODIES[CSV].ljust(1025, b"\n"), 413, **allowed)
    assert lake.pyiceberg_rows() == [(1, "a"), (2, "b")]
    assert lake.pyiceberg_rows("copies") == [(1, "a")]


def test_a_caller_that_hangs_up_between_two_rows_appends_nothing(lake, start):
    instance = start("--append", "t")
    with socket.create_connection((HOST, instance.port)) as caller:
        caller.sendall(b"POST / HTTP/1.1\r\nHost: serac\r\nContent-Type: text/csv\r\nContent-Length: 99\r\n\r\n")
        caller.sendall(b"id,v\n9,z\n")
        caller.shutdown(socket.SHUT_WR)
        assert not caller.recv(100).startswith(b"HTTP/1.1 200")
    post(instance, BODIES[CSV])
    assert lake.pyiceberg_rows() == ROWS
