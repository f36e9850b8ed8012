"""The operator's ceilings on the limits of a tenant's components."""

import shop
from shop import guest_task


def test_ceilings_are_merged_removed_and_shown(server, tenant):
    server.change_tenant(tenant, limits={"memory": "32MB", "call_time": "5s"})
    server.command("tenant", "set", tenant.tenant, "--limit", "stack=64KB", "--limit", "call_time=")
    expected = {"memory": "32MB", "stack": "64KB"}
    assert tenant.get("me")["limits"] == server.operator.get(f"tenants/{tenant.tenant}")["limits"] == expected
    for limits in ({"colour": "1s"}, {"memory": "5s"}, {"call_time": "soon"}):
        refusal = server.operator.refusal("PATCH", f"tenants/{tenant.tenant}", {"limits": limits})
        assert refusal.status == 400 and next(iter(limits)) in refusal.message
    assert tenant.get("me")["limits"] == expected


def test_a_task_may_ask_for_a_ceiling_and_no_more(server, with_guest):
    server.change_tenant(with_guest, limits={"memory": "32MB", "call_time": "5s"})
    with_guest.put_workload("w", guest_task("echo", limits={"memory": "32MB", "call_time": "5s"}))
    for key, value in [("memory", "33MB"), ("call_time", "6s")]:
        spec = {"name": "w", "task": [guest_task("echo", limits={key: value})]}
        refusal = with_guest.refusal("PUT", "workloads/w", spec)
        assert refusal.status == 422 and f"limits.{key}" in refusal.message


def test_a_ceiling_lowers_the_default_and_binds_workloads_that_were_saved_before(server, with_guest):
    client = with_guest
    client.put_workload("default", guest_task("allocate", 40))
    client.put_workload("asking", guest_task("allocate", 40, limits={"memory": "64MB"}))
    server.change_tenant(client, limits={"memory": "32MB"})
    for name in ("default", "asking"):
        assert "memory" in shop.failure_of(client.run(name, "failed"))["message"]
    server.change_tenant(client, limits={"memory": ""})
    client.run("default")


def test_an_upload_is_bound_by_the_ceilings_too(server, tenant):
    server.change_tenant(tenant, limits={"component_size": "1KB"})
    assert tenant.refusal("PUT", "components/logic", shop.UPSERT).kind == "limit"
    assert tenant.names("components") == []
