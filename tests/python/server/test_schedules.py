"""Runs that start by the clock or on a change of their source, and runs that overlap."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import shop
from shop import ADD_UP, FIRST_PAYMENTS, STUCK, balances
from support.serving import OPEN_STATUSES, eventually

EVERY_SECOND = "* * * * * *"


def finished_runs(client, workload: str, count: int) -> list[dict]:
    def look():
        runs = [run for run in client.runs(workload) if run["status"] not in OPEN_STATUSES]
        return len(runs) >= count and runs

    return eventually(look, f"{count} runs of {workload}")


@pytest.fixture
def let_ticks_pass(add_tenant):
    """Waits until another tenant's schedule has come round, by when any run that was due would have started."""
    clock = shop.stocked(add_tenant())

    def wait(ticks=2):
        clock.put_workload("clock", ADD_UP, schedule=EVERY_SECOND)
        finished_runs(clock, "clock", ticks)
        shop.close(clock)

    return wait


@pytest.mark.parametrize("zone", [None, "Asia/Kathmandu", "America/St_Johns"])
def test_cron_is_read_in_the_workloads_time_zone(client, zone):
    due = (datetime.now(UTC) + timedelta(hours=7)).replace(second=0, microsecond=0)
    local = due.astimezone(ZoneInfo(zone or "UTC"))
    keys = {"schedule": f"{local.minute} {local.hour} {local.day} * *"} | ({"timezone": zone} if zone else {})
    assert shop.moment(client.put_workload("w", ADD_UP, **keys)["next_run_at"]) == due


def test_a_step_may_follow_a_single_minute(client):
    before = datetime.now(UTC)
    due = shop.moment(client.put_workload("w", ADD_UP, schedule="0/5 * * * *")["next_run_at"])
    assert (due.minute % 5, due.second) == (0, 0)
    assert before < due <= datetime.now(UTC) + timedelta(minutes=5)


def test_a_schedule_starts_runs_until_it_is_paused(client, let_ticks_pass):
    # These hours come round in Auckland now, and not in UTC.
    hour = datetime.now(ZoneInfo("Pacific/Auckland")).hour
    client.put_workload("w", ADD_UP, schedule=f"* * {hour},{(hour + 1) % 24} * * *", timezone="Pacific/Auckland")
    runs = finished_runs(client, "w", 2)
    assert {(run["trigger"], run["status"]) for run in runs} == {("schedule", "succeeded")}
    paused = client.post("workloads/w/pause")
    assert (paused["paused"], paused["next_run_at"]) == (True, None)
    earlier = [client.finished(run)["id"] for run in client.runs("w")]
    let_ticks_pass()
    by_hand = client.run("w")
    assert [run["id"] for run in client.runs("w")] == [*earlier, by_hand["id"]]
    client.sql(shop.payment((1, 1)))
    assert client.post("workloads/w/resume")["paused"] is False
    assert finished_runs(client, "w", len(earlier) + 2)[-1]["trigger"] == "schedule"
    assert balances(client) == [(1, 11), (2, 20)]


def test_an_edit_can_take_the_schedule_away(client):
    assert client.put_workload("w", ADD_UP, schedule="0 0 29 2 *")["next_run_at"] is not None
    assert client.put_workload("w", ADD_UP, status=200)["next_run_at"] is None


def test_each_change_starts_one_run(client, let_ticks_pass):
    client.put_workload("w", ADD_UP, schedule="on-change")
    finished_runs(client, "w", 1)
    client.sql(shop.payment((1, 1)))
    finished_runs(client, "w", 2)
    let_ticks_pass()
    found = [(run["trigger"], shop.only_task(run)["rows"]["read"]) for run in client.runs("w")]
    assert found == [("source-change", 2), ("source-change", 1)]
    assert balances(client) == [(1, 11), (2, 20)]


def test_a_paused_workload_catches_up_with_changes_when_it_is_resumed(client, let_ticks_pass):
    client.put_workload("w", ADD_UP, schedule="on-change")
    finished_runs(client, "w", 1)
    client.post("workloads/w/pause")
    client.sql(shop.payment((1, 1)))
    let_ticks_pass()
    assert len(client.runs("w")) == 1
    client.post("workloads/w/resume")
    finished_runs(client, "w", 2)
    assert balances(client) == [(1, 11), (2, 20)]


def test_a_task_that_starts_now_gets_the_changes_from_then_on(client):
    client.put_workload("w", ADD_UP | {"track": {"table": "payments", "start": "now"}}, schedule="on-change")
    finished_runs(client, "w", 1)
    client.sql(shop.payment((3, 30)))
    finished_runs(client, "w", 2)
    assert balances(client) == [(3, 30)]


def test_a_failing_workload_waits_for_the_next_change_or_edit(client, let_ticks_pass):
    client.put_workload("w", shop.FAILING, schedule="on-change")
    finished_runs(client, "w", 1)
    let_ticks_pass(3)
    assert [run["status"] for run in client.runs("w")] == ["failed"]
    client.put_workload("w", ADD_UP, schedule="on-change", status=200)
    assert [run["status"] for run in finished_runs(client, "w", 2)] == ["failed", "succeeded"]
    assert balances(client) == FIRST_PAYMENTS


def overlapping(client, overlap: str) -> tuple[dict, dict]:
    """A run that does not end, and one that is started after it."""
    client.put_workload("w", STUCK, ADD_UP, overlap=overlap)
    return client.running(client.start("w", task="stuck")), client.start("w", task="add")


def test_wait_queues_the_later_run(with_guest):
    first, second = overlapping(with_guest, "wait")
    assert second["status"] == "queued"
    first = with_guest.cancel(first)
    assert shop.moment(with_guest.finished(second)["started_at"]) >= shop.moment(first["finished_at"])
    assert balances(with_guest) == FIRST_PAYMENTS


def test_skip_records_the_later_run_and_leaves_the_first(with_guest):
    first, second = overlapping(with_guest, "skip")
    assert (second["status"], second["tasks"]) == ("skipped", [])
    assert with_guest.refreshed(first)["status"] == "running"
    assert balances(with_guest) == []


def test_replace_cancels_the_first_run(with_guest):
    first, second = overlapping(with_guest, "replace")
    first = with_guest.finished(first, "cancelled")
    assert shop.moment(with_guest.finished(second)["started_at"]) >= shop.moment(first["finished_at"])
    assert balances(with_guest) == FIRST_PAYMENTS


def test_a_schedule_queues_one_run_at_most(with_guest, let_ticks_pass):
    with_guest.put_workload("w", STUCK, schedule=EVERY_SECOND, overlap="wait")
    eventually(lambda: len(with_guest.runs("w")) >= 2, "a second run")
    let_ticks_pass()
    assert [run["status"] for run in with_guest.runs("w")] == ["running", "queued"]
