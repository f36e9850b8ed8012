"""Where a Delta table's history cannot be followed, a task stops and says why."""

import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta import append, mirror
from support.delta_log import DeltaLog, column, protocol
from support.landing import ids_in
from support.tasks import failure_of, reset, run, task

MIRROR = mirror("theirs", new_columns="add")


@pytest.fixture
def folder(lake):
    """A table of one row, which the task has applied."""
    folder = lake.folder / "theirs"
    append(folder, 1)
    run(lake, MIRROR)
    return folder


def clean_log(folder) -> None:
    table = DeltaTable(folder)
    table.create_checkpoint()
    for version in range(table.version()):
        (folder / f"_delta_log/{version:020}.json").unlink()


def test_a_vacuumed_range(lake, folder):
    append(folder, 2)
    DeltaTable(folder).delete("id = 1")
    DeltaTable(folder).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
    message = failure_of(lake, MIRROR)
    assert "VACUUM" in message and "serac reset" in message
    assert "VACUUM" in lake.error_of(f"SELECT * FROM delta.`{folder}` VERSION AS OF 0")

    lake.sql("TRUNCATE TABLE t")
    reset(lake, MIRROR, "all")
    run(lake, MIRROR)
    assert ids_in(lake) == [2]


def test_a_log_that_was_cleaned_of_unread_versions(lake, folder):
    append(folder, 2)
    append(folder, 3)
    clean_log(folder)
    message = failure_of(lake, MIRROR)
    assert "version 1" in message and "cleaned" in message
    assert "cleaned" in lake.error_of(f"SELECT * FROM delta.`{folder}` VERSION AS OF 1")


def test_a_log_that_was_cleaned_of_applied_versions_is_no_gap(lake, folder):
    append(folder, 2)
    clean_log(folder)
    run(lake, MIRROR)
    assert ids_in(lake) == [1, 2]


def test_another_table_in_the_same_folder(lake, folder):
    shutil.rmtree(folder)
    append(folder, 7)
    append(folder, 8)
    assert "replaced" in failure_of(lake, MIRROR)


@pytest.mark.parametrize("is_emptied_first", [False, True])
@pytest.mark.parametrize("columns", [{"key": [7]}, {"id": ["x"], "n": [0]}], ids=["names", "types"])
def test_an_overwrite_with_other_columns(lake, folder, columns, is_emptied_first):
    if is_emptied_first:
        DeltaTable(folder).delete()
    write_deltalake(folder, pa.table(columns), mode="overwrite", schema_mode="overwrite")
    counting = task(track={"delta": "theirs", "reads": "changes"}, sql="INSERT INTO t SELECT count(*), 0 FROM source")
    assert "replaced" in failure_of(lake, counting)


def test_an_unknown_reader_feature(lake):
    log = DeltaLog(lake.folder / "theirs")
    log.commit(protocol("timeCrystals"), log.metadata(column("id")))
    assert "timeCrystals" in failure_of(lake, MIRROR)
    assert "timeCrystals" in lake.error_of(f"SELECT * FROM delta.`{log.folder}`")


def test_a_folder_without_a_table(lake):
    (lake.folder / "theirs").mkdir()
    assert "no Delta table" in failure_of(lake, MIRROR)
