"""Components: their versions, and which of them a run uses."""

import pytest
import shop
from shop import FIRST_PAYMENTS, UPSERT, UPSERT_AGAIN, balances, component_task, only_task, sha256

EMPTY_COMPONENT = b"\0asm\x0d\0\x01\0"
CORE_MODULE = b"\0asm\x01\0\0\0"


@pytest.fixture
def client(client):
    """With two versions of `logic`, of which the first is promoted."""
    client.upload("logic", UPSERT)
    client.upload("logic", UPSERT_AGAIN)
    return client


def versions(client) -> list[int]:
    return [each["version"] for each in client.get("components/logic")["versions"]]


def version_used(client, workload: str, **options) -> int:
    """Checks the run's word against the digest that its task reports."""
    client.sql(shop.payment((1, 10)))
    run = client.run(workload, **options)
    [used] = run["components"]
    assert used["digest"] == only_task(run)["component"]["digest"]
    assert used["digest"] == sha256({1: UPSERT, 2: UPSERT_AGAIN}[used["version"]])
    return used["version"]


def test_what_is_not_a_task_is_refused_and_not_kept(tenant):
    for content in (b"", b"plain text", CORE_MODULE, EMPTY_COMPONENT, UPSERT[:-100]):
        assert tenant.refusal("PUT", "components/logic", content)[:2] == (422, "component"), content[:20]
    for name in ("Logic", "a@1", "builtin:upsert", "..%2Fup", "a" * 64):
        assert tenant.refusal("PUT", f"components/{name}", UPSERT)[:2] == (400, "invalid-input"), name
    assert tenant.names("components") == []


def test_versions_never_change_and_only_the_first_promotes_itself(tenant):
    first = {"name": "logic", "version": 1, "digest": sha256(UPSERT), "promoted": True}
    assert tenant.upload("logic", UPSERT) == first
    second = {"name": "logic", "version": 2, "digest": sha256(UPSERT_AGAIN), "promoted": False}
    assert tenant.upload("logic", UPSERT_AGAIN) == second
    assert tenant.upload("logic", UPSERT, status=200) == first
    [component] = tenant.items("components")
    assert (component["promoted"], component["previous"]) == (1, None)
    found = [(each["version"], each["digest"], each["bytes"]) for each in component["versions"]]
    assert found == [(2, sha256(UPSERT_AGAIN), len(UPSERT_AGAIN)), (1, sha256(UPSERT), len(UPSERT))]


def test_a_workload_pins_a_version_or_follows_promotion_and_rollback(client):
    task = {"track": {"table": "payments", "start": "all"}, "latest": {"key": ["id"]}}
    client.put_workload("pinned", component_task("logic@1", **task))
    client.put_workload("following", component_task("logic", **task))
    assert client.refusal("POST", "components/logic/rollback").status == 409
    assert client.refusal("POST", "components/logic/promote", {"version": 3}).status == 404
    assert version_used(client, "following") == 1
    assert client.post("components/logic/promote", {"version": 2}).items() >= {"promoted": 2, "previous": 1}.items()
    assert (version_used(client, "pinned"), version_used(client, "following")) == (1, 2)
    assert client.post("components/logic/rollback")["promoted"] == 1
    assert version_used(client, "following") == 1
    assert balances(client) == FIRST_PAYMENTS


def test_a_new_version_is_tried_on_real_rows_before_it_is_promoted(client, guest):
    client.put_workload("w", component_task("logic", latest={"key": ["id"]}))
    assert version_used(client, "w", dry_run=True, components=["logic@2"]) == 2
    # The guest wants a config that this workload lacks.
    client.upload("logic", guest)
    assert shop.failure_of(client.run("w", "failed", dry_run=True, components=["logic@3"]))["kind"] == "component"
    for options in ({"components": ["logic@2"]}, {"dry_run": True, "components": ["logic@9"]}):
        assert 400 <= client.refusal("POST", "workloads/w/runs", options).status < 500
    assert (balances(client), client.get("components/logic")["promoted"]) == ([], 1)
    assert version_used(client, "w") == 1


def test_a_workload_cannot_name_what_is_not_there(client):
    for reference in ("other", "logic@3", "builtin:other"):
        body = {"name": "w", "task": [component_task(reference)]}
        assert client.refusal("PUT", "workloads/w", body).status == 422, reference


def test_what_is_promoted_or_in_use_cannot_be_deleted(client):
    client.put_workload("w", component_task("logic@2"))
    for path in ("logic", "logic/versions/1", "logic/versions/2"):
        assert client.refusal("DELETE", f"components/{path}").status == 409, path
    client.put_workload("w", component_task("logic"), status=200)
    client.delete("components/logic/versions/2")
    assert client.refusal("DELETE", "components/logic/versions/2").status == 404
    assert client.refusal("DELETE", "components/logic").status == 409
    assert versions(client) == [1]
    client.delete("workloads/w")
    client.delete("components/logic")
    assert (client.refusal("GET", "components/logic").status, client.names("components")) == (404, [])


def test_a_number_is_never_used_again(client):
    client.delete("components/logic/versions/2")
    assert client.upload("logic", UPSERT_AGAIN)["version"] == 3
    client.delete("components/logic")
    assert client.upload("logic", UPSERT).items() >= {"version": 4, "promoted": True}.items()


def test_a_rollback_does_not_go_to_a_deleted_version(client):
    client.post("components/logic/promote", {"version": 2})
    client.delete("components/logic/versions/1")
    assert client.refusal("POST", "components/logic/rollback").status == 409
    assert client.get("components/logic").items() >= {"promoted": 2, "previous": None}.items()


def test_deleting_leaves_the_same_bytes_under_another_name_or_tenant(client, add_tenant):
    other = shop.stocked(add_tenant())
    client.upload("copy", UPSERT)
    other.upload("logic", UPSERT)
    client.delete("components/logic")
    for tenant, name in [(client, "copy"), (other, "logic")]:
        tenant.put_workload("w", component_task(name))
        tenant.run("w")
        assert balances(tenant) == FIRST_PAYMENTS
