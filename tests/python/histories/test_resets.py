"""A reset points a task at another table, and doubles no row unasked."""

import pytest

from .elsewhere import roll_back
from .steps import COPY, append, copy, copy_each, ids_in, reset, stop_of

OTHER = ["CREATE TABLE other (id INT, v STRING)", "INSERT INTO other VALUES (7, 'v')"]
COPY_OTHER = copy(source="other")


@pytest.fixture
def copied(lake, tables):
    copy_each(lake, 1)


@pytest.mark.parametrize(("to", "expected"), [(["now"], [1, 8]), (["all", "--yes"], [1, 7, 8])], ids=["now", "all"])
def test_a_reset_points_a_task_at_another_table(lake, copied, to, expected):
    lake.sql(*OTHER)
    message = stop_of(lake, COPY_OTHER)
    assert "another table" in message and "serac reset" in message

    reset(lake, COPY_OTHER, *to)
    append(lake, 8, table="other")
    lake.run_task(COPY_OTHER)
    assert ids_in(lake) == expected


def test_a_server_takes_a_task_that_is_pointed_at_another_table_and_resets_it(make_server):
    def task(source):
        return {"name": "copy", "track": {"table": source}, "sql": f"INSERT INTO t SELECT * FROM {source}"}

    client = make_server().add_tenant()
    client.sql("CREATE TABLE s AS SELECT 1 AS id, 'v' AS v", "CREATE TABLE t (id INT, v STRING)", *OTHER)
    client.put_workload("w", task("s"))
    client.run("w")
    client.put_workload("w", task("other"), status=200)
    client.run("w", expected="failed")

    assert "confirm" in client.refusal("POST", "workloads/w/reset", {"to": "all"}).message
    client.post("workloads/w/reset", {"to": "all", "confirm": True})
    client.run("w")
    assert client.rows("SELECT id FROM t ORDER BY id") == [(1,), (7,)]


def test_progress_in_another_table_cannot_be_confirmed(lake, copied):
    lake.sql(*OTHER)
    assert "another table" in reset(lake, COPY_OTHER, "recorded", status=1)
    stop_of(lake, COPY_OTHER)


def test_a_task_that_never_ran_has_no_progress_to_confirm(lake, tables):
    assert "no progress" in reset(lake, COPY, "recorded", status=1)


def test_the_advice_is_a_full_refresh_and_never_to_apply_all_again(lake, copied):
    copy_each(lake, 2)
    roll_back(lake, "s", 1)
    message = stop_of(lake, COPY)
    assert "--full-refresh" in message and "--to all" not in message


@pytest.mark.parametrize("to", ["all", "after_time=2001-01-01"])
def test_applying_all_to_a_target_with_rows_needs_a_yes(lake, copied, to):
    message = reset(lake, COPY, to, status=1)
    assert "doubles" in message and "--yes" in message
    assert lake.run_task(COPY)["write_state"] == "unchanged"

    reset(lake, COPY, to, "--yes")
    lake.run_task(COPY)
    assert ids_in(lake) == [1, 1]


@pytest.mark.parametrize("emptying", ["TRUNCATE TABLE t", "DELETE FROM t"])
def test_an_emptied_target_needs_no_yes(lake, copied, emptying):
    lake.sql(emptying)
    reset(lake, COPY, "all")
    lake.run_task(COPY)
    assert ids_in(lake) == [1]
