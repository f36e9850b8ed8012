"""Views of Delta tables."""

import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta import CHANGE_FILES, RandomHistory, append

from .steps import REFRESH, assert_follows, create, refresh, report_of

SUMS = "SELECT id % 2 AS odd, sum(n) AS total, count(*) AS c FROM delta.`./d` GROUP BY 1"


@pytest.fixture
def folder(lake):
    return lake.folder / "d"


def vacuum(folder) -> None:
    assert DeltaTable(folder).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)


@pytest.mark.parametrize("has_change_files", [False, True], ids=["plain", "change files"])
def test_each_kind_of_commit_is_followed(lake, folder, has_change_files):
    query = "SELECT part, place.city, sum(n) AS total, max(id) AS last FROM delta.`./d` GROUP BY ALL"
    history = RandomHistory(folder, 2, has_change_files)
    lake.sql(create(query))
    for step in history.steps():
        step()
        assert refresh(lake, query).strategy != "full", step.__name__


def test_the_report_gives_versions(lake, folder):
    append(folder, 1, 2, n=5)
    lake.sql(create(SUMS))
    append(folder, 3)
    append(folder, 4)
    [source] = report_of(lake)["refresh"]["sources"]
    assert source["table"] is None and source["name"].rstrip("/").endswith("/d")
    assert (source["progress"]["from_snapshot"], source["progress"]["to_snapshot"]) == ("0", "2")
    DeltaTable(folder).optimize.compact()
    assert refresh(lake, SUMS) == ("none", "the sources' new commits change no row")


def test_a_join_with_an_iceberg_table_where_both_change(lake, folder):
    query = "SELECT id, n, name FROM delta.`./d` FULL JOIN names USING (id)"
    append(folder, 1, 2, 3)
    lake.sql("CREATE TABLE names AS SELECT id, 'x' AS name FROM range(2, 5)", create(query))
    DeltaTable(folder).update({"id": "id + 2"}, predicate="id > 1")
    assert_follows(lake, query, "DELETE FROM names WHERE id = 4")


@pytest.mark.parametrize("configuration", [None, CHANGE_FILES], ids=["plain", "change files"])
def test_a_bad_row_that_came_and_went_does_no_harm(lake, folder, configuration):
    query = "SELECT 100 DIV id AS x FROM delta.`./d`"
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
def test_a_change_that_cannot_be_told_needs_a_full_refresh(lake, folder, policy, change):
    append(folder, 1, 2, n=5)
    lake.sql(create(SUMS, policy))
    change(folder)
    if policy == "AUTO":
        assert refresh(lake, SUMS).strategy == "full"
    else:
        error = lake.error_of(REFRESH)
        assert policy in error and "FULL" in error and "reset" not in error
        assert refresh(lake, SUMS, f"{REFRESH} FULL").strategy == "none"


def test_a_relative_path_names_the_same_table_from_any_folder(lake, folder):
    append(folder, 1, n=5)
    lake.sql(create(SUMS, "AUTO"))
    append(folder, 3, n=5)
    lake.folder = lake.folder / "elsewhere"
    append(lake.folder / "d", 2, n=99)
    lake.sql(REFRESH)
    assert lake.rows("SELECT * FROM v") == [(1, 10, 2)]
