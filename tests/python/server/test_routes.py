"""Each route refuses a request with no token, one with the wrong role, and one about another tenant's things."""

from dataclasses import dataclass

import pytest
import shop
from routes import ANY, MARK, NAMELESS, OPEN_TO_ALL, ROUTES, SPEC, Route, shape
from support.lake import sqlite_keys
from support.serving import Client, refusal_in

each_route = pytest.mark.parametrize("route", ROUTES, ids=str)


@dataclass
class Owner:
    clients: dict[str, Client]
    names: dict[str, str]

    def send(self, route: Route, client: Client):
        return client.request(route.method, (route.path + route.query).format(**self.names), route.body)

    def state(self) -> list:
        admin = self.clients["admin"]
        workloads = [workload | {"lag_seconds": None} for workload in admin.items("workloads")]
        lists = [admin.items(path) for path in ("runs", "components", "secrets")]
        lists.append([token | {"last_used_at": None} for token in admin.items("tokens")])
        files = sorted((admin.folder / "warehouse").rglob("*"))
        return [workloads, lists, files, self.clients["operator"].get(f"tenants/{admin.tenant}")]


def furnish(server, name: str, folder, guest: bytes) -> Owner:
    admin = server.add_tenant(name, {"owned_catalog": sqlite_keys(folder)})
    admin.sql("CREATE NAMESPACE owned_space", "USE owned_space", *shop.TABLES, shop.payment((1, 10)))
    admin.upload("owned-logic", shop.UPSERT)
    admin.upload("owned-logic", shop.UPSERT_AGAIN)
    admin.post("components/owned-logic/promote", {"version": 2})
    admin.call("PUT", "workloads/owned-workload", SPEC | {"retries": 1}, status=201)
    admin.call("PUT", "workloads/owned-workload", SPEC)
    admin.set_secret("owned-secret", "a value")
    admin.upload("guest", guest)
    admin.put_workload("owned-failure", shop.guest_task("error", namespace="owned_space"))
    failed_run = admin.run("owned-failure", "failed", save_batch=True)
    names = {
        "tenant": name,
        "catalog": "local",
        "namespace": "owned_space",
        "table": "balances",
        "full_name": "owned_space.payments",
        "secret": "owned-secret",
        "failed_run": failed_run["id"],
        "workload": "owned-workload",
        "run": admin.run("owned-workload")["id"],
        "component": "owned-logic",
        "version": "1",
        "token": admin.post("tokens", {"role": "read", "label": "owned token"}, status=201)["id"],
    }
    roles = {role: admin.with_role(role) for role in ("read", "write", "push", "upload")}
    return Owner(roles | {"admin": admin, "operator": server.operator}, names)


@pytest.fixture(scope="module")
def shared_owner(server, tmp_path_factory, guest):
    owner = furnish(server, "owned-tenant", tmp_path_factory.mktemp("owner"), guest)
    yield owner
    shop.close(owner.clients["admin"])


@pytest.fixture
def owner(shared_owner):
    """Nothing of it may change."""
    before = shared_owner.state()
    yield shared_owner
    assert shared_owner.state() == before


def test_the_table_of_routes_is_complete(tenant):
    paths = tenant.get("/openapi.json")["paths"]
    documented = {shape(method, path) for path, operations in paths.items() for method in operations}
    assert documented == {shape(route.method, route.path) for route in ROUTES} | OPEN_TO_ALL


@each_route
def test_a_token_is_needed(server, owner, route):
    real = owner.clients["admin"].token
    for token in (None, "made-up", real[:-1], real + "0"):
        assert refusal_in(owner.send(route, Client(server, token)))[:2] == (401, "unauthorized")


@pytest.mark.parametrize("route", [route for route in ROUTES if route.roles != ANY], ids=str)
def test_other_roles_are_refused(owner, route):
    for role in set(ANY) - set(route.roles):
        assert refusal_in(owner.send(route, owner.clients[role]))[:2] == (403, "forbidden"), role


@each_route
def test_another_tenant_sees_and_changes_nothing(owner, tenant, route):
    answer = owner.send(route, tenant)
    assert answer.status_code == route.stranger, answer.text
    if not answer.ok:
        refusal_in(answer)
    elif route.method == "PUT":
        assert tenant.names(route.path.rsplit("/", 1)[0]) == [answer.json()["name"]]
        assert answer.json().get("version", 1) == 1
    else:
        assert MARK not in answer.text


def test_the_same_requests_succeed_with_the_least_role_that_may_send_them(server, tmp_path, guest):
    owner = furnish(server, "owned-to-the-end", tmp_path, guest)
    for route in ROUTES:
        answer = owner.send(route, owner.clients[route.roles[0]])
        assert answer.status_code == route.owner, f"{route}: {answer.text}"
        if route.method == "GET" and route.stranger == 200 and route.path not in NAMELESS:
            assert MARK in answer.text, route


def test_health_and_the_console_are_open(server):
    nobody = Client(server, None)
    assert nobody.request("GET", "/healthz").status_code == 200
    page = nobody.request("GET", "/")
    assert (page.status_code, page.headers["Content-Type"].split(";")[0]) == (200, "text/html")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert nobody.refusal("GET", "/console/..%2F..%2FCargo.toml").status == 404


def test_wrong_paths_methods_and_bodies_have_the_one_shape_of_error(tenant):
    assert tenant.refusal("GET", "no-such-thing")[:2] == (404, "not-found")
    assert tenant.refusal("DELETE", "sql").status == 405
    for body in ("{", "[]", "{}", '{"sql": 1}', '{"sql": "SELECT 1", "colour": "red"}', b"\xff"):
        assert tenant.refusal("POST", "sql", body, {"Content-Type": "application/json"})[:2] == (400, "invalid-input")
    for path in ("runs?status=sleepy", "runs?limit=x", "usage?from=yesterday", "workloads/%FF"):
        assert tenant.refusal("GET", path)[:2] == (400, "invalid-input"), path
