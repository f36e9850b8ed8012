"""Each tracked file is applied once, whatever happens to the runs and to the target."""

import os
import random
from collections import Counter

import pytest
from support.landing import ids_in, land, land_ids
from support.seeds import seeds
from support.tasks import (
    COPY,
    CREATE_SUMS,
    adding,
    failure_of,
    race,
    race_and_kill,
    reset,
    roll_back,
    run,
    table_names,
    task,
)
from support.upkeep import ANY_AGE, EVERY_FILE, procedure

ADD = task(track={"files": "landing"}, sql=adding())
LOAD = task(track={"files": "landing"}, sql=COPY)


@pytest.fixture(autouse=True)
def target(lake):
    lake.sql(CREATE_SUMS)


def journal_of(lake) -> str:
    [journal] = [name for name in table_names(lake) if name != "t"]
    return journal


@pytest.mark.parametrize("seed", seeds(1))
def test_amounts_are_added_once_through_races_and_kills(lake, seed):
    chance = random.Random(seed)
    history = [Counter()]
    kills = 0
    for turn in range(14):
        amounts = {key: chance.randrange(1, 10**9) for key in chance.sample(range(6), 3)}
        land(lake, f"{chance.randrange(3)}/{turn}.json", *({"id": key, "n": n} for key, n in amounts.items()))
        history.append(history[-1] + Counter(amounts))
        kills += race_and_kill(lake, ADD, chance)
        assert lake.pyiceberg_rows() in [sorted(totals.items()) for totals in history]
    run(lake, ADD)
    assert kills
    assert lake.pyiceberg_rows() == sorted(history[-1].items())


def test_bounded_runs_that_race_apply_no_file_twice(lake):
    land_ids(lake, *range(5))
    race(lake, "run", lake.write_workload(LOAD), "--max-snapshots", "1")
    run(lake, LOAD)
    assert ids_in(lake) == list(range(5))


def test_a_late_file_with_an_early_name_and_an_old_time_is_applied(lake):
    land_ids(lake, 5)
    run(lake, LOAD)
    land_ids(lake, 1)
    run(lake, LOAD)
    assert run(lake, LOAD)["write_state"] == "unchanged"
    assert ids_in(lake) == [1, 5]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_rollback_makes_the_later_files_new_again(lake, kept):
    lake.sql("INSERT INTO t VALUES (0, 0)")
    snapshots = [lake.table().metadata.current_snapshot_id]
    for n in (1, 2, 3):
        land_ids(lake, n)
        snapshots.append(run(lake, LOAD)["snapshot"])
    roll_back(lake, snapshots[kept])
    land_ids(lake, 4)
    run(lake, LOAD, "--max-snapshots", "1")
    run(lake, LOAD)
    assert ids_in(lake) == [0, 1, 2, 3, 4]


def test_a_run_tells_of_a_file_that_was_rolled_back_and_is_gone(lake):
    land_ids(lake, 1)
    first = run(lake, LOAD)["snapshot"]
    land_ids(lake, 2)
    run(lake, LOAD)
    roll_back(lake, first)
    (lake.folder / "landing/2.json").unlink()
    assert "2.json is gone" in " ".join(run(lake, LOAD)["notices"])


def test_maintenance_of_the_target_and_the_journal_keeps_the_record(lake):
    for n in (1, 2, 3):
        land_ids(lake, n)
        run(lake, LOAD)
    tables = ("t", journal_of(lake))
    for table in tables:
        lake.sql(
            procedure("rewrite_data_files", EVERY_FILE, table=table),
            procedure("rewrite_manifests", table=table),
            procedure("expire_snapshots", ANY_AGE, table=table),
        )
    for path in (lake.home / "warehouse").rglob("*"):
        os.utime(path, (1e9, 1e9))
    lake.sql(*(procedure("remove_orphan_files", table=table) for table in tables))
    land_ids(lake, 4)
    run(lake, LOAD)
    assert ids_in(lake) == [1, 2, 3, 4]


@pytest.mark.parametrize("damage", ["DROP TABLE {}", "DELETE FROM {} WHERE number = 1"])
def test_a_damaged_journal_stops_the_task_until_a_reset(lake, damage):
    land_ids(lake, 1, 2)
    run(lake, LOAD)
    journal = journal_of(lake)
    lake.sql(damage.format(journal))
    assert journal in failure_of(lake, LOAD)

    reset(lake, LOAD, "now")
    land_ids(lake, 3)
    run(lake, LOAD)
    assert ids_in(lake) == [1, 2, 3]


def test_a_changed_file_stops_the_task_until_it_is_confirmed(lake):
    land_ids(lake, 1)
    run(lake, LOAD)
    land(lake, "1.json", {"id": 1}, {"id": 9})
    land_ids(lake, 2)
    message = failure_of(lake, LOAD)
    assert "1.json has changed" in message and "recorded" in message

    reset(lake, LOAD, "recorded")
    run(lake, LOAD)
    assert ids_in(lake) == [1, 2]


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_bad_file_holds_up_the_task_until_it_is_mended_or_removed(lake, is_mended):
    land_ids(lake, 1)
    run(lake, LOAD)
    land_ids(lake, 3)
    bad = land(lake, "2.json", {"id": 2}, "{oops")
    assert "2.json, line 2" in failure_of(lake, LOAD)

    bad.unlink()
    if is_mended:
        land_ids(lake, 2)
    run(lake, LOAD)
    assert ids_in(lake) == ([1, 2, 3] if is_mended else [1, 3])


def test_an_applied_file_may_be_removed(lake):
    land_ids(lake, 1)
    run(lake, LOAD)
    (lake.folder / "landing/1.json").unlink()
    land_ids(lake, 2)
    run(lake, LOAD)
    assert ids_in(lake) == [1, 2]


def test_a_moved_folder_is_not_applied_again(lake):
    land_ids(lake, 1)
    run(lake, LOAD)
    (lake.folder / "landing").rename(lake.folder / "moved")
    assert "serac reset" in failure_of(lake, task(track={"files": "moved"}, sql=COPY))


def test_two_tasks_of_one_target_keep_their_own_records(lake):
    workload = lake.write_workload(LOAD, task(track={"files": "landing", "start": "all"}, sql=COPY))
    for n in (1, 2):
        land_ids(lake, n)
        lake.call("run", workload)
    assert ids_in(lake) == [1, 1, 2, 2]


def test_a_renamed_target_keeps_its_record_and_a_dropped_one_takes_it_along(lake):
    land_ids(lake, 1)
    run(lake, LOAD)
    lake.sql("ALTER TABLE t RENAME TO u")
    land_ids(lake, 2)
    run(lake, LOAD.replace("INTO t", "INTO u"))
    assert lake.rows("SELECT id FROM u") == [(1,), (2,)]
    lake.sql("DROP TABLE u")
    assert table_names(lake) == []


def test_a_target_that_is_made_anew_gets_all_files(lake):
    land_ids(lake, 1)
    run(lake, LOAD)
    lake.sql("DROP TABLE t")
    assert table_names(lake) == []
    lake.sql(CREATE_SUMS)
    run(lake, LOAD)
    assert ids_in(lake) == [1]
