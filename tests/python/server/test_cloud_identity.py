"""A tenant's work has the server's own cloud identity only if the operator grants it."""

import pytest
import shop
from processes import children, variables_among
from support.lake import sqlite_keys
from support.memory_s3 import OWN, REGION, MemoryS3, signer_of
from support.proxy import proxy

IDENTITY = {
    "AWS_ACCESS_KEY_ID": OWN.access_key,
    "AWS_SECRET_ACCESS_KEY": OWN.secret_key,
    "AZURE_STORAGE_ACCOUNT_KEY": "bm8gc3VjaCBrZXk=",
    "GOOGLE_APPLICATION_CREDENTIALS": "/dev/null",
    "PGPASSWORD": "no-such-password",
    "HOME": "/no/such/home",
}


@pytest.fixture
def storage():
    return MemoryS3()


@pytest.fixture
def s3(storage):
    with proxy("") as front:
        front.handle = storage.handle
        yield front


@pytest.fixture
def server(make_server):
    return make_server(AWS_REGION=REGION, **IDENTITY)


def test_a_catalog_or_a_prefix_without_keys_is_refused_until_the_identity_is_granted(server, storage, s3, tmp_path):
    keyless = {"s3.endpoint": s3.uri, "s3.region": REGION}
    catalog = sqlite_keys(tmp_path) | keyless | {"warehouse": "s3://bucket/tables"}
    grants = {"prefixes": {"landing": {"root": "s3://bucket/incoming"} | keyless}}
    storage.objects["s3://bucket/incoming/a.csv"] = b"id\n1\n"
    client = server.add_tenant(None, {"bare": catalog}, grants)
    uses = {
        "s3://bucket/tables": "CREATE TABLE bare.default.t AS SELECT 1 AS id; TABLE bare.default.t",
        "s3://bucket/incoming": "SELECT * FROM read_files('s3://bucket/incoming')",
    }
    for root, sql in uses.items():
        refusal = client.sql_refusal(sql)
        assert refusal[:2] == (403, "forbidden") and root in refusal.message
    assert s3.requests == []

    server.command("tenant", "set", client.tenant, "--cloud-identity", "true")
    assert [client.rows(sql) for sql in uses.values()] == [[(1,)], [(1,)]]
    assert {signer_of(request) for request in s3.requests} == {OWN}

    assert server.change_tenant(client, cloud_identity=False)["cloud_identity"] is False
    assert client.sql_refusal("TABLE bare.default.t")[:2] == (403, "forbidden")


@pytest.mark.parametrize("is_granted", [False, True])
def test_a_workers_variables(server, guest, is_granted):
    client = shop.stocked(server.add_tenant())
    server.change_tenant(client, cloud_identity=is_granted)
    client.upload("guest", guest)
    client.put_workload("w", shop.STUCK)
    client.running(client.start("w"))
    given = IDENTITY | {"AWS_REGION": REGION}
    found = {name for worker in children(server.process.pid) for name in variables_among(worker, given)}
    assert found == (set(given) if is_granted else {"AWS_REGION"})
