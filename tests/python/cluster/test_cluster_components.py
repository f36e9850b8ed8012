"""A component runs in the executors' sandboxes, within the limits of the whole run."""

import json
import re

import pytest
from spread import stock, strays

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("both_work")]


def test_rejects_of_all_executors_count_together(lake, guest_task):
    stock(lake)
    lake.sql("UPDATE s SET n = -1 - id WHERE id < 200")
    error = lake.run_task(guest_task("reject-negative", "rejects = 'bad'\nmax_rejects = 99"), status=1)["error"]
    assert (error["kind"], "`max_rejects` of 99" in error["message"], strays(lake)) == ("limit", True, set())
    report = lake.run_task(guest_task("reject-negative", "rejects = 'bad'\nmax_rejects = 100"))
    assert report["rows"] == {"read": 250, "inserted": 50, "updated": 100, "deleted": 0, "rejected": 100}
    assert lake.rows("SELECT count(*), count(DISTINCT reason) FROM bad") == [(100, 100)]


def test_instances_share_a_clock_and_not_their_random_numbers(lake, guest_task):
    stock(lake)
    log = lake.run_task(guest_task("look-around-in-open"))["component"]["log"]
    numbers = re.findall(r"random: (\d+)", log)
    assert len(numbers) == len(set(numbers)) > 2
    assert len(set(re.findall(r"clock: (\d+)", log))) == 1
    assert "true" not in log


@pytest.mark.parametrize(
    ("mode", "keys", "kind", "words"),
    [
        ("loop", "limits.call_time = '300ms'", "limit", "call_time"),
        ("allocate", "limits.memory = '32MB'", "limit", "limits.memory"),
        ("error", "", "component", "failed on purpose"),
    ],
)
def test_a_guest_that_fails_moves_nothing(lake, guest_task, mode, keys, kind, words):
    stock(lake)
    error = lake.run_task(guest_task(mode, keys), status=1)["error"]
    assert (error["kind"], words in error["message"]) == (kind, True), error
    assert (len(lake.table().snapshots()), strays(lake)) == (1, set())


def test_a_limit_on_the_run_holds_for_all_executors_together(lake, guest_task):
    stock(lake)
    workload = lake.write_workload(guest_task("echo"))
    (report,) = json.loads(lake.call("run", workload, "--json", "--dry-run").stdout)["tasks"]
    (used,) = [limit["used"] for limit in report["component"]["limits"] if limit["name"] == "run_output"]
    error = lake.run_task(guest_task("echo", f"limits.run_output = '{used - 1}B'"), status=1)["error"]
    assert (error["kind"], "run_output" in error["message"], strays(lake)) == ("limit", True, set())


def test_counters_of_all_executors_add_up(lake, guest_task):
    stock(lake)
    assert lake.run_task(guest_task("count"))["component"]["counters"] == {"matched": 200, "unmatched": 50}


def test_the_names_of_counters_are_bounded_over_all_executors(lake, guest_task):
    stock(lake)
    keys = "source = \"SELECT *, 'n' || id AS name FROM s WHERE id <= 64\"\nnew_columns = 'ignore'"
    assert "more than 32 names" in lake.run_task(guest_task("count-names", keys), status=1)["error"]["message"]


@pytest.mark.parametrize("mode", ["unmatched-update", "unmatched-delete-current"])
def test_each_unmatched_target_row_comes_once(lake, guest_task, mode):
    stock(lake, mode="merge-on-read")
    lake.sql("ALTER TABLE t ADD COLUMN is_current BOOLEAN", "UPDATE t SET n = 7, is_current = id % 4 < 3")
    report = lake.run_task(guest_task(mode, "source = \"SELECT * FROM whole('s')\""))
    unmatched = (
        [(id, -7) for id in range(1, 400, 2)] if mode == "unmatched-update" else [(id, 7) for id in range(3, 400, 4)]
    )
    assert lake.rows("SELECT id, n FROM t") == sorted(unmatched + [(id, id) for id in range(0, 500, 2)])
    assert report["cluster"]["executors"] == 2
