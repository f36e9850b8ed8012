"""Replays, bounds and saved batches on a server."""

import json

import pytest
import shop
from shop import ADD_UP, balances, only_task


@pytest.fixture
def commits(client):
    """The ids of three commits of payments, of which the workload has read the first."""
    client.put_workload("w", ADD_UP)
    client.run("w")
    client.sql(shop.payment((1, 1)), shop.payment((1, 2)))
    return [snapshot["id"] for snapshot in shop.snapshots(client, "payments")]


def batch_of(client, run: dict, task: str = "apply"):
    return client.request("GET", f"runs/{run['id']}/batch?task={task}")


def test_a_replay_applies_an_interval_again_and_leaves_progress(client, commits):
    unread = client.run("w", "failed", replay={"from": commits[0], "to": commits[1]})
    assert "not yet applied" in shop.failure_of(unread)["message"]
    client.run("w")
    client.run("w", replay={"from": commits[0], "to": commits[1]})
    assert balances(client) == [(1, 14), (2, 20)]
    client.run("w", replay={"from": None, "to": commits[0]})
    assert balances(client) == [(1, 24), (2, 40)]
    client.command("run", "w", "--replay", "--from", commits[1], "--to", commits[2])
    assert only_task(client.run("w"))["write_state"] == "unchanged"
    assert balances(client) == [(1, 26), (2, 40)]


def test_max_bytes_leaves_the_rest_for_the_next_run(client, commits):
    size = int(shop.snapshots(client, "payments")[1]["summary"]["added-files-size"])
    assert only_task(client.run("w", max_bytes=size + 100))["source"]["pending_snapshots"] == 1
    client.sql(shop.payment((1, 4)))
    run = json.loads(client.command("run", "w", "--max-bytes", f"{size + 100}B", "--json").stdout)
    assert only_task(run)["source"]["pending_snapshots"] == 1
    assert balances(client) == [(1, 13), (2, 20)]


def test_a_run_ends_at_its_deadline(with_guest):
    with_guest.put_workload("stuck", shop.STUCK)
    assert shop.failure_of(with_guest.run("stuck", "failed", deadline="1s"))["kind"] == "limit"
    run = json.loads(with_guest.command("run", "stuck", "--deadline", "1s", "--json", status=1).stdout)
    assert shop.failure_of(run)["kind"] == "limit"
    with_guest.put_workload("w", ADD_UP)
    with_guest.run("w", deadline="5m")
    assert balances(with_guest) == shop.FIRST_PAYMENTS


def test_options_that_make_no_sense_start_no_run(client):
    client.put_workload("w", ADD_UP)
    for options in [
        {"deadline": "soon"},
        {"max_bytes": -1},
        {"replay": {"from": "1"}},
        {"replay": {"to": "yesterday"}},
        {"replay": {"to": "1"}, "full_refresh": True},
        {"max_bytes": 1000, "full_refresh": True},
    ]:
        assert client.refusal("POST", "workloads/w/runs", options).status in (400, 422), options
    assert client.runs("w") == []


def test_a_failing_batch_is_fetched_whole(with_guest, tmp_path):
    client = with_guest
    client.put_workload("w", shop.guest_task("error"))
    client.command("run", "w", "--save-batch", str(tmp_path / "saved.batch"), status=1)
    [run] = client.runs("w")
    assert "serac-worker" not in json.dumps(client.refreshed(run))
    answer = batch_of(client, run)
    assert answer.headers["Content-Type"] == "application/octet-stream"
    assert answer.content == (tmp_path / "saved.batch").read_bytes()
    assert shop.is_sound_batch(answer.content)
    assert run["id"].encode() in answer.content


def test_only_the_last_ten_batches_that_were_asked_for_are_kept(with_guest):
    client = with_guest
    client.put_workload("w", shop.guest_task("error"))
    assert batch_of(client, client.run("w", "failed")).status_code == 404
    runs = [client.run("w", "failed", save_batch=True) for _ in range(11)]
    assert [batch_of(client, run).status_code for run in runs] == [404] + [200] * 10
    assert batch_of(client, runs[-1], "other").status_code == 404
