"""Where a task starts, how far a run goes, and what follows a rollback or a reset."""

import pytest
from support.postgres_source import MIRROR_ROWS, SUMS, TARGETS, failure_of, run, write_workload
from support.servers import wait_until

pytest_plugins = ["support.postgres_source"]

RAISE = "UPDATE accounts SET n = n + 1"


@pytest.mark.parametrize("slot_has_moved", [True, False])
def test_a_target_that_is_rolled_back_catches_up(lake, db, slot_has_moved):
    workload = db.all_tasks(lake)
    run(lake, workload)
    targets = ["mirror", "sums", "feed"] if slot_has_moved else ["sums"]
    rollbacks = [
        f"CALL system.rollback_to_snapshot('{name}', {lake.table(name).current_snapshot().snapshot_id})"
        for name in targets
    ]
    db.sql(RAISE, "DELETE FROM accounts WHERE id = 1")
    run(lake, workload, *([] if slot_has_moved else ["--task", "sums"]))
    lake.sql(*rollbacks)
    db.sql("UPDATE accounts SET id = 9 WHERE id = 2")
    notices = run(lake, workload)["sums"]["notices"]
    assert any("needs a new copy" in notice for notice in notices) == slot_has_moved
    db.sql(RAISE)
    run(lake, workload)
    db.check_all(lake)


def test_a_reset_to_now_passes_over_what_is_pending(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums(start="now"))
    run(lake, workload)
    db.sql(RAISE)
    lake.call("reset", workload, "--to", "now")
    db.sql("UPDATE accounts SET n = n + 7 WHERE id = 1")
    run(lake, workload)
    assert lake.rows(SUMS) == [(1, 0, 7, 0)]


def test_a_reset_to_all_gives_every_row_again(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    db.sql(RAISE)
    lake.sql("DELETE FROM sums")
    lake.call("reset", workload, "--to", "all")
    run(lake, workload)
    db.sql(RAISE)
    run(lake, workload)
    assert lake.rows(SUMS) == db.expected_sums()


@pytest.mark.parametrize("consent", ["run --full-refresh", "reset --to all --yes"])
def test_a_mirror_replaces_rows_that_were_there_only_when_told_to(lake, db, consent):
    lake.sql("CREATE TABLE mirror (id INT, n INT, doc STRING)", "INSERT INTO mirror VALUES (99, 0, NULL)")
    workload = write_workload(lake, db.mirror())
    assert "serac run --full-refresh" in failure_of(lake, workload)
    assert lake.rows("SELECT id FROM mirror") == [(99,)]
    lake.call(*consent.split(), workload)
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_a_mirror_that_lost_a_row_never_makes_up_a_left_out_value(lake, db):
    workload = write_workload(lake, db.mirror())
    run(lake, workload)
    lake.sql("DELETE FROM mirror WHERE id = 1")
    db.sql(RAISE)
    assert "serac reset --to recorded" in failure_of(lake, workload)
    lake.call("reset", workload, "--to", "recorded")
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_a_bounded_run_takes_whole_transactions(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    run(lake, workload)
    db.sql(*[RAISE] * 4)
    # Each of them has 110 bytes.
    steps = [(["--max-bytes", "150B"], 1), (["--max-snapshots", "2"], 3), (["--deadline", "10m"], 4)]
    for bound, applied in steps:
        assert run(lake, workload, *bound)["sums"]["source"]["pending_snapshots"] == 4 - applied
        assert lake.rows("SELECT sum(n) FROM sums") == [(150 + 5 * applied,)]


def test_bounded_runs_cross_a_long_stretch_of_other_log(lake, db):
    workload = write_workload(lake, db.mirror())
    run(lake, workload)
    db.sql(RAISE)
    db.fill_log(megabytes=70)
    db.sql(RAISE)
    wait_until(
        lambda: not run(lake, workload, "--max-bytes", "1MB")["mirror"]["source"]["pending_snapshots"], "the end"
    )
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_follow_applies_transactions_as_they_come(lake, db):
    lake.sql("CREATE TABLE mirror (id INT, n INT, doc STRING)")
    workload = write_workload(lake, db.mirror())
    with lake.started("run", workload, "--follow", "--poll", "100ms") as follower:

        def has_caught_up():
            assert follower.poll() is None, follower.stderr.read()
            return lake.pyiceberg_rows("mirror") == expected

        for statement in ["SELECT", RAISE, "ALTER TABLE accounts ADD city text DEFAULT 'Oslo'", RAISE]:
            before = db.position()
            expected = db.sql(statement, "SELECT * FROM accounts")
            wait_until(has_caught_up, f"the mirror to follow {statement}", pause=0.2)
        wait_until(lambda: min(db.slots().values()) > before, "the slot to move")
