"""Tasks that track a Delta table: appends, bounds, starts and replays."""

import os

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta import CHANGE_FILES, append, load, mirror
from support.landing import Bucket, ids_in
from support.tasks import failure_of, progress_of, roll_back, run, task

LATEST = task(
    track={"delta": "theirs"}, latest={"key": "id"}, component="builtin:upsert", target="t", on="id", create=True
)
# 2020-09-13 12:26:40 UTC
FIRST_TIME = 1_600_000_000


@pytest.fixture
def folder(lake):
    return lake.folder / "theirs"


def append_hourly(folder, *ids: int) -> None:
    for version, n in enumerate(ids):
        append(folder, n)
        time = FIRST_TIME + 3600 * version
        os.utime(folder / f"_delta_log/{version:020}.json", (time, time))


def test_a_task_that_reads_appends_stops_at_removed_rows_unless_it_is_told_to_skip(lake, folder):
    append(folder, 1)
    run(lake, load(folder))
    DeltaTable(folder).delete("id = 1")
    append(folder, 2)
    append(folder, 3)
    DeltaTable(folder).optimize.compact()
    message = failure_of(lake, load(folder))
    assert "version 1" in message and "skip_deletes" in message
    run(lake, load(folder, skip_deletes=True))
    assert ids_in(lake) == [1, 2, 3]

    DeltaTable(folder).update({"n": "1"}, predicate="id = 2")
    append(folder, 4)
    assert "skip_rewrites" in failure_of(lake, load(folder, skip_deletes=True))
    assert "passed over" in " ".join(run(lake, load(folder, skip_rewrites=True))["notices"])
    assert ids_in(lake) == [1, 2, 3, 4]


def test_a_bounded_first_load_goes_on_at_its_own_version(lake, folder):
    settings = load(folder)
    for n in range(4):
        append(folder, n)
    bound = str(max(path.stat().st_size for path in folder.glob("*.parquet")))
    run(lake, settings, "--max-bytes", f"{bound}B")
    assert len(ids_in(lake)) == 1
    append(folder, 4)
    DeltaTable(folder).optimize.compact()
    run(lake, settings, "--max-bytes", f"{bound}B")
    assert len(ids_in(lake)) == 2
    run(lake, settings)
    assert ids_in(lake) == [0, 1, 2, 3, 4]


def test_latest_follows_the_commits_within_a_first_load(lake, folder):
    for n in range(8):
        append(folder, 1, 2 + n % 2, n=n)
    run(lake, LATEST)
    assert lake.pyiceberg_rows() == [(1, 7), (2, 6), (3, 7)]


def test_latest_refuses_a_first_load_whose_order_a_compaction_has_lost(lake, folder):
    append(folder, 1, n=1)
    append(folder, 1, n=2)
    DeltaTable(folder).optimize.compact()
    assert "order" in failure_of(lake, LATEST)


def test_a_replay_applies_versions_again_and_leaves_the_progress(lake, folder):
    append_hourly(folder, 0, 1, 2)
    run(lake, load(folder))
    append(folder, 3)
    run(lake, load(folder), "--replay", "--from", "0", "--to", "1")
    assert progress_of(lake, load(folder))["pending_snapshots"] == 1
    run(lake, load(folder))
    assert ids_in(lake) == [0, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("now", [3]),
        ({"after_snapshot": 0}, [1, 2, 3]),
        ({"after_time": "2020-09-13T14:00:00Z"}, [2, 3]),
        ({"after_time": "2001-01-01T00:00:00Z"}, [0, 1, 2, 3]),
    ],
    ids=["now", "version", "time", "early-time"],
)
def test_starts(lake, folder, start, expected):
    append_hourly(folder, 0, 1, 2)
    run(lake, load(folder, start=start))
    append(folder, 3)
    run(lake, load(folder, start=start))
    assert ids_in(lake) == expected


def test_time_travel_and_changes_by_time(lake, folder):
    append_hourly(folder, 0, 1, 2)
    name = f"delta.`{folder}`"
    assert lake.select(
        f"SELECT id FROM {name} TIMESTAMP AS OF '2020-09-13 14:00:00'",
        f"SELECT id FROM table_changes('{name}', '2020-09-13 13:00:00', '2020-09-13 14:00:00')",
        f"SELECT id, unix_timestamp(_commit_timestamp) FROM table_changes('{name}', 2, 2)",
    ) == [[(0,), (1,)], [(1,)], [(2, FIRST_TIME + 7200)]]
    assert "no version 3" in lake.error_of(f"SELECT * FROM {name} VERSION AS OF 3")


def test_a_rollback_of_the_target_makes_the_later_versions_new_again(lake, folder):
    append(folder, 1)
    first = run(lake, load(folder))["snapshot"]
    append(folder, 2)
    run(lake, load(folder))
    roll_back(lake, first)
    run(lake, load(folder))
    assert ids_in(lake) == [1, 2]


def test_a_mirror_follows_a_member_that_is_added_to_a_struct(lake, folder):
    settings = mirror(folder, new_columns="add")
    write_deltalake(folder, pa.table({"id": [1, 2], "place": [{"city": "Oslo"}] * 2}))
    run(lake, settings)
    DeltaTable(folder).delete("id = 2")
    wider = pa.table({"id": [3], "place": [{"city": "Rome", "zip": 7}]})
    write_deltalake(folder, wider, mode="append", schema_mode="merge")
    run(lake, settings)
    assert lake.rows("SELECT id, place.city, place.zip FROM t") == [(1, "Oslo", None), (3, "Rome", 7)]


def test_nothing_is_written_to_the_table(lake):
    folder = lake.folder / "their tablé #1"

    def files():
        return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}

    append(lake.folder / "theirs", 1)
    (lake.folder / "theirs").rename(folder)
    before = files()
    run(lake, mirror(folder))
    for statement in ("INSERT INTO {} VALUES (2, 0)", "DELETE FROM {}", "DROP TABLE {}"):
        lake.error_of(statement.format(f"delta.`{folder}`"))
    assert ids_in(lake) == [1]
    assert files() == before


def test_a_table_in_a_bucket(lake, folder, seaweed):
    bucket = Bucket(lake, seaweed)

    def upload():
        for path in folder.rglob("*"):
            if path.is_file():
                bucket.put(str(path.relative_to(folder)), path.read_bytes())

    rows = pa.table({"id": [1, 2, 3], "part": ["a b", "50%/é", None]})
    write_deltalake(folder, rows, partition_by=["part"], configuration=CHANGE_FILES)
    DeltaTable(folder).create_checkpoint()
    upload()
    run(lake, mirror(bucket.url))
    DeltaTable(folder).update({"id": "4"}, predicate="id = 2")
    upload()
    run(lake, mirror(bucket.url))
    expected = [(1, "a b"), (3, None), (4, "50%/é")]
    assert lake.pyiceberg_rows() == expected
    assert lake.rows(f"SELECT * FROM delta.`{bucket.url}`") == expected
