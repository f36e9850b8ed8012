"""What any task can do works on files too: bounds, starts, dry runs, replays and `latest`."""

import random

import pytest
from support.landing import ids_in, land, land_ids
from support.seeds import seeds
from support.servers import wait_until
from support.tasks import COPY, CREATE_SUMS, failure_of, progress_of, reset, run, table_names, task


def load(**track) -> str:
    return task(track={"files": "landing"} | track, sql=COPY)


@pytest.fixture(autouse=True)
def target(lake):
    lake.sql(CREATE_SUMS)


@pytest.mark.parametrize("bound", [("--max-snapshots", "2"), ("--max-bytes", "25B")], ids=["files", "bytes"])
def test_a_bounded_run_takes_the_oldest_files(lake, bound):
    land_ids(lake, 8, 9, 10, 11, 12)
    assert run(lake, load(), *bound)["source"]["pending_snapshots"] == 3
    assert ids_in(lake) == [8, 9]
    assert progress_of(lake, load())["pending_snapshots"] == 3
    run(lake, load())
    assert ids_in(lake) == [8, 9, 10, 11, 12]


def test_looking_writes_nothing(lake):
    land_ids(lake, 1, 2)
    assert run(lake, load(), "--dry-run")["rows"]["inserted"] == 2
    lake.call("validate", lake.write_workload(load()))
    assert progress_of(lake, load())["pending_snapshots"] == 2
    assert table_names(lake) == ["t"]
    assert lake.table().snapshots() == []


def test_validate_checks_the_logic_against_remembered_columns(lake):
    land_ids(lake, 1)
    run(lake, load())
    wrong = task(track={"files": "landing"}, sql="INSERT INTO t SELECT id, missing FROM source")
    assert "missing" in lake.call("validate", lake.write_workload(wrong), status=1).stderr


def test_follow_applies_files_as_they_land(lake):
    (lake.folder / "landing").mkdir()
    with lake.started("run", lake.write_workload(load()), "--follow", "--poll", "100ms") as follower:
        for n in (1, 2, 3):
            land_ids(lake, n)
            wait_until(lambda n=n: n in ids_in(lake) or follower.poll() is not None, "the file's row", pause=0.1)
    assert ids_in(lake) == [1, 2, 3]


def test_a_replay_applies_files_again_and_leaves_the_progress(lake):
    land_ids(lake, 1, 2, 3)
    run(lake, load())
    land_ids(lake, 4)
    run(lake, load(), "--replay", "--from", "1", "--to", "2")
    run(lake, load())
    assert ids_in(lake) == [1, 2, 2, 3, 4]

    (lake.folder / "landing/1.json").unlink()
    assert "still there" in failure_of(lake, load(), "--replay", "--to", "2")


@pytest.mark.parametrize(
    ("start", "expected"), [("now", [0]), ({"after_time": "2020-09-13T12:26:41Z"}, [0, 2])], ids=["now", "time"]
)
def test_a_start_passes_over_only_files_that_were_there(lake, start, expected):
    land_ids(lake, 1, 2)
    run(lake, load(start=start))
    land_ids(lake, 0)
    run(lake, load(start=start))
    assert ids_in(lake) == expected


def test_starting_now_in_an_empty_folder_misses_no_file(lake):
    (lake.folder / "landing").mkdir()
    run(lake, load(start="now"))
    land_ids(lake, 1)
    run(lake, load(start="now"))
    assert ids_in(lake) == [1]


def test_a_reset_to_all_loads_the_files_again(lake):
    land_ids(lake, 1, 2)
    run(lake, load())
    lake.sql("TRUNCATE TABLE t")
    reset(lake, load(), "all")
    run(lake, load())
    assert ids_in(lake) == [1, 2]


def test_whole_reads_all_files_up_to_the_end_of_the_interval(lake):
    settings = task(track={"files": "landing"}, sql="INSERT OVERWRITE t SELECT max(id), count(*) FROM whole('source')")
    land_ids(lake, 1, 2, 3)
    for n in (1, 2, 3):
        run(lake, settings, "--max-snapshots", "1")
        assert lake.pyiceberg_rows() == [(n, n)]


@pytest.mark.parametrize("has_versions", [False, True])
@pytest.mark.parametrize("seed", seeds(1))
def test_an_upsert_does_not_depend_on_how_files_fall_into_runs(lake, seed, has_versions):
    chance = random.Random(seed)
    keys = {"config": {"version_column": "n"}} if has_versions else {}
    settings = task(
        track={"files": "landing"}, latest={"key": "id"}, component="builtin:upsert", target="t", on="id", **keys
    )
    expected = {}
    for turn in range(12):
        rows = [{"id": chance.randrange(8), "n": chance.randrange(1000)} for _ in range(5)]
        land(lake, f"{chance.randrange(100)}-{turn}.json", *rows, modified=1_600_000_000 + turn)
        for row in rows:
            expected[row["id"]] = max(row["n"], expected.get(row["id"], 0)) if has_versions else row["n"]
        if chance.random() < 0.4:
            run(lake, settings, "--max-snapshots", str(chance.randint(1, 3)))
    run(lake, settings)
    assert lake.pyiceberg_rows() == sorted(expected.items())
