"""The operator's tenants and their catalogs."""

import json

import pytest
import shop
from support.lake import sqlite_keys
from support.proxy import Reply
from support.servers import dead_end
from support.serving import Client

GIB = 2**30
DEFAULT_QUOTAS = {
    "concurrent_runs": 2,
    "queued_runs": 100,
    "concurrent_queries": 4,
    "memory_bytes": 2 * GIB,
    "sandbox_seconds_per_day": 36_000,
    "component_versions": 100,
    "component_bytes": GIB,
    "workloads": 200,
    "requests_per_second": 100,
    "stored_bytes": 1024 * GIB,
    "temporary_bytes": 32 * GIB,
}
SECRET = "h8Zq41xTk"


def test_a_new_tenant_has_the_default_quotas_and_a_catalog(server):
    made = server.operator.post("tenants", {"name": "plain"}, status=201)
    admin = Client(server, made.pop("token"))
    assert made["quotas"] == admin.get("me")["quotas"] == DEFAULT_QUOTAS
    assert made["catalogs"] == {"local": {"root": f"file://{server.home}/tenants/plain/warehouse"}}
    assert (made["suspended"], made["cloud_identity"], made["limits"]) == (False, False, {})
    assert made["grants"] == {"connections": [], "prefixes": {}, "catalogs": {}}
    assert server.operator.get("tenants/plain") == made
    assert made in server.operator.items("tenants")
    assert server.operator.refusal("POST", "tenants", {"name": "plain"})[:2] == (409, "already-exists")


def test_a_change_of_some_quotas_keeps_the_others(server, add_tenant):
    client = add_tenant(workloads=5)
    expected = client.get("me")["quotas"] | {"queued_runs": 3}
    assert server.set_quotas(client, queued_runs=3)["quotas"] == client.get("me")["quotas"] == expected
    for quotas in ({"colour": 1}, {"workloads": -1}, {"workloads": "many"}):
        assert server.operator.refusal("PATCH", f"tenants/{client.tenant}", {"quotas": quotas}).status == 400
    assert server.operator.refusal("PATCH", "tenants/nobody", {"quotas": {}}).status == 404


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "North", "-a", "a b", "a\n", "é", "a" * 64])
def test_a_bad_name_is_refused(server, name):
    assert server.operator.refusal("POST", "tenants", {"name": name})[:2] == (400, "invalid-input")


def test_two_tenants_share_neither_files_nor_a_catalog(server, add_tenant, tmp_path):
    taken = sqlite_keys(tmp_path / "north")
    north, south = add_tenant(None, {"lake": taken}), add_tenant()
    free = sqlite_keys(tmp_path / "south")
    for keys in [
        free | {"warehouse": taken["warehouse"]},
        free | {"warehouse": f"{taken['warehouse']}/inner"},
        free | {"warehouse": f"{tmp_path}//north/./warehouse/"},
        free | {"root": f"file://{tmp_path}"},
        free | {"warehouse": f"file://{north.folder}/warehouse"},
        free | {"uri": taken["uri"]},
    ]:
        catalogs = {"catalogs": {"lake": keys}}
        assert server.operator.refusal("POST", "tenants", {"name": "latecomer"} | catalogs).status == 409, keys
        assert server.operator.refusal("PATCH", f"tenants/{south.tenant}", catalogs).status == 409, keys
    assert server.operator.refusal("GET", "tenants/latecomer").status == 404
    assert south.names("catalogs") == ["local"]


def test_a_root_may_not_hold_the_servers_own_files(server, tmp_path):
    for root in (server.home, server.home / "tenants/not-yet-made"):
        body = {"name": "greedy", "catalogs": {"lake": sqlite_keys(tmp_path) | {"warehouse": f"file://{root}"}}}
        assert server.operator.refusal("POST", "tenants", body).status == 409, root


def test_a_catalogs_database_may_not_lie_in_a_root(server, tmp_path):
    body = {"name": "exposed", "catalogs": {"lake": sqlite_keys(tmp_path) | {"warehouse": f"file://{tmp_path}"}}}
    assert server.operator.refusal("POST", "tenants", body).status == 409


def test_one_database_holds_two_tenants_catalogs_under_different_names(add_tenant, tmp_path):
    def tenant_named(name):
        keys = sqlite_keys(tmp_path) | {"warehouse": f"file://{tmp_path}/{name}", "catalog-name": name}
        return add_tenant(None, {"local": keys})

    north, south = tenant_named("north"), tenant_named("north2")
    shop.stocked(north)
    assert south.rows("SHOW TABLES") == []
    assert south.rows("CREATE TABLE payments AS SELECT 7 AS id", "SELECT * FROM payments") == [(7,)]
    assert north.rows("SELECT * FROM payments ORDER BY id") == shop.FIRST_PAYMENTS


def test_a_change_of_catalogs_replaces_them_all(server, add_tenant, tmp_path):
    client = add_tenant(None, {"old": sqlite_keys(tmp_path / "old")})
    server.operator.call("PATCH", f"tenants/{client.tenant}", {"catalogs": {"new": sqlite_keys(tmp_path / "new")}})
    assert client.names("catalogs") == ["local", "new"]
    assert client.rows("SHOW CATALOGS") == [("local",), ("new",)]


def test_the_operators_own_catalogs_are_not_a_tenants(make_server, tmp_path):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in sqlite_keys(tmp_path).items())
    server = make_server("[catalog.private]\n" + "".join(lines))
    server.kill()
    for name in ("LOCAL", "HIDDEN"):
        (tmp_path / name).mkdir()
        server.environment |= {
            f"SERAC_CATALOG__{name}__{k.upper()}": v for k, v in sqlite_keys(tmp_path / name).items()
        }
    tables = [f"{catalog}.default.books" for catalog in ("private", "local", "hidden")]
    server.command("sql", ";".join(f"CREATE TABLE {table} AS SELECT 1 AS id" for table in tables))
    server.start()
    client = server.add_tenant()
    assert client.names("catalogs") == ["local"]
    assert client.rows("SHOW CATALOGS") == [("local",)]
    for table in tables:
        assert client.sql_refusal(f"SELECT * FROM {table}")[:2] == (422, "not-found")


def test_catalog_secrets_are_in_no_answer_and_no_log(make_server, remote):
    server = make_server()
    with dead_end() as nowhere:
        down = {"uri": f"postgresql://serac:{SECRET}@{nowhere}/lake", "warehouse": "s3://nothing/here"}
        down |= {"s3.endpoint": f"http://{nowhere}", "s3.access-key-id": "key", "s3.secret-access-key": SECRET}
        client = shop.stocked(server.add_tenant(None, {"local": remote.keys | {"token": SECRET}, "down": down}))
        client.put_workload("w", shop.ADD_UP)
        remote.front.handle = lambda request: Reply.error(403, message=f"refused: {request.headers['Authorization']}")
        run = client.run("w", "failed")
        assert "refused: Bearer ***" in shop.failure_of(run)["message"]
        assert client.sql_refusal("SHOW TABLES IN down.default")[:2] == (424, "catalog")
        paths = ["me", "catalogs", "catalogs/local/namespaces", "workloads/w/status", f"runs/{run['id']}", "/metrics"]
        answers = [client.request("GET", path) for path in paths]
    bad_keys = [
        down | {"type": "neither"},
        down | {"uri": f"mysql://serac:{SECRET}@{nowhere}"},
        down | {"token": SECRET},
    ]
    for keys in [*bad_keys, down]:
        answers.append(server.operator.request("POST", "tenants", {"name": "other", "catalogs": {"down": keys}}))
        assert 400 <= answers[-1].status_code < 500
    answers += [server.operator.request("GET", path) for path in ("tenants", f"tenants/{client.tenant}")]
    shown = "".join(answer.text for answer in answers) + server.command("tenant", "list").stdout
    for secret in (SECRET, remote.keys["s3.secret-access-key"]):
        assert secret not in shown + server.log_file.read_text()
