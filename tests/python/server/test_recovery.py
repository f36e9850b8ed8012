"""A server is killed or stopped with runs open. No row is lost or doubled, and each report is true."""

import random
import signal
import time

import pytest
import shop
from processes import children, have_ended
from shop import ADD_UP, FIRST_PAYMENTS, UNTRACKED, counts, only_task, states
from support.seeds import seeds
from support.servers import PATIENCE_SECONDS
from support.serving import eventually

SETTINGS = '[server]\nlease = "2s"\n'
PUBLISHED = ("succeeded", "published")


def held_run(server, remote, fate: str, *tasks: dict):
    """A tenant, and its run whose first commit to the balances the proxy holds."""
    client = shop.stocked(server.add_tenant(None, {"local": remote.keys}))
    client.put_workload("w", *tasks)
    remote.hold_next_commit(fate)
    run = client.start("w")
    remote.wait_for_commit()
    return client, run


def restart(server):
    server.kill()
    server.start()


@pytest.mark.parametrize("task", [ADD_UP, UNTRACKED], ids=["tracked", "untracked"])
def test_a_commit_that_landed_is_reported_with_its_counts(make_server, database, remote, task):
    server = make_server(SETTINGS, database)
    client, run = held_run(server, remote, "lands", task)
    restart(server)
    report = only_task(client.finished(run))
    [snapshot] = shop.snapshots(client, "balances")
    assert (report["write_state"], report["snapshot"]) == ("published", snapshot["id"])
    assert report["rows"] == counts(read=2, inserted=2)
    assert remote.balances() == FIRST_PAYMENTS
    assert sum(day["runs_succeeded"] for day in client.items("usage")) == 1


def test_a_tracked_task_whose_commit_was_lost_runs_again_and_queued_runs_follow(make_server, database, remote):
    server = make_server(SETTINGS, database)
    client, run = held_run(server, remote, "lost", ADD_UP)
    queued = [client.start("w"), client.start("w")]
    restart(server)
    assert states(client.finished(run)) == {"add": PUBLISHED}
    assert [states(client.finished(each)) for each in queued] == [{"add": ("succeeded", "unchanged")}] * 2
    assert remote.balances() == FIRST_PAYMENTS


def test_an_untracked_task_that_is_not_found_fails_with_an_unknown_outcome(make_server, remote):
    server = make_server()
    client, run = held_run(server, remote, "lost", UNTRACKED, ADD_UP | {"after": ["copy"]})
    restart(server)
    run = client.finished(run, "failed")
    assert states(run) == {"copy": ("failed", "unknown"), "add": ("skipped", "not-published")}
    assert (shop.failure_of(run)["kind"], remote.balances()) == ("unknown-outcome", [])


def test_tasks_before_the_kill_are_not_repeated_and_those_after_it_run(make_server, remote):
    server = make_server()
    before = {"name": "before", "sql": shop.payment((3, 30))}
    after = {"name": "after", "after": ["add"], "sql": "INSERT INTO balances VALUES (4, 40)"}
    client, run = held_run(server, remote, "lands", before, ADD_UP | {"after": ["before"]}, after)
    restart(server)
    assert states(client.finished(run)) == {"before": PUBLISHED, "add": PUBLISHED, "after": PUBLISHED}
    assert remote.balances() == [*FIRST_PAYMENTS, (3, 30), (4, 40)]


def test_a_cancelled_run_whose_commit_landed_is_not_called_unpublished(make_server, remote):
    server = make_server()
    client, run = held_run(server, remote, "lands", ADD_UP, UNTRACKED | {"after": ["add"]})
    client.post(f"runs/{run['id']}/cancel")
    restart(server)
    first, second = client.finished(run, "cancelled")["tasks"]
    assert first["write_state"] in ("published", "unknown") and second["write_state"] == "not-published"
    assert remote.balances() == FIRST_PAYMENTS


def test_a_worker_dies_with_its_server(make_server, guest):
    server = make_server()
    client = shop.stocked(server.add_tenant())
    client.upload("guest", guest)
    client.put_workload("w", shop.STUCK)
    client.running(client.start("w"))
    workers = eventually(lambda: children(server.process.pid), "a worker")
    server.kill()
    eventually(lambda: have_ended(workers), "the worker to end")


@pytest.mark.parametrize("seed", seeds(1))
def test_kills_at_any_moment(make_server, seed):
    chance, server = random.Random(seed), make_server()
    client, runs, rounds = shop.stocked(server.add_tenant()), [], 8
    client.put_workload("w", ADD_UP)
    for _ in range(rounds):
        client.sql(shop.payment((1, 1)))
        runs += [client.start("w"), client.start("w")]
        time.sleep(chance.random() * 0.3)
        restart(server)
    tasks = [only_task(client.finished(run)) for run in runs]
    assert shop.balances(client) == [(1, 10 + rounds), (2, 20)]
    reported = [(run["id"], task["snapshot"]) for run, task in zip(runs, tasks, strict=True) if task["snapshot"]]
    assert reported == [(each["summary"]["serac.run"], each["id"]) for each in shop.snapshots(client, "balances")]


def test_sigterm_lets_a_run_finish_and_keeps_the_queue(make_server, remote):
    server = make_server('server.shutdown_grace = "10m"')
    client, run = held_run(server, remote, "late", ADD_UP)
    queued = client.start("w")
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: any(line["message"] == "stopping" for line in server.log()), "the server to begin stopping")
    remote.released.set()
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert remote.balances() == FIRST_PAYMENTS
    stopped = time.time()
    server.start()
    assert shop.moment(client.finished(run)["finished_at"]).timestamp() < stopped
    assert shop.moment(client.finished(queued)["started_at"]).timestamp() > stopped


def test_sigterm_stops_an_untracked_task_cleanly_so_that_it_runs_again(make_server, guest):
    server = make_server('server.shutdown_grace = "100ms"')
    client = shop.stocked(server.add_tenant())
    client.upload("guest", guest)
    task = {key: value for key, value in shop.guest_task("sleep", 2000).items() if key != "track"}
    client.put_workload("w", task | {"source": "SELECT * FROM payments"})
    run = client.running(client.start("w"))
    assert server.stop() == 0
    server.start()
    assert states(client.finished(run)) == {"apply": ("succeeded", "unchanged")}


def test_sigterm_puts_a_run_that_outlasts_the_grace_back_in_the_queue(make_server, guest):
    server = make_server('server.shutdown_grace = "100ms"')
    client = shop.stocked(server.add_tenant())
    client.upload("guest", guest)
    client.put_workload("w", UNTRACKED, shop.STUCK | {"after": ["copy"]})
    midway = {"copy": PUBLISHED, "stuck": ("running", "not-published")}
    run = client.once(client.start("w"), lambda now: states(now) == midway)
    assert server.stop() == 0
    server.start()
    assert client.once(run, lambda now: states(now) == midway)["status"] == "running"
    client.cancel(run)
    assert shop.balances(client) == FIRST_PAYMENTS
