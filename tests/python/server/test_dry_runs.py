"""What a dry run tries: a component with nothing new, later tasks, past commits, and two versions side by side."""

import json

import pytest
import shop
from shop import ADD_UP, UPSERT, UPSERT_AGAIN, balances, component_task, counts, only_task

HISTORY = "CREATE TABLE history (id BIGINT, n BIGINT, is_current BOOLEAN, is_present BOOLEAN)"
KEEP_HISTORY = component_task("logic", target="history", config={"mode": "history"})


@pytest.fixture
def other_guest(guest):
    """In the mode `history`, it marks rows in another column."""
    assert b"is_current" in guest
    return guest.replace(b"is_current", b"is_present")


def previewed(task: dict) -> list[tuple]:
    return sorted((each["action"], each["row"]["id"], each["row"]["n"]) for each in task["preview"])


def test_with_nothing_new_the_component_is_still_opened(client, guest):
    client.upload("logic", UPSERT)
    client.upload("logic", guest)
    client.put_workload("w", component_task("logic"))
    client.run("w")
    assert "no rows" in " ".join(only_task(client.run("w", dry_run=True))["notices"])
    assert shop.failure_of(client.run("w", "failed", dry_run=True, components=["logic@2"]))["kind"] == "component"


def test_a_later_task_is_tried_on_what_an_earlier_one_would_write(client):
    client.sql("CREATE TABLE shares (id BIGINT, n BIGINT)")
    divide = "INSERT INTO shares SELECT id, 1 DIV (n - 20) FROM balances"
    client.put_workload("w", shop.UNTRACKED, {"name": "later", "after": ["copy"], "sql": divide})
    run = client.run("w", "failed", dry_run=True)
    assert shop.states(run) == {"copy": ("succeeded", "not-published"), "later": ("failed", "not-published")}


def test_the_last_commits_are_tried_against_the_target_as_it_was_before_them(client):
    client.put_workload("w", ADD_UP)
    client.run("w")
    for rows in ([(1, 1)], [(1, 2), (3, 30)]):
        client.sql(shop.payment(*rows))
        client.run("w")
    before = shop.snapshots(client, "balances")
    for last, read, expected in [
        (1, 2, [("insert", 3, 30), ("update", 1, 13)]),
        (2, 2, [("insert", 3, 30), ("update", 1, 13)]),
        (99, 3, [("insert", 1, 13), ("insert", 2, 20), ("insert", 3, 30)]),
    ]:
        task = only_task(client.run("w", dry_run=True, last=last))
        assert (task["write_state"], task["rows"]["read"], previewed(task)) == ("not-published", read, expected), last
    assert shop.snapshots(client, "balances") == before


def test_last_is_only_for_a_dry_run(client):
    client.put_workload("w", ADD_UP)
    for options in ({"last": 1}, {"last": 0, "dry_run": True}):
        assert client.refusal("POST", "workloads/w/runs", options).status in (400, 422), options
    assert client.runs("w") == []


def test_the_command_takes_the_last_commits_with_a_server_and_without(client, lake):
    lake.sql(*shop.TABLES, shop.payment(*shop.FIRST_PAYMENTS))
    file = lake.folder / "w.toml"
    file.write_text(shop.as_toml("w", ADD_UP))
    client.command("deploy", str(file))
    for serac in (client.command, lake.call):
        serac("run", str(file))
        serac("sql", shop.payment((1, 1)))
        serac("run", str(file))
        task = only_task(json.loads(serac("run", str(file), "--dry-run", "--last", "1", "--json").stdout))
        assert (task["rows"], previewed(task)) == (counts(read=1, updated=1), [("update", 1, 11)])
    assert balances(client) == lake.pyiceberg_rows("balances") == [(1, 11), (2, 20)]


def test_two_versions_that_agree_have_no_difference(client):
    client.upload("logic", UPSERT)
    client.upload("logic", UPSERT_AGAIN)
    client.put_workload("w", component_task("logic"), ADD_UP | {"track": shop.STUCK["track"], "after": ["apply"]})
    compared, other = client.run("w", dry_run=True, components=["logic@2"])["tasks"]
    assert compared["difference"] == {"before": 0, "after": 0, "rows": []}
    assert other.get("difference") is None


def test_the_rows_in_which_two_versions_differ_are_counted_and_shown(client, guest, other_guest):
    client.sql(HISTORY)
    client.upload("logic", guest)
    client.upload("logic", other_guest)
    client.put_workload("w", KEEP_HISTORY)
    client.run("w")
    client.sql("INSERT INTO payments SELECT id, id FROM range(100, 125)")
    client.run("w")
    difference = only_task(client.run("w", dry_run=True, last=1, components=["logic@2"]))["difference"]
    assert (difference["before"], difference["after"]) == (25, 25)
    marks = [(each["action"], each["row"]["is_current"], each["row"]["is_present"]) for each in difference["rows"]]
    assert sorted(marks) == [("after", None, True)] * 20 + [("before", True, None)] * 20
    assert client.rows("SELECT count(is_current), count(is_present) FROM history") == [(27, 0)]


def test_a_difference_hides_a_secret(tenant, guest, other_guest):
    tenant.sql(HISTORY.replace("n BIGINT", "v STRING"), "CREATE TABLE payments AS SELECT 1 AS id, 'a history' AS v")
    tenant.upload("logic", guest)
    tenant.upload("logic", other_guest)
    tenant.set_secret("the-mode", "history")
    tenant.put_workload("w", KEEP_HISTORY | {"config": {"mode": {"secret": "the-mode"}}})
    difference = only_task(tenant.run("w", dry_run=True, components=["logic@2"]))["difference"]
    assert [each["row"]["v"] for each in difference["rows"]] == ["a ***", "a ***"]


def test_a_version_is_tried_although_the_workloads_own_fails(client, guest):
    client.upload("logic", UPSERT)
    client.upload("logic", guest)
    client.put_workload("w", component_task("logic"))
    client.post("components/logic/promote", {"version": 2, "force": True})
    task = only_task(client.run("w", dry_run=True, components=["logic@1"]))
    assert (task["rows"]["inserted"], task.get("difference")) == (2, None)
    assert "mode" in " ".join(task["notices"])


def test_a_file_is_compared_without_a_server(lake, guest, other_guest):
    lake.sql(*shop.TABLES, HISTORY, shop.payment(*shop.FIRST_PAYMENTS))
    (lake.folder / "logic.wasm").write_bytes(guest)
    (lake.folder / "next.wasm").write_bytes(other_guest)
    (lake.folder / "w.toml").write_text(shop.as_toml("w", KEEP_HISTORY | {"component": "logic.wasm"}))
    task = only_task(json.loads(lake.call("run", "w.toml", "--dry-run", "--with", "next.wasm", "--json").stdout))
    assert task["component"]["digest"] == shop.sha256(other_guest)
    assert (task["difference"]["before"], task["difference"]["after"]) == (2, 2)
    assert lake.pyiceberg_rows("history") == []
