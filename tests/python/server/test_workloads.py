"""Making, editing and deleting workloads."""

import pytest
import shop
from shop import ADD_UP, FIRST_PAYMENTS, balances, only_task
from support.serving import segment

TOML = """
name = "w"
[[task]]
name = "apply"
track = { table = "payments" }
component = "builtin:upsert"
target = "balances"
on = ["id"]
"""


def spec(*tasks, **keys):
    return {"name": "w", "task": list(tasks)} | keys


def test_a_spec_may_be_toml(client):
    made = client.call("PUT", "workloads/w", TOML, status=201, headers={"Content-Type": "application/toml"})
    assert (made["revision"], made["paused"], made["last_run"], made["next_run_at"]) == (1, False, None, None)
    assert made["spec"]["task"][0].items() >= shop.component_task("builtin:upsert").items()
    assert client.call("PUT", "workloads/w", made["spec"])["spec"] == made["spec"]
    client.run("w")
    assert balances(client) == FIRST_PAYMENTS


def test_validation_plans_each_task_and_writes_nothing(client):
    tasks = [
        ADD_UP,
        {"name": "table", "sql": "INSERT INTO missing SELECT 1"},
        {"name": "column", "sql": "INSERT INTO balances SELECT id, missing FROM payments"},
        shop.component_task("builtin:upsert", config={"version_column": "missing"}),
    ]
    answer = client.post("workloads/w/validate", spec(*tasks))
    kinds = {task["name"]: task["error"] and task["error"]["kind"] for task in answer["tasks"]}
    assert kinds == {"add": None, "table": "not-found", "column": "not-found", "apply": "component"}
    assert answer["valid"] is False
    assert client.post("workloads/w/validate", spec(ADD_UP))["valid"] is True
    refusal = client.refusal("PUT", "workloads/w", spec(*tasks))
    assert refusal[:2] == (422, "not-found") and "missing" in refusal.message
    assert (client.names("workloads"), shop.snapshots(client, "balances")) == ([], [])


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (spec(), "at least one"),
        (spec(ADD_UP, name="other"), "other"),
        (spec(ADD_UP, ADD_UP), "same name"),
        (spec(ADD_UP, colour="red"), "colour"),
        (spec(ADD_UP, schedule="61 * * * *"), "schedule"),
        (spec(ADD_UP, schedule="daily"), "schedule"),
        (spec(ADD_UP, schedule="0 0 * * *", timezone="Mars/Olympus"), "Mars/Olympus"),
        (spec(shop.UNTRACKED, schedule="on-change"), "track"),
        (spec(ADD_UP, overlap="both"), "both"),
        (spec(ADD_UP, compute="huge"), "huge"),
        (spec(ADD_UP, timeout="soon"), "timeout"),
        (spec(ADD_UP | {"after": ["nobody"]}), "nobody"),
        (spec(ADD_UP | {"after": ["copy"]}, shop.UNTRACKED | {"after": ["add"]}), "cycle"),
        (spec(ADD_UP | {"after": ["add"]}), "cycle"),
        ("name = ", "line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_spec_is_refused(tenant, body, says):
    for method, path in [("PUT", "workloads/w"), ("POST", "workloads/w/validate")]:
        refusal = tenant.refusal(method, path, body)
        assert refusal[:2] == (422, "invalid-input") and says in refusal.message, refusal


def test_names_may_be_prose(client):
    for name in ("Learn - customer merge", "100% <b>å?#", "n" * 128):
        assert client.put_workload(name, shop.UNTRACKED)["name"] == name
        assert client.run(name)["workload"] == name
    for name in ("a/b", " a", "a ", "a\tb", "n" * 129):
        refusal = client.refusal("PUT", f"workloads/{segment(name)}", spec(ADD_UP, name=name))
        assert refusal.kind == "invalid-input", name


def test_an_edit_keeps_progress_and_a_failed_one_changes_nothing(client):
    client.put_workload("w", ADD_UP)
    assert client.run("w")["revision"] == 1
    doubling = ADD_UP | {"sql": ADD_UP["sql"].replace("sum(n)", "2 * sum(n)")}
    assert client.put_workload("w", doubling, status=200)["revision"] == 2
    assert client.refusal("PUT", "workloads/w", spec(ADD_UP | {"track": {"table": "missing"}})).status == 422
    client.sql(shop.payment((1, 1)))
    assert client.run("w")["revision"] == 2
    assert balances(client) == [(1, 12), (2, 20)]


def test_if_revision_guards_an_edit(client):
    assert client.refusal("PUT", "workloads/w?if_revision=1", spec(ADD_UP)).status == 409
    client.call("PUT", "workloads/w?if_revision=0", spec(ADD_UP), status=201)
    assert client.call("PUT", "workloads/w?if_revision=1", spec(ADD_UP, retries=1))["revision"] == 2
    for stale in (0, 1, 3):
        assert client.refusal("PUT", f"workloads/w?if_revision={stale}", spec(ADD_UP, retries=2)).status == 409
    assert client.get("workloads/w")["spec"]["retries"] == 1


def test_deleting_removes_the_runs_and_leaves_the_tables_with_their_progress(client):
    client.put_workload("w", ADD_UP)
    run = client.run("w")
    client.delete("workloads/w")
    for method, path in [("GET", "workloads/w"), ("DELETE", "workloads/w"), ("GET", f"runs/{run['id']}")]:
        assert client.refusal(method, path)[:2] == (404, "not-found")
    client.put_workload("w", ADD_UP)
    assert only_task(client.run("w"))["write_state"] == "unchanged"
    assert balances(client) == FIRST_PAYMENTS


def test_a_running_workload_is_neither_deleted_nor_reset(with_guest):
    with_guest.put_workload("w", shop.STUCK)
    run = with_guest.running(with_guest.start("w"))
    assert with_guest.refusal("DELETE", "workloads/w").status == 409
    assert with_guest.refusal("POST", "workloads/w/reset", {"to": "now"}).status == 409
    with_guest.cancel(run)
    with_guest.delete("workloads/w")


def test_status_shows_what_is_unread(client):
    client.put_workload("w", ADD_UP, shop.UNTRACKED)
    published = only_task(client.run("w", task="add"))["snapshot"]
    client.sql(shop.payment((1, 1)), shop.payment((1, 2)))
    first, _, last = (snapshot["id"] for snapshot in shop.snapshots(client, "payments"))
    tracked, untracked = client.get("workloads/w/status")["tasks"]
    assert tracked["source"].items() >= {"from_snapshot": first, "to_snapshot": last, "pending_snapshots": 2}.items()
    assert tracked["source_table"] == {"catalog": "local", "namespace": "default", "name": "payments"}
    assert (tracked["target_table"]["name"], tracked["target_snapshot"]) == ("balances", published)
    assert (untracked["name"], untracked["source"], untracked["error"]) == ("copy", None, None)
    client.sql("DROP TABLE payments")
    assert client.get("workloads/w/status")["tasks"][0]["error"]["kind"] == "not-found"


def test_a_reset_moves_progress_and_no_row(client):
    client.put_workload("w", ADD_UP)
    client.sql(shop.payment((1, 1)))
    first, second = (snapshot["id"] for snapshot in shop.snapshots(client, "payments"))
    for to, snapshot, expected in [
        ("now", second, []),
        (f"after_snapshot={first}", first, [(1, 1)]),
        ("all", None, [(1, 12), (2, 20)]),
    ]:
        answer = client.post("workloads/w/reset", {"to": to, "confirm": True})
        assert answer == {"task": "add", "snapshot": snapshot, "kind": "iceberg"}
        client.run("w")
        assert balances(client) == expected
    assert client.refusal("POST", "workloads/w/reset", {"to": "tomorrow"}).kind == "invalid-input"
    assert client.refusal("POST", "workloads/w/reset", {"to": "all", "task": "other"}).kind == "not-found"
