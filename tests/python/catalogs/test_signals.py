"""Ctrl-C and SIGTERM end a run with a report that is true of the table."""

import json
import signal
import threading
import time

import pytest
from support.ledger import TASK
from support.marks import on
from support.servers import PATIENCE_SECONDS, wait_until

ENDLESS = 'after = ["task0"]\nsql = "INSERT INTO payments SELECT max(id % 7), 1 FROM range(1000000000000000)"'


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM], ids=lambda sent: sent.name)
def sent(request):
    return request.param


@pytest.fixture
def ledger(ledger):
    ledger.pay()
    return ledger


def cancelled_tasks(run) -> list[dict]:
    output, errors = run.communicate(timeout=PATIENCE_SECONDS)
    assert run.returncode == 1, errors
    report = json.loads(output)
    assert report["status"] == "cancelled"
    return report["tasks"]


@on("sqlite")
def test_a_query_is_stopped_and_an_earlier_task_stays_published(ledger, sent):
    with ledger.lake.started("run", ledger.lake.write_workload(TASK, ENDLESS), "--json") as run:
        wait_until(ledger.applied, "the first task")
        time.sleep(0.5)
        run.send_signal(sent)
        first, second = cancelled_tasks(run)
    assert first["write_state"] == "published"
    assert second["status"] in ("cancelled", "skipped") and second["write_state"] == "not-published"
    assert len(ledger.lake.table("payments").snapshots()) == 1


@on("rest")
def test_a_run_that_waits_for_storage_is_not_published(ledger, s3, sent):
    waiting, done = threading.Event(), threading.Event()

    def hang(request):
        if request.method != "PUT":
            return s3.forward(request)
        waiting.set()
        done.wait(2 * PATIENCE_SECONDS)

    s3.handle = hang
    with ledger.lake.started(*ledger.command) as run:
        assert waiting.wait(PATIENCE_SECONDS)
        run.send_signal(sent)
        [task] = cancelled_tasks(run)
    done.set()
    assert (task["status"], task["write_state"], ledger.applied()) == ("cancelled", "not-published", 0)
    s3.handle = s3.forward
    ledger.catch_up()


@on("rest")
@pytest.mark.parametrize("fate", ["lands", "lands unanswered", "lands after the run"])
def test_a_commit_in_flight_is_never_called_unpublished(ledger, rest, sent, fate):
    commits = []

    def interrupt(request):
        if not request.is_commit("balances"):
            return rest.forward(request)
        commits.append(request)
        if len(commits) == 1:
            run.send_signal(sent)
            time.sleep(0.3)
        reply = None if fate == "lands after the run" else rest.forward(request)
        return reply if fate == "lands" else None

    rest.handle = interrupt
    with ledger.lake.started("run", ledger.lake.write_workload(TASK, ENDLESS), "--json") as run:
        task = cancelled_tasks(run)[0]
    assert task["write_state"] in (["unknown"] if fate == "lands after the run" else ["published", "unknown"])
    rest.forward(commits[0])
    assert ledger.applied() == 1
    rest.handle = rest.forward
    assert ledger.lake.run_task(TASK)["write_state"] == "unchanged"


@on("sqlite")
def test_an_idle_follower_ends_with_success(ledger, sent):
    with ledger.lake.started(*ledger.command, "--follow", "--poll", "1h") as run:
        assert run.stdout.readline()
        run.send_signal(sent)
        assert run.wait(PATIENCE_SECONDS) == 0
    assert ledger.applied() == 1
