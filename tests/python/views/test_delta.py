"""Views of Delta tables."""

import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta import CHANGE_FILES, RandomHistory, append
from support.tasks import table_names

from .steps import REFRESH, assert_follows, create, refresh, report_of


@pytest.fixture
def folder(lake):
    return lake.folder / "d"


@pytest.fixture
def sums(folder):
    return f"SELECT id % 2 AS odd, sum(n) AS total, count(*) AS c FROM delta.`{folder}` GROUP BY 1"


def vacuum(folder) -> None:
    assert DeltaTable(folder).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)


@pytest.mark.parametrize("has_change_files", [False, True], ids=["plain", "change files"])
def test_each_kind_of_commit_is_followed(lake, folder, has_change_files):
    query = f"SELECT part, place.city, sum(n) AS total, max(id) AS last FROM delta.`{folder}` GROUP BY ALL"
    history = RandomHistory(folder, 2, has_change_files)
    lake.sql(create(query))
    for step in history.steps():
        step()
        assert refresh(lake, query).strategy != "full", step.__name__


def test_the_report_gives_versions(lake, folder, sums):
    append(folder, 1, 2, n=5)
    lake.sql(create(sums))
    append(folder, 3)
    append(folder, 4)
    [source] = report_of(lake)["refresh"]["sources"]
    assert source["table"] is None and source["name"].rstrip("/").endswith("/d")
    assert (source["progress"]["from_snapshot"], source["progress"]["to_snapshot"]) == ("0", "2")
    DeltaTable(folder).optimize.compact()
    assert refresh(lake, sums) == ("none", "the sources' new commits change no row")


def test_a_join_with_an_iceberg_table_where_both_change(lake, folder):
    query = f"SELECT id, n, name FROM delta.`{folder}` FULL JOIN names USING (id)"
    append(folder, 1, 2, 3)
    lake.sql("CREATE TABLE names AS SELECT id, 'x' AS name FROM range(2, 5)", create(query))
    DeltaTable(folder).update({"id": "id + 2"}, predicate="id > 1")
    assert_follows(lake, query, "DELETE FROM names WHERE id = 4")


@pytest.mark.parametrize("configuration", [None, CHANGE_FILES], ids=["plain", "change files"])
def test_a_bad_row_that_came_and_went_does_no_harm(lake, folder, configuration):
    query = f"SELECT 100 DIV id AS x FROM delta.`{folder}`"
    append(folder, 1, configuration=configuration)
    lake.sql(create(query))
    append(folder, 0, 2)
    DeltaTable(folder).delete("id = 0")
    assert refresh(lake, query).strategy == "incremental"


def vacuumed(folder) -> None:
    DeltaTable(folder).delete("id = 1")
    vacuum(folder)


def replaced(folder) -> None:
    shutil.rmtree(folder)
    append(folder, 7, n=7)
    append(folder, 8, n=8)


def retyped(folder) -> None:
    rows = pa.table({"id": [1], "n": pa.array([2], pa.int32())})
    write_deltalake(folder, rows, mode="overwrite", schema_mode="overwrite")


def with_its_log_cleaned(folder) -> None:
    append(folder, 3)
    append(folder, 4)
    DeltaTable(folder).create_checkpoint()
    for version in (0, 1):
        (folder / f"_delta_log/{version:020}.json").unlink()


@pytest.mark.parametrize("change", [vacuumed, replaced, retyped, with_its_log_cleaned])
def test_a_change_that_cannot_be_told_needs_a_full_refresh(lake, folder, sums, policy, change):
    append(folder, 1, 2, n=5)
    lake.sql(create(sums, policy))
    change(folder)
    if policy == "AUTO":
        assert refresh(lake, sums).strategy == "full"
    else:
        error = lake.error_of(REFRESH)
        assert policy in error and "FULL" in error and "reset" not in error
        assert refresh(lake, sums, f"{REFRESH} FULL").strategy == "none"


def test_a_path_that_depends_on_the_folder_of_the_refresh_is_refused(lake, folder):
    append(folder, 1)
    assert "relative" in lake.error_of(create("SELECT id FROM delta.`./d`", "AUTO"))
    assert table_names(lake) == []
