"""Deleting a tenant, with its tables or without."""

import pytest
import shop
from processes import children, have_ended
from records import all_stored
from shop import FIRST_PAYMENTS, FIRST_PAYMENTS_CSV, files_in
from support.bodies import TABLE
from support.lake import open_catalog, sqlite_keys
from support.proxy import Reply, proxy
from support.servers import dead_end
from support.serving import eventually

LISTS = ("workloads", "runs", "components", "secrets", "catalogs/local/namespaces/default/tables")


def delete(client, purge: bool) -> None:
    client.server.operator.delete(f"tenants/{client.tenant}?purge={str(purge).lower()}")


@pytest.mark.parametrize("purge", [False, True], ids=["kept", "purged"])
def test_a_new_tenant_of_the_same_name_inherits_nothing(make_server, database, purge):
    server = make_server("", database)
    neighbour = shop.stocked(server.add_tenant("shop2"))
    old = shop.stocked(server.add_tenant("shop", workloads=3))
    old.set_secret("left-over-secret", "a value")
    old.upload("left-over-logic", shop.UPSERT_AGAIN)
    old.put_workload("left-over", shop.component_task("left-over-logic"))
    run = old.run("left-over")
    old.push("pushed", FIRST_PAYMENTS_CSV, key="k")
    data_files = sorted(file.name for file in old.folder.rglob("*.parquet"))
    delete(old, purge)

    assert old.refusal("GET", "me").status == 401
    assert server.operator.names("tenants") == ["shop2"]
    assert server.operator.refusal("DELETE", "tenants/shop").status == 404
    assert not old.folder.exists() and not (server.home / "components/shop").exists()
    kept = sorted(file.name for file in (server.home / "deleted").rglob("*.parquet"))
    assert kept == ([] if purge else data_files)
    if database:
        assert b"left-over" not in all_stored(server.home, database)
    days = [day for day in server.operator.items("usage") if day["tenant"].startswith("shop@")]
    assert sum(day["runs_succeeded"] for day in days) == 1

    new = server.add_tenant("shop")
    assert old.refusal("GET", "me").status == 401
    assert [new.items(path) for path in LISTS] == [[]] * len(LISTS)
    assert (len(new.items("tokens")), new.get("me")["quotas"]["workloads"], new.get("storage")["bytes"]) == (1, 200, 0)
    assert new.refusal("GET", f"runs/{run['id']}").status == 404
    assert sum(day["runs_succeeded"] for day in new.items("usage")) == 0
    assert "left-over" not in new.request("GET", "/metrics").text
    assert new.push("pushed", FIRST_PAYMENTS_CSV, key="k")["repeated"] is False
    assert new.upload("left-over-logic", shop.UPSERT)["version"] == 1
    assert neighbour.rows("SELECT * FROM payments ORDER BY id") == FIRST_PAYMENTS


@pytest.mark.parametrize("purge", [False, True], ids=["kept", "purged"])
def test_only_a_purge_empties_its_root_on_s3_and_no_other(server, bucket, tmp_path, purge):
    keys = bucket.catalog("north", tmp_path)
    north = shop.stocked(server.add_tenant(None, {"local": keys}))
    south = shop.stocked(server.add_tenant(None, {"local": bucket.catalog("north2", tmp_path)}))
    north.sql("CREATE NAMESPACE a", "CREATE NAMESPACE a.b", "CREATE TABLE a.b.t AS SELECT 1 AS id")
    bucket.put("north/stray.csv", b"id\n1\n")
    own = bucket.sizes("north")
    theirs = bucket.sizes("north2")
    delete(north, purge)
    assert (bucket.sizes("north"), bucket.sizes("north2")) == ({} if purge else own, theirs)
    assert south.rows("SELECT * FROM payments ORDER BY id") == FIRST_PAYMENTS
    with open_catalog("north", keys) as catalog:
        assert [catalog.table_exists(name) for name in ("default.payments", "a.b.t")] == [not purge] * 2


def test_a_purge_drops_only_a_rest_catalogs_tables_under_the_root(make_server, remote, seaweed):
    root = f"s3://{seaweed.table_bucket}/default"
    client = shop.stocked(make_server().add_tenant(None, {"local": remote.keys | {"root": root}}))
    remote.catalog.create_namespace("others")
    try:
        theirs = remote.catalog.create_table("others.t", TABLE.schema)
        theirs.append(TABLE)
        delete(client, purge=True)
        assert remote.catalog.load_table("others.t").scan().to_arrow().num_rows == TABLE.num_rows
        assert remote.catalog.list_tables("default") == []
    finally:
        remote.catalog.drop_table("others.t")
        remote.catalog.drop_namespace("others")


def test_a_purge_leaves_what_was_granted(server, lake, tmp_path):
    lake.sql(*shop.TABLES, shop.payment(*FIRST_PAYMENTS))
    landing = tmp_path / "landing"
    landing.mkdir()
    (landing / "a.csv").write_text(FIRST_PAYMENTS_CSV)
    common = lake.keys | {"catalog-name": "local"}
    grants = {"prefixes": {"landing": {"root": str(landing)}}, "catalogs": {"common": common}}
    client = server.add_tenant(grants=grants)
    client.sql(f"CREATE TABLE t AS SELECT * FROM common.default.payments UNION SELECT * FROM read_files('{landing}')")
    before = files_in(landing), files_in(lake.home / "warehouse")
    delete(client, purge=True)
    assert (files_in(landing), files_in(lake.home / "warehouse")) == before
    assert lake.pyiceberg_rows("payments") == FIRST_PAYMENTS


@pytest.mark.parametrize("part", ["catalog", "storage"])
def test_a_purge_that_fails_keeps_the_tenant_so_that_it_can_be_tried_again(server, tmp_path, part):
    with dead_end() as nowhere, proxy("") as s3:
        s3.handle = lambda _: Reply(403)
        storage = {"s3.endpoint": s3.uri, "s3.access-key-id": "id", "s3.secret-access-key": "no-such-key"}
        faults = {
            "catalog": {"uri": f"postgresql://serac:password@{nowhere}/lake"},
            "storage": storage | {"warehouse": "s3://refusing/lake"},
        }
        down = sqlite_keys(tmp_path) | faults[part]
        client = shop.stocked(server.add_tenant(None, {"down": down}))
        assert server.operator.refusal("DELETE", f"tenants/{client.tenant}?purge=true").status == 424
        assert server.operator.get(f"tenants/{client.tenant}")["suspended"] is True
        server.change_tenant(client, catalogs={})
    delete(client, purge=True)
    assert not client.folder.exists()


def test_a_run_under_way_ends_with_its_tenant(make_server, guest):
    server = make_server()
    client = shop.stocked(server.add_tenant())
    client.upload("guest", guest)
    client.put_workload("w", shop.STUCK, shop.UNTRACKED | {"after": ["stuck"]})
    client.running(client.start("w"))
    workers = children(server.process.pid)
    delete(client, purge=True)
    eventually(lambda: have_ended(workers), "the worker to end")
    assert server.stop() == 0
    assert not client.folder.exists()


@pytest.mark.parametrize("way", ["directly", "remotely"])
def test_the_command_asks_for_confirmation(server, way):
    serac = server.command if way == "directly" else server.operator.command
    client = shop.stocked(server.add_tenant())
    refused = serac("tenant", "delete", client.tenant, "--purge", status=None)
    assert refused.returncode != 0 and "--yes" in refused.stderr
    assert client.rows("SELECT count(*) FROM payments") == [(2,)]
    serac("tenant", "delete", client.tenant, "--purge", "--yes")
    assert client.refusal("GET", "me").status == 401
    assert list(server.home.rglob(f"{client.tenant}[!0-9]*")) == [] and not client.folder.exists()
