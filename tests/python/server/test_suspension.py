"""A suspended tenant can do nothing, and loses nothing."""

import time

import pytest
import shop
from shop import ADD_UP, FIRST_PAYMENTS, balances
from support.bodies import CSV
from support.serving import eventually
from wire import asked, chunk, half_pushed, rest_of, status_on


def suspend(client) -> dict:
    return client.server.operator.post(f"tenants/{client.tenant}/suspend")


def resume(client) -> dict:
    return client.server.operator.post(f"tenants/{client.tenant}/resume")


@pytest.mark.parametrize("way", ["directly", "remotely"])
def test_its_tokens_are_refused_until_it_is_resumed(server, client, add_tenant, way):
    serac = server.command if way == "directly" else server.operator.command
    pusher = client.with_role("push")
    serac("tenant", "suspend", client.tenant)
    refusals = [client.refusal("GET", "me"), client.refusal("GET", "/metrics"), client.sql_refusal("SELECT 1")]
    refusals.append(pusher.refusal("POST", "tables/payments/rows", shop.FIRST_PAYMENTS_CSV))
    assert server.operator.get(f"tenants/{client.tenant}")["suspended"] is True
    assert add_tenant().rows("SELECT 1") == [(1,)]
    serac("tenant", "resume", client.tenant)
    assert all(refusal.status == 403 and "suspended" in refusal.message for refusal in refusals)
    assert client.rows("SELECT * FROM payments ORDER BY id") == FIRST_PAYMENTS


def test_either_request_may_be_repeated_and_needs_a_tenant(server, tenant):
    assert [change(tenant)["suspended"] for change in (suspend, suspend, resume, resume)] == [True, True, False, False]
    for action in ("suspend", "resume"):
        assert server.operator.refusal("POST", f"tenants/nobody/{action}").status == 404


def test_its_open_runs_are_cancelled(with_guest):
    client = with_guest
    client.put_workload("w", shop.STUCK)
    runs = [client.running(client.start("w")), client.start("w")]
    suspend(client)
    resume(client)
    assert [client.finished(run, "cancelled")["started_at"] is None for run in runs] == [False, True]


def test_its_queries_and_pushes_under_way_are_ended(client):
    endless = "SELECT id FROM range(1000000000000000) WHERE id < 100000"
    with half_pushed(client, "balances", b"id,n\n1,10\n") as push, asked(client, endless, CSV) as stream:
        suspend(client)
        assert not rest_of(stream).is_whole
        push.sendall(chunk(b""))
        assert status_on(push) == 403
    resume(client)
    assert balances(client) == []


def test_a_change_whose_run_it_cancelled_is_applied_once_it_is_resumed(server, client):
    server.set_quotas(client, concurrent_runs=0)
    client.put_workload("w", ADD_UP, schedule="on-change")
    eventually(lambda: client.runs("w"), "a queued run")
    suspend(client)
    server.set_quotas(client, concurrent_runs=1)
    resume(client)
    eventually(lambda: balances(client) == FIRST_PAYMENTS, "the change to be applied")


def test_neither_the_clock_nor_a_change_starts_a_run(server, add_tenant, lake):
    client = shop.stocked(add_tenant(None, {"local": lake.keys}))
    client.put_workload("changes", ADD_UP, schedule="on-change")
    client.finished(eventually(lambda: client.runs("changes"), "the first run")[0])
    client.put_workload("clock", {"name": "t", "sql": "DELETE FROM balances WHERE false"}, schedule="* * * * * *")
    suspend(client)
    suspended_at = time.time()
    lake.sql(shop.payment((1, 1)))
    time.sleep(2)
    resumed_at = time.time()
    resume(client)
    eventually(lambda: balances(client) == [(1, 11), (2, 20)], "the change to be applied")

    def starts(workload):
        return [shop.moment(run["created_at"]).timestamp() for run in client.runs(workload)]

    eventually(lambda: max(starts("clock"), default=0) > resumed_at, "the schedule to go on")
    # The server cuts its times to milliseconds.
    assert [at for at in starts("clock") + starts("changes") if suspended_at < at < resumed_at - 0.001] == []
