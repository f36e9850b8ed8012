"""Files and Delta tables on a server, which keeps a tenant within its own folder, and under `serac http`."""

import re

import pyarrow as pa
import pytest
import requests
from deltalake import write_deltalake
from support.delta_log import DeltaLog, add, column, protocol
from support.landing import Bucket, ids_in, land_in, lines
from support.proxy import Reply, proxy
from support.servers import HOST, PATIENCE_SECONDS, running
from support.serving import eventually
from support.tasks import COPY, task


@pytest.fixture
def client(make_server):
    client = make_server().add_tenant()
    client.sql("CREATE TABLE t (id BIGINT)")
    return client


def add_id(kind: str, folder, n: int) -> None:
    if kind == "files":
        land_in(folder, f"{n}.json", {"id": n})
    else:
        write_deltalake(folder, pa.table({"id": [n]}), mode="append")


@pytest.mark.parametrize("kind", ["files", "delta"])
def test_a_change_in_the_tenants_folder_starts_a_run(client, kind):
    folder = client.folder / "warehouse/landing"
    add_id(kind, folder, 1)
    client.put_workload("w", {"name": "load", "track": {kind: str(folder)}, "sql": COPY}, schedule="on-change")
    eventually(lambda: client.rows("SELECT id FROM t"), "the first row")
    add_id(kind, folder, 2)
    eventually(lambda: client.rows("SELECT id FROM t WHERE id = 2"), "the second row")
    assert client.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize("kind", ["files", "delta"])
def test_a_tenant_reads_nothing_outside_its_folder(client, kind):
    outside = client.server.folder / "outside"
    add_id(kind, outside, 1)
    neighbour = client.server.add_tenant(f"{client.tenant}-2").folder / "warehouse/landing"
    add_id(kind, neighbour, 1)
    upwards = f"{client.folder}/warehouse/../../../../outside"
    statements = {
        "files": ["SELECT * FROM read_files('{}')", "COPY INTO t FROM '{}' FILEFORMAT = JSON"],
        "delta": ["SELECT * FROM delta.`{}`", "SELECT * FROM table_changes('delta.`{}`', 0)"],
    }
    for location in (str(outside), f"file://{outside}", "./outside", upwards, str(neighbour)):
        for statement in statements[kind]:
            assert client.sql_refusal(statement.format(location)).status in (400, 403), location
        workload = {"name": "w", "task": [{"name": "load", "track": {kind: location}, "sql": COPY}]}
        assert client.refusal("PUT", "workloads/w", workload).status in (400, 403), location
    assert client.rows("SELECT * FROM t") == []

    inside = client.folder / "warehouse/landing"
    add_id(kind, inside, 2)
    for statement in statements[kind]:
        client.sql(statement.format(inside))


def test_a_delta_log_cannot_lead_a_tenant_outside_its_folder(client):
    outside = DeltaLog(client.server.folder / "outside")
    file = outside.write(pa.table({"id": [1]}))
    path = outside.folder / file["path"]
    for number, named in enumerate([path.as_uri(), f"../../../../../outside/{path.name}"]):
        log = DeltaLog(client.folder / f"warehouse/theirs{number}")
        log.commit(protocol(), log.metadata(column("id")), add(file | {"path": named}))
        assert path.name in client.sql_refusal(f"SELECT * FROM delta.`{log.folder}`").message


def test_a_tenant_fetches_nothing_from_the_web(client):
    with proxy("") as web:
        web.handle = lambda _: Reply(200, lines({"id": 1}))
        assert client.sql_refusal(f"SELECT * FROM read_files('{web.uri}/a.json')").status in (400, 403)
        assert web.requests == []


def test_each_request_to_an_instance_finds_the_new_files(lake, seaweed):
    bucket = Bucket(lake, seaweed)
    workload = lake.write_workload(task(track={"files": bucket.url}, create=True, new_columns="add", sql=COPY))
    log = lake.folder / "http.log"
    command = [lake.binary, "http", workload, "--listen", f"{HOST}:0"]

    def address():
        return re.match(r"listening on (\S+)\n", log.read_text())

    with running(command, log, address, env=lake.environment, cwd=lake.folder):
        for n in (1, 2):
            bucket.put(f"{n}.json", lines({"id": n}))
            for expected in ("published", "unchanged"):
                report = requests.post(f"http://{address()[1]}/", timeout=PATIENCE_SECONDS).json()
                assert report["tasks"][0]["write_state"] == expected
    assert ids_in(lake) == [1, 2]
