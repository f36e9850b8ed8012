"""A task is tried again after a fault that may pass, and after no other."""

import json

import pytest
import shop
from shop import ADD_UP, FIRST_PAYMENTS, only_task

RETRIES = {"retries": 2, "retry_delay": "10ms"}


class OnServer:
    def __init__(self, make_server, remote):
        # Nothing but the run may meet the outage.
        self.client = shop.stocked(make_server('server.watch_every = "1h"').add_tenant(None, {"local": remote.keys}))

    def put(self, task, **keys):
        self.client.put_workload("w", task, **keys)

    def run(self, expected):
        return self.client.run("w", expected)


class OnCommandLine:
    def __init__(self, make_lake, remote):
        self.lake = make_lake()
        self.lake.configure(local=remote.keys)
        self.lake.sql(*shop.TABLES, shop.payment(*FIRST_PAYMENTS))

    def put(self, task, **keys):
        (self.lake.folder / "w.toml").write_text(shop.as_toml("w", task, **keys))

    def run(self, expected):
        report = json.loads(self.lake.call("run", "w.toml", "--json", status=int(expected != "succeeded")).stdout)
        assert report["status"] == expected
        return report


@pytest.fixture(params=["serve", "run"])
def runner(request, make_server, make_lake, remote):
    return OnServer(make_server, remote) if request.param == "serve" else OnCommandLine(make_lake, remote)


def test_an_outage_is_outlasted_unless_the_retries_run_out(runner, remote):
    runner.put(ADD_UP, retries=1, retry_delay="10ms")
    remote.fail_attempts(2)
    task = only_task(runner.run("failed"))
    assert (task["attempts"], task["error"]["kind"], task["error"]["retryable"]) == (2, "catalog", True)
    remote.fail_attempts(1)
    task = only_task(runner.run("succeeded"))
    assert (task["attempts"], task["write_state"], task["error"]) == (2, "published", None)
    assert remote.balances() == FIRST_PAYMENTS


def test_a_bad_value_is_not_tried_again(runner):
    runner.put(shop.FAILING, **RETRIES)
    task = only_task(runner.run("failed"))
    assert (task["attempts"], task["error"]["kind"], task["error"]["retryable"]) == (1, "bad-value", False)


def test_an_untracked_commit_of_unknown_outcome_is_not_made_twice(runner, remote):
    def land_and_go_silent(request):
        reply = remote.front.forward(request)
        if request.is_commit("balances"):
            # The catalog comes back only when the attempt has stopped asking what became of the commit.
            remote.fail_attempts(1)
            return None
        return reply

    runner.put(shop.UNTRACKED, **RETRIES)
    remote.front.handle = land_and_go_silent
    task = only_task(runner.run("succeeded"))
    assert (task["attempts"], task["write_state"]) == (2, "published")
    assert remote.balances() == FIRST_PAYMENTS


def test_the_timeout_ends_a_wait_for_the_next_attempt(runner, remote):
    runner.put(ADD_UP, retries=1, retry_delay="1h", timeout="3s")
    remote.fail_attempts(1)
    assert shop.failure_of(runner.run("failed"))["kind"] == "limit"
    assert remote.balances() == []


def test_a_run_from_a_file_has_a_timeout_too(lake):
    lake.sql(*shop.TABLES)
    endless = {"name": "endless", "sql": f"INSERT INTO balances {shop.ENDLESS_QUERY}"}
    (lake.folder / "w.toml").write_text(shop.as_toml("w", endless, timeout="500ms", **RETRIES))
    report = json.loads(lake.call("run", "w.toml", "--json", status=1).stdout)
    assert (report["status"], shop.failure_of(report)["kind"], only_task(report)["attempts"]) == ("failed", "limit", 1)
