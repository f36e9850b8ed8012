"""Runs that are started by hand: their reports, options, ends and history."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import shop
from shop import ADD_UP, FIRST_PAYMENTS, STUCK, balances, counts, only_task, states
from support.serving import eventually

AFTER_STUCK = shop.UNTRACKED | {"after": ["stuck"]}


def test_a_run_reports_what_it_did(client):
    client.put_workload("w", ADD_UP)
    run = client.post("workloads/w/runs?wait=true")
    expected = {"workload": "w", "status": "succeeded", "trigger": "manual", "compute": "default", "error": None}
    assert run.items() >= expected.items()
    assert shop.moment(run["created_at"]) <= shop.moment(run["started_at"]) <= shop.moment(run["finished_at"])
    task, [source], [target] = only_task(run), shop.snapshots(client, "payments"), shop.snapshots(client, "balances")
    assert (task["write_state"], task["rows"], task["attempts"]) == ("published", counts(read=2, inserted=2), 1)
    assert (task["source"]["to_snapshot"], task["snapshot"]) == (source["id"], target["id"])
    assert target["summary"]["serac.run"] == client.get("workloads/w")["last_run"]["id"] == run["id"]
    assert client.refreshed(run) == run and run["log"]
    assert states(client.run("w")) == {"add": ("succeeded", "unchanged")}
    assert balances(client) == FIRST_PAYMENTS


def test_a_dry_run_previews_and_commits_nothing(client):
    client.put_workload("w", ADD_UP)
    task = only_task(client.run("w", dry_run=True))
    assert (task["write_state"], task["rows"]) == ("not-published", counts(read=2, inserted=2))
    assert sorted((each["action"], each["row"]["n"]) for each in task["preview"]) == [("insert", 10), ("insert", 20)]
    assert shop.snapshots(client, "balances") == []


def test_a_run_may_take_one_task_and_some_snapshots(client):
    client.put_workload("w", ADD_UP, shop.UNTRACKED)
    client.run("w", task="add")
    client.sql(shop.payment((1, 1)), shop.payment((1, 2)))
    assert only_task(client.run("w", task="add", max_snapshots=1))["source"]["pending_snapshots"] == 1
    assert balances(client) == [(1, 11), (2, 20)]
    assert client.refusal("POST", "workloads/w/runs", {"task": "other"}).kind == "not-found"


def test_dependents_of_a_failure_are_skipped_and_the_rest_go_on_in_order(client):
    def marking(name, *after):
        return {"name": name, "after": after, "sql": "INSERT INTO balances SELECT count(*), 0 FROM balances"}

    tasks = [marking("last", "first"), marking("child", "divide"), marking("grandchild", "child", "first")]
    client.put_workload("w", *tasks, shop.FAILING, marking("first"))
    run = client.run("w", "failed")
    assert states(run) == {
        "divide": ("failed", "not-published"),
        "child": ("skipped", "not-published"),
        "grandchild": ("skipped", "not-published"),
        "first": ("succeeded", "published"),
        "last": ("succeeded", "published"),
    }
    made = {task["snapshot"]: task["name"] for task in run["tasks"]}
    assert [made[snapshot["id"]] for snapshot in shop.snapshots(client, "balances")] == ["first", "last"]
    assert balances(client) == [(0, 0), (1, 0)]


def test_cancelling_stops_the_task_under_way_and_keeps_what_was_published(with_guest):
    client = with_guest
    client.put_workload("w", ADD_UP, STUCK | {"after": ["add"]}, AFTER_STUCK)
    run = client.once(client.start("w"), lambda now: states(now).get("stuck", [None])[0] == "running")
    queued = client.start("w")
    assert (queued["status"], queued["tasks"]) == ("queued", [])
    assert client.cancel(queued)["started_at"] is None
    run = client.cancel(run)
    stopped = ("cancelled", "not-published")
    assert states(run) == {"add": ("succeeded", "published"), "stuck": stopped, "copy": stopped}
    assert client.post(f"runs/{run['id']}/cancel") == run
    assert balances(client) == FIRST_PAYMENTS


@pytest.mark.parametrize("task", [STUCK, {"name": "stuck", "sql": f"INSERT INTO balances {shop.ENDLESS_QUERY}"}])
def test_a_run_past_its_timeout_fails(with_guest, task):
    with_guest.put_workload("w", task, AFTER_STUCK, timeout="1s", retries=3)
    run = with_guest.run("w", "failed")
    assert shop.failure_of(run)["kind"] == "limit" and "timeout" in shop.failure_of(run)["message"]
    assert (states(run)["stuck"], run["tasks"][0]["attempts"]) == (("failed", "not-published"), 1)
    assert balances(with_guest) == []


def test_one_idempotency_key_gives_one_run(client, add_tenant):
    other, key = shop.stocked(add_tenant()), {"Idempotency-Key": "k"}
    for tenant, name in [(client, "w"), (client, "v"), (other, "w")]:
        tenant.put_workload(name, shop.UNTRACKED)

    def start(tenant):
        return tenant.call("POST", "workloads/w/runs?wait=true", headers=key)["id"]

    with ThreadPoolExecutor(8) as pool:
        [run] = set(pool.map(start, [client] * 8))
    assert start(client) == run != start(other)
    assert client.refusal("POST", "workloads/v/runs", headers=key).status == 409
    assert client.refusal("POST", "workloads/w/runs", {"dry_run": True}, key).status == 409
    assert [each["id"] for each in client.items("runs")] == [run]
    assert balances(client) == balances(other) == FIRST_PAYMENTS


def test_rejects_are_those_of_one_run(with_guest):
    client = with_guest
    client.put_workload("w", shop.guest_task("reject-negative", rejects="rejected"), shop.UNTRACKED)
    runs = {}
    for n in (-1, -2):
        client.sql(shop.payment((10 - n, n)))
        runs[n] = client.run("w", task="apply")
    for n, run in runs.items():
        answer = client.get(f"runs/{run['id']}/rejects?task=apply")
        [row] = (dict(zip(answer["columns"], values, strict=True)) for values in answer["rows"])
        assert (row["reason"], row["row"]) == (f"n is negative: {n}", f'{{"id":{10 - n},"n":{n}}}')
        assert only_task(run)["rows"]["rejected"] == 1
    for task in ("copy", "other"):
        assert client.refusal("GET", f"runs/{run['id']}/rejects?task={task}").status == 404
    assert balances(client) == FIRST_PAYMENTS


def test_a_run_keeps_its_components_log_and_lists_leave_it_out(with_guest):
    with_guest.put_workload("w", shop.guest_task("look-around"))
    log = only_task(with_guest.run("w"))["component"]["log"]
    assert all(line in log for line in ("variables: 0", "can open files: false", "can use TCP: false"))
    [listed] = with_guest.runs("w")
    assert (listed["log"], only_task(listed)["component"]["log"]) == ([], "")


def test_lists_come_in_pages(client):
    client.put_workload("good", ADD_UP)
    client.put_workload("bad", shop.FAILING | {"track": {"table": "payments", "start": "all"}})
    ids = [client.run(*each)["id"] for each in [["good"], ["bad", "failed"], ["good"], ["good"]]]

    def paged(query):
        return [[ids.index(run["id"]) for run in page] for page in client.pages(f"runs?{query}")]

    assert paged("limit=3") == [[3, 2, 1], [0]]
    assert paged("limit=2") == [[3, 2], [1, 0]]
    assert paged("limit=2&workload=good") == [[3, 2], [0]]
    assert paged("status=failed") == [[1]]
    assert [[each["name"] for each in page] for page in client.pages("workloads?limit=1")] == [["bad"], ["good"]]
    for limit in (0, 1001, -1):
        assert client.refusal("GET", f"runs?limit={limit}")[:2] == (400, "invalid-input")


def test_old_runs_go_and_their_usage_stays(make_server, database):
    server = make_server("server.keep_runs = 2", database)
    client = shop.stocked(server.add_tenant())
    client.put_workload("rare", ADD_UP)
    client.put_workload("often", shop.UNTRACKED)
    rare, *often = (client.run(name)["id"] for name in ["rare", *["often"] * 4])
    eventually(lambda: len(client.items("runs")) <= 3, "old runs to go")
    assert [run["id"] for run in client.items("runs")] == [often[3], often[2], rare]
    assert server.stop() == 0
    server.configure('server.keep_runs_for = "1ms"')
    server.start()
    eventually(lambda: not client.items("runs"), "all runs to go")
    client.delete("workloads/often")
    days = client.items("usage")
    assert [sum(day[key] for day in days) for key in ("runs_succeeded", "runs_failed")] == [5, 0]
