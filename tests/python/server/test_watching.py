"""What it costs to wait for a change, and that none is missed."""

import time

import shop
from processes import page_faults_of_ended_children
from shop import ADD_UP, balances
from support.lake import sqlite_keys
from support.serving import eventually


def test_idle_tenants_start_no_worker_and_a_write_by_another_process_is_noticed(make_server, lake, postgres_url):
    server = make_server('server.watch_every = "50ms"')
    on_postgres = sqlite_keys(lake.folder / "far") | {"uri": postgres_url}
    clients = [server.add_tenant(None, catalogs) for catalogs in (None, {"local": lake.keys}, {"local": on_postgres})]
    for client in clients:
        shop.stocked(client).put_workload("w", ADD_UP, schedule="on-change")
    for client in clients:
        client.finished(eventually(lambda client=client: client.runs("w"), "the first run")[0])

    def rounds_pass_with_no_worker():
        before = page_faults_of_ended_children(server.process.pid)
        time.sleep(1.5)
        return page_faults_of_ended_children(server.process.pid) == before > 0

    eventually(rounds_pass_with_no_worker, "thirty rounds with no worker")
    for client, keys in zip(clients, [sqlite_keys(clients[0].folder), lake.keys, on_postgres], strict=True):
        lake.configure(local=keys)
        lake.sql(shop.payment((1, 1)))
        client.finished(eventually(lambda client=client: client.runs("w")[1:], "a run on the change")[0])
        assert balances(client) == [(1, 11), (2, 20)]


def test_a_change_that_met_a_full_queue_starts_a_run_once_there_is_room(server, client):
    client.put_workload("w", ADD_UP, schedule="on-change")
    client.finished(eventually(lambda: client.runs("w"), "the first run")[0])
    server.set_quotas(client, concurrent_runs=0, queued_runs=1)
    client.put_workload("other", shop.UNTRACKED)
    filler = client.start("other")
    client.sql(shop.payment((1, 1)))
    eventually(lambda: client.get("workloads/w")["lag_seconds"], "the change to be seen")
    client.cancel(filler)
    server.set_quotas(client, concurrent_runs=1)
    eventually(lambda: balances(client) == [(1, 11), (2, 20)], "a run on the change")
