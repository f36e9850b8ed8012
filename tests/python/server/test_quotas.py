"""Each quota lets a tenant go up to it and no further, and pools are shared fairly."""

import time
from concurrent.futures import ThreadPoolExecutor

import shop
from shop import ADD_UP, STUCK, UNTRACKED, UPSERT, UPSERT_AGAIN, failure_of, guest_task, moment
from support.serving import eventually, refusal_in

MIB = 2**20
QUOTA = (429, "quota")


def start_stuck(client, name: str, **keys) -> dict:
    client.put_workload(name, STUCK, **keys)
    return client.start(name)


def test_concurrent_runs(server, with_guest, add_tenant):
    client, other = with_guest, shop.stocked(add_tenant())
    server.set_quotas(client, concurrent_runs=2)
    first, _ = (client.running(start_stuck(client, name)) for name in ("first", "second"))
    client.put_workload("third", UNTRACKED)
    third = client.start("third")
    other.put_workload("w", ADD_UP)
    other.run("w")
    assert client.refreshed(third)["status"] == "queued"
    client.cancel(first)
    client.finished(third)


def test_queued_runs(server, with_guest):
    client = with_guest
    server.set_quotas(client, queued_runs=2)
    client.running(start_stuck(client, "w"))
    queued = [client.start("w"), client.start("w")]
    answer = client.request("POST", "workloads/w/runs")
    assert refusal_in(answer)[:2] == QUOTA and int(answer.headers["Retry-After"]) >= 1
    client.cancel(queued[0])
    client.start("w")
    assert [run["status"] for run in client.runs("w")] == ["running", "cancelled", "queued", "queued"]


def test_concurrent_queries(make_server, remote):
    server = make_server()
    client, other = (
        shop.stocked(server.add_tenant(None, {"local": remote.keys}, concurrent_queries=1)),
        server.add_tenant(),
    )
    remote.hold_next_commit("late")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(client.sql, UNTRACKED["sql"])
        remote.wait_for_commit()
        try:
            assert client.sql_refusal("SELECT 1")[:2] == QUOTA
            assert other.rows("SELECT 1") == [(1,)]
            server.set_quotas(client, concurrent_queries=2)
            assert client.rows("SELECT 1") == [(1,)]
        finally:
            remote.released.set()
        assert held.result()["changed"]["inserted"] == 2


def test_memory(server, with_guest):
    client = with_guest
    server.set_quotas(client, memory_bytes=256 * MIB)
    asking = {"name": "asking", "task": [guest_task("allocate", 1, limits={"memory": "2GB"})]}
    assert "limits.memory" in client.refusal("PUT", "workloads/asking", asking).message
    for name, mebibytes in [("modest", 20), ("greedy", 300)]:
        client.put_workload(name, guest_task("allocate", mebibytes, track=STUCK["track"]))
    client.run("modest")
    assert failure_of(client.run("greedy", "failed"))["kind"] == "limit"
    server.set_quotas(client, memory_bytes=2048 * MIB)
    client.run("greedy")


def test_sandbox_time_ends_a_run_and_then_only_sql_runs(server, with_guest):
    client = with_guest
    server.set_quotas(client, sandbox_seconds_per_day=1)
    client.put_workload("brief", guest_task("loop", 1, track=STUCK["track"]))
    client.put_workload("sql", UNTRACKED)
    client.run("brief")
    client.put_workload("endless", shop.BUSY)
    assert failure_of(client.run("endless", "failed"))["kind"] == "quota"
    client.sql(shop.payment((3, 30)))
    assert failure_of(client.run("brief", "failed"))["kind"] == "quota"
    client.run("sql")
    server.set_quotas(client, sandbox_seconds_per_day=100)
    client.run("brief")


def test_validation_counts_as_sandbox_time(server, with_guest):
    client = with_guest
    server.set_quotas(client, sandbox_seconds_per_day=1)

    def error_of(task):
        return client.post("workloads/w/validate", {"name": "w", "task": [task]})["tasks"][0]["error"]

    assert error_of(guest_task("echo")) is None
    assert error_of(guest_task("loop-in-open"))["kind"] == "quota"
    assert error_of(guest_task("echo"))["kind"] == "quota"


def test_sleep_does_not_use_up_sandbox_time(server, with_guest):
    server.set_quotas(with_guest, sandbox_seconds_per_day=1)
    with_guest.put_workload("w", guest_task("sleep", 1200))
    with_guest.run("w")
    with_guest.sql(shop.payment((3, 30)))
    with_guest.put_workload("w", guest_task("echo"), status=200)
    with_guest.run("w")


def test_component_versions(add_tenant):
    client = add_tenant(component_versions=2)
    client.upload("a", UPSERT)
    client.upload("a", UPSERT_AGAIN)
    client.upload("a", UPSERT, status=200)
    assert client.refusal("PUT", "components/b", UPSERT)[:2] == QUOTA
    client.delete("components/a/versions/2")
    client.upload("b", UPSERT)


def test_component_bytes(server, add_tenant):
    both = len(UPSERT) + len(UPSERT_AGAIN)
    client = add_tenant(component_bytes=both - 1)
    client.upload("a", UPSERT)
    assert client.refusal("PUT", "components/a", UPSERT_AGAIN)[:2] == QUOTA
    server.set_quotas(client, component_bytes=both)
    client.upload("a", UPSERT_AGAIN)


def test_workloads(server, client):
    server.set_quotas(client, workloads=1)
    client.put_workload("a", ADD_UP)
    assert client.refusal("PUT", "workloads/b", {"name": "b", "task": [ADD_UP]})[:2] == QUOTA
    client.put_workload("a", UNTRACKED, status=200)
    client.delete("workloads/a")
    client.put_workload("b", ADD_UP)


def test_the_request_rate_is_the_tenants_whichever_token_is_used(server, add_tenant):
    client, other = add_tenant(), add_tenant()
    reader = client.with_role("read")
    server.set_quotas(client, requests_per_second=1)

    def refused():
        answer = client.request("GET", "me")
        return None if answer.ok else [answer, reader.request("GET", "me")]

    # A second may end between the two requests.
    answers = eventually(lambda: (pair := refused()) and not pair[1].ok and pair, "both tokens to be refused")
    assert [(refusal_in(answer)[:2], answer.headers["Retry-After"]) for answer in answers] == [(QUOTA, "1")] * 2
    assert all(other.request("GET", "me").ok for _ in range(10))
    eventually(lambda: client.request("GET", "me").ok, "requests to be taken again")


def test_in_a_full_pool_a_tenant_that_has_used_little_goes_before_a_busy_ones_backlog(with_guest, add_tenant):
    busy, quiet = with_guest, shop.stocked(add_tenant())
    for tenant in (busy, quiet):
        tenant.put_workload("w", UNTRACKED, compute="single")
    blocker = busy.running(start_stuck(busy, "blocker", compute="single"))
    runs = [(tenant, tenant.start("w")) for tenant in (busy, busy, busy, quiet)]
    # The server weighs use in whole seconds.
    time.sleep(2)
    busy.cancel(blocker)
    starts = [moment(tenant.finished(run)["started_at"]) for tenant, run in runs]
    assert sorted(range(4), key=starts.__getitem__) == [3, 0, 1, 2]


def test_a_free_slot_goes_to_the_tenant_with_the_fewest_runs(server, with_guest, add_tenant):
    busy, quiet = with_guest, shop.stocked(add_tenant())
    server.set_quotas(busy, concurrent_runs=3)
    first, _ = (busy.running(start_stuck(busy, name, compute="small")) for name in ("first", "second"))
    earlier = start_stuck(busy, "third", compute="small")
    quiet.put_workload("w", ADD_UP, compute="small")
    later = quiet.start("w")
    busy.cancel(first)
    assert moment(quiet.finished(later)["finished_at"]) <= moment(busy.running(earlier)["started_at"])


def test_a_full_pool_holds_up_no_other(server, with_guest):
    client = with_guest
    server.set_quotas(client, concurrent_runs=4)
    client.running(start_stuck(client, "blocker", compute="single"))
    waiting = start_stuck(client, "waiting", compute="single")
    client.put_workload("w", ADD_UP, compute="small")
    assert client.run("w")["compute"] == "small"
    assert client.refreshed(waiting)["status"] == "queued"


def test_a_pool_has_its_own_memory(with_guest):
    pools = {pool["name"]: pool for pool in with_guest.get("me")["compute"]}
    assert sorted(pools) == ["default", "single", "small"]
    assert pools["small"] == {"name": "small", "slots": 2, "threads": 1, "memory_bytes": 256 * MIB}
    with_guest.put_workload("w", guest_task("allocate", 200), compute="small")
    # The worker's end races with the task's own report, and the cause must win each time.
    assert [failure_of(with_guest.run("w", "failed"))["kind"] for _ in range(8)] == ["limit"] * 8
    with_guest.put_workload("w", guest_task("allocate", 200), status=200)
    with_guest.run("w")
