"""Prefixes and shared catalogs, which the operator lets tenants read and never write."""

import json

import pytest
import shop
from shop import FIRST_PAYMENTS, FIRST_PAYMENTS_CSV, balances, files_in
from support.lake import sqlite_keys
from support.servers import dead_end
from support.serving import refusal_in

FORBIDDEN = (403, "forbidden")
NO_GRANTS = {"connections": [], "prefixes": {}, "catalogs": {}}


@pytest.fixture
def landing(tmp_path):
    """A folder with one file, beside another whose name begins alike."""
    for name in ("landing", "landing2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.csv").write_text(FIRST_PAYMENTS_CSV)
    return tmp_path / "landing"


@pytest.fixture
def common(lake):
    """The grant of a catalog that holds payments."""
    lake.sql(*shop.TABLES, shop.payment(*FIRST_PAYMENTS))
    return {"catalogs": {"common": lake.keys | {"catalog-name": "local"}}}


@pytest.fixture
def nowhere():
    with dead_end() as address:
        yield address


def prefix(root, **keys) -> dict:
    return {"prefixes": {"landing": {"root": str(root)} | keys}}


def loading(location) -> dict:
    return {"name": "load", "track": {"files": str(location)}, "sql": "INSERT INTO balances SELECT * FROM source"}


def test_a_prefix_is_read_by_those_who_are_granted_it_while_they_are(server, add_tenant, landing):
    north = shop.stocked(add_tenant(grants=prefix(landing)))
    south = shop.stocked(add_tenant(grants=prefix(landing)))
    query = f"SELECT * FROM read_files('{landing}') ORDER BY id"
    before = files_in(landing)
    north.put_workload("w", loading(landing))
    north.run("w")
    south.sql(f"COPY INTO balances FROM 'file://{landing}/a.csv' FILEFORMAT = CSV")
    assert balances(north) == balances(south) == north.rows(query) == FIRST_PAYMENTS
    assert files_in(landing) == before

    assert add_tenant().sql_refusal(query)[:2] == FORBIDDEN
    server.change_tenant(north, grants={})
    assert north.sql_refusal(query)[:2] == FORBIDDEN
    assert shop.failure_of(north.run("w", "failed"))["kind"] == "forbidden"


def test_a_prefix_gives_nothing_beside_it_and_takes_no_write(add_tenant, landing):
    client = add_tenant(grants=prefix(landing))
    before = files_in(landing)
    for place in (f"{landing}2", f"{landing}/../landing2/a.csv", landing.parent, f"{landing}*/a.csv"):
        assert client.sql_refusal(f"SELECT * FROM read_files('{place}')")[:2] == FORBIDDEN, place
    for clause in (f"LOCATION '{landing}/t'", f"TBLPROPERTIES ('write.data.path' = '{landing}')"):
        assert client.sql_refusal(f"CREATE TABLE t {clause} AS SELECT 1 AS id")[:2] == FORBIDDEN
    assert files_in(landing) == before


def test_a_prefix_on_s3_is_read_with_its_own_keys(add_tenant, bucket):
    for name in ("landing/a.csv", "landing2/a.csv"):
        bucket.put(name, FIRST_PAYMENTS_CSV.encode())
    root = f"{bucket.url}/landing"
    client = shop.stocked(add_tenant(grants=prefix(root, **bucket.keys)))
    client.put_workload("w", loading(root))
    client.run("w")
    assert balances(client) == FIRST_PAYMENTS
    assert client.sql_refusal(f"SELECT * FROM read_files('{root}2')")[:2] == FORBIDDEN
    assert client.sql_refusal(f"CREATE TABLE t LOCATION '{root}/t' AS SELECT 1 AS id")[:2] == FORBIDDEN
    assert client.get("me")["grants"] == NO_GRANTS | {"prefixes": {"landing": root}}


def test_tenants_track_a_shared_catalog_and_leave_no_mark_in_it(add_tenant, lake, common):
    before = lake.table("payments").metadata_location, files_in(lake.home / "warehouse")
    source = "common.default.payments"
    for _ in range(2):
        client = shop.stocked(add_tenant(grants=common))
        copy = {"name": "copy", "track": {"table": source}, "sql": f"INSERT INTO balances SELECT * FROM {source}"}
        client.put_workload("w", copy)
        client.run("w")
        assert shop.only_task(client.run("w"))["write_state"] == "unchanged"
        assert balances(client) == FIRST_PAYMENTS
        assert client.names("catalogs") == ["common", "local"]
        assert client.names("catalogs/common/namespaces/default/tables") == ["balances", "payments"]
    assert (lake.table("payments").metadata_location, files_in(lake.home / "warehouse")) == before
    assert add_tenant().sql_refusal(f"TABLE {source}")[:2] == (422, "not-found")


def test_nothing_writes_to_a_shared_catalog(add_tenant, lake, common):
    client = shop.stocked(add_tenant(grants=common))
    table = "common.default.payments"
    before = files_in(lake.home / "warehouse"), (lake.home / "catalog.db").read_bytes()
    for statement in [
        f"INSERT INTO {table} VALUES (3, 30)",
        f"DELETE FROM {table}",
        f"ALTER TABLE {table} ADD COLUMN v STRING",
        f"ALTER TABLE {table} RENAME TO common.default.other",
        f"DROP TABLE {table}",
        f"DROP TABLE {table} PURGE",
        "CREATE TABLE common.default.t AS SELECT 1 AS id",
        "CREATE VIEW common.default.v AS SELECT 1 AS id",
        "CREATE NAMESPACE common.more",
        "DROP NAMESPACE common.default CASCADE",
        "CALL common.system.rewrite_data_files('default.payments', options => map('rewrite-all', 'true'))",
        f"CREATE TABLE t LOCATION '{lake.table('payments').location()}/t' AS SELECT 1 AS id",
    ]:
        assert client.sql_refusal(statement)[:2] == FORBIDDEN, statement
    assert refusal_in(client.send_rows(table, FIRST_PAYMENTS_CSV))[:2] == FORBIDDEN
    for task in [
        {"name": "t", "sql": f"INSERT INTO {table} SELECT * FROM payments"},
        shop.component_task("builtin:upsert", target=table),
        shop.component_task("builtin:upsert", rejects="common.default.rejected"),
    ]:
        assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [task]})[:2] == FORBIDDEN, task
    assert (files_in(lake.home / "warehouse"), (lake.home / "catalog.db").read_bytes()) == before


def test_granted_files_cannot_be_taken_into_a_table_that_could_delete_them(add_tenant, lake, common):
    theirs = lake.table("payments")
    client = shop.stocked(add_tenant(grants=common | prefix(lake.home / "warehouse")))
    for statement in [
        f"CALL system.add_files('balances', '`parquet`.`{theirs.location()}/data`')",
        f"CALL system.register_table('mine', '{theirs.metadata_location}')",
    ]:
        assert client.sql_refusal(statement)[:2] == FORBIDDEN, statement
    assert (shop.tables(client), balances(client)) == (["balances", "payments"], [])


def test_a_grant_may_not_reach_the_servers_own_files(server, tenant, tmp_path):
    for root in (server.folder, server.home, server.home / "tenants", tenant.folder / "warehouse"):
        catalog = sqlite_keys(tmp_path) | {"warehouse": f"file://{root}"}
        roundabout = prefix(f"{root}/../{root.name}")
        for grants, status in [(prefix(root), 409), (roundabout, 422), ({"catalogs": {"common": catalog}}, 409)]:
            assert server.operator.refusal("PATCH", f"tenants/{tenant.tenant}", {"grants": grants}).status == status
    assert tenant.get("me")["grants"] == NO_GRANTS


def test_a_shared_catalog_may_not_have_the_name_of_a_tenants_own(server, tenant, tmp_path):
    grants = {"catalogs": {"local": sqlite_keys(tmp_path)}}
    assert "local" in server.operator.refusal("PATCH", f"tenants/{tenant.tenant}", {"grants": grants}).message


@pytest.mark.parametrize("way", ["directly", "remotely"])
def test_the_command_replaces_all_grants_and_only_names_and_roots_are_shown(server, add_tenant, tmp_path, nowhere, way):
    serac = server.command if way == "directly" else server.operator.command
    client = add_tenant(grants={"prefixes": {"old": {"root": str(tmp_path / "old")}}})
    sections = {
        "connection.shop": {"uri": f"postgresql://serac:password@{nowhere}/shop"},
        "prefix.landing": {"root": f"file://{tmp_path}/landing"},
        "catalog.common": sqlite_keys(tmp_path),
    }
    lines = [f"{name}.{key} = {json.dumps(value)}\n" for name, keys in sections.items() for key, value in keys.items()]
    (tmp_path / "grants.toml").write_text("".join(lines))
    serac("tenant", "set", client.tenant, "--grants", str(tmp_path / "grants.toml"))
    serac("tenant", "set", client.tenant, "--quota", "workloads=3")
    shown = {
        "connections": ["shop"],
        "prefixes": {"landing": f"file://{tmp_path}/landing"},
        "catalogs": {"common": f"file://{tmp_path}/warehouse"},
    }
    assert client.get("me")["grants"] == server.operator.get(f"tenants/{client.tenant}")["grants"] == shown
    assert server.operator.get("me")["grants"] is None
