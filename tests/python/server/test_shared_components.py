"""Components that the operator publishes to all tenants."""

from uuid import uuid4

import pytest
import shop
from shop import UPSERT, UPSERT_AGAIN, component_task, only_task, sha256


@pytest.fixture
def name(server):
    """Of a shared component with two versions, of which the first is promoted."""
    name = f"c-{uuid4().hex}"
    server.operator.upload(name, UPSERT)
    server.operator.upload(name, UPSERT_AGAIN)
    return name


def digest_used(client) -> str:
    client.sql(shop.payment((1, 10)))
    return only_task(client.run("w"))["component"]["digest"]


def using(reference: str) -> dict:
    return component_task(reference, latest={"key": ["id"]})


def test_tenants_follow_or_pin_a_shared_component(server, add_tenant, name):
    follower = shop.stocked(add_tenant())
    pinner = shop.stocked(add_tenant())
    follower.put_workload("w", using(f"shared:{name}"))
    pinner.put_workload("w", using(f"shared:{name}@1"))
    assert digest_used(follower) == sha256(UPSERT)
    answer = server.operator.post(f"components/{name}/promote", {"version": 2})
    assert answer["following"] == [f"{follower.tenant}/w"]
    assert answer["pinned"] == [{"workload": f"{pinner.tenant}/w", "version": 1}]
    assert (digest_used(follower), digest_used(pinner)) == (sha256(UPSERT_AGAIN), sha256(UPSERT))
    for path in (name, f"{name}/versions/1"):
        assert server.operator.refusal("DELETE", f"components/{path}").status == 409, path


def test_a_promotion_is_checked_against_each_tenants_workloads(server, client, name, guest):
    client.put_workload("w", using(f"shared:{name}"))
    server.operator.upload(name, guest)
    refusal = server.operator.refusal("POST", f"components/{name}/promote", {"version": 3})
    assert refusal.status == 422 and f"{client.tenant}/w" in refusal.message
    tried = client.run("w", "failed", dry_run=True, components=[f"shared:{name}@3"])
    assert shop.failure_of(tried)["kind"] == "component"


def test_a_tenant_lists_shared_components_and_cannot_change_them(server, client, name):
    before = server.operator.get(f"components/{name}")
    assert before in client.with_role("read").items("components?shared=true")
    assert client.names("components") == []
    for path in (name, f"shared:{name}", f"{name}?shared=true"):
        assert client.refusal("DELETE", f"components/{path}").status in (400, 404), path
    assert client.refusal("POST", f"components/{name}/promote", {"version": 2}).status == 404
    assert client.refusal("PUT", f"components/shared:{name}", UPSERT).status == 400
    assert server.operator.get(f"components/{name}") == before


def test_a_tenants_component_of_the_same_name_is_another(server, client, name):
    assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [using(name)]}).status == 422
    assert client.upload(name, UPSERT_AGAIN)["version"] == 1
    client.put_workload("w", using(name))
    server.operator.delete(f"components/{name}")
    assert digest_used(client) == sha256(UPSERT_AGAIN)
    assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [using(f"shared:{name}")]}).status == 422
    assert name not in server.operator.names("components")
