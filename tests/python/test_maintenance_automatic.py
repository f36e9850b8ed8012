"""After a run, its target is tidied past thresholds."""

from collections import Counter

import pytest
from support.audit import assert_totals_match_manifests
from support.handmade import local_path
from support.statements import feed, stored_as, upsert
from support.upkeep import (
    age_snapshots,
    data_files,
    delete_files,
    inserts,
    lineage,
    metadata_files,
    operations,
    set_properties,
    versions,
)

CREATE = "CREATE TABLE t (id INT, v STRING)"
COPY = 'track = { table = "s" }\nsql = "INSERT INTO t SELECT * FROM s"'
MERGE = """track = { table = "s" }
sql = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
"""
FOLD_AT_THREE = {"serac.maintenance.max-small-files": 3}
OFF = {"serac.maintenance.enabled": "false"}


@pytest.fixture(autouse=True)
def source(lake):
    lake.sql("CREATE TABLE s (id INT, v STRING)")


def run_with(lake, key, task=COPY) -> dict:
    lake.sql(*inserts(key, table="s"))
    return lake.run_task(task)


def test_the_run_that_adds_the_32nd_small_file_folds_them_in_a_snapshot_of_its_own(lake, duckdb_iceberg, version):
    lake.sql(f"{CREATE} {stored_as(version, None)}", *inserts(*range(1, 31)))
    run_with(lake, 31)
    assert len(data_files(lake.table())) == 31
    report = run_with(lake, 32)

    table = lake.table()
    assert len(data_files(table)) == 1
    assert operations(table) == ["append"] * 32 + ["replace"]
    assert (report["snapshot"], report["rows"]["inserted"]) == (str(table.current_snapshot().parent_snapshot_id), 1)
    assert lake.run_task(COPY)["write_state"] == "unchanged"
    assert lake.pyiceberg_rows() == [(n, "v") for n in range(1, 33)]
    assert lake.rows(feed(32)) == [(32, "insert", 32, "v")]
    assert_totals_match_manifests(table)
    if version == 3:
        assert all(number == key for key, (_, number) in lineage(duckdb_iceberg, table).items())


def test_only_the_partition_that_is_past_the_threshold_is_folded(lake):
    lake.sql(f"{CREATE} PARTITIONED BY (truncate(10, id))", set_properties(FOLD_AT_THREE), *inserts(1, 2, 11, 12))
    run_with(lake, 3)
    assert Counter(file.partition[0] for file in data_files(lake.table())) == {0: 1, 10: 2}


@pytest.mark.parametrize(("times", "files"), [(15, 2), (17, 1)])
def test_a_file_is_small_under_a_sixteenth_of_the_target_size(lake, times, files):
    lake.sql(CREATE, "INSERT INTO t SELECT id, md5(CAST(id AS STRING)) FROM range(2000)")
    size = data_files(lake.table())[0].file_size_in_bytes
    lake.sql(set_properties(FOLD_AT_THREE | {"write.target-file-size-bytes": size * times}), *inserts(1, 2))
    run_with(lake, 3)
    assert len(data_files(lake.table())) == files


def test_folding_applies_the_deletes_of_the_small_files(lake, version):
    lake.sql(
        f"{CREATE} {stored_as(version, 'merge-on-read')}",
        set_properties(FOLD_AT_THREE),
        "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a')",
        upsert("(1, 'b')"),
    )
    run_with(lake, 2, MERGE)
    assert (len(data_files(lake.table())), delete_files(lake.table())) == (1, [])
    assert lake.pyiceberg_rows() == [(1, "b"), (2, "v"), (3, "a")]


@pytest.mark.parametrize("limit", [None, 3])
def test_delete_files_do_not_pile_up_on_a_data_file(lake, limit):
    runs = (limit or 8) + 2
    lake.sql(
        f"{CREATE} {stored_as(2, 'merge-on-read')}",
        *[set_properties({"serac.maintenance.max-delete-files": limit})] * bool(limit),
        "INSERT INTO t SELECT id, 'old' FROM range(100)",
    )
    for key in range(runs):
        run_with(lake, key, MERGE)
        assert len(delete_files(lake.table())) < (limit or 8)
    assert lake.pyiceberg_rows() == [(n, "v" if n < runs else "old") for n in range(100)]
    expected = [(kind, n, v) for kind, v in (("delete", "old"), ("insert", "v")) for n in range(runs)]
    assert lake.rows("SELECT _change_type, id, v FROM table_changes('t', 2)") == expected
    assert_totals_match_manifests(lake.table())


def test_a_statement_or_a_run_that_publishes_nothing_folds_nothing(lake):
    lake.sql(CREATE, set_properties(FOLD_AT_THREE))
    run_with(lake, 1)
    lake.sql(*inserts(2, 3), upsert("(4, 'v')"))
    assert lake.run_task(COPY)["write_state"] == "unchanged"
    assert len(data_files(lake.table())) == 4


def test_folding_can_be_turned_off_and_never_touches_the_source(lake):
    lake.sql(CREATE, set_properties(FOLD_AT_THREE | OFF), set_properties(FOLD_AT_THREE, table="s"))
    for key in range(4):
        run_with(lake, key)
    assert operations(lake.table()) == operations(lake.table("s")) == ["append"] * 4


def test_a_fold_that_fails_is_a_notice_in_a_run_that_succeeds(lake):
    lake.sql(CREATE, set_properties(FOLD_AT_THREE), *inserts(1, 2))
    damaged = local_path(data_files(lake.table())[0].file_path)
    content = damaged.read_bytes()
    damaged.write_bytes(bytes(len(content)))
    report = run_with(lake, 3)
    assert (report["status"], report["write_state"], report["error"]) == ("succeeded", "published", None)
    assert damaged.name in str(report["notices"])

    damaged.write_bytes(content)
    run_with(lake, 4)
    assert len(data_files(lake.table())) == 1
    assert lake.pyiceberg_rows() == [(n, "v") for n in (1, 2, 3, 4)]


def test_a_run_expires_no_snapshot(lake):
    lake.sql(CREATE, set_properties(FOLD_AT_THREE), *inserts(1, 2))
    age_snapshots(lake.table(), days=400)
    run_with(lake, 3)
    assert versions(lake.table()) == [1, 2, 3, 4]


@pytest.mark.parametrize("setting", [{}, {"write.metadata.delete-after-commit.enabled": "false"}, OFF])
def test_metadata_files_that_leave_the_log_are_deleted_unless_that_is_turned_off(lake, setting):
    properties = setting | {"write.metadata.previous-versions-max": 2}
    lake.sql(CREATE, set_properties(properties), *inserts(1, 2, 3, 4))
    run_with(lake, 5)
    table = lake.table()
    logged = {local_path(entry.metadata_file) for entry in table.metadata.metadata_log}
    assert len(logged) == 2 and logged | {local_path(table.metadata_location)} <= metadata_files(table)
    assert len(metadata_files(table)) == (7 if setting else 3)


def test_a_run_that_writes_to_a_branch_leaves_main_alone(lake):
    lake.sql(CREATE, set_properties(FOLD_AT_THREE), *inserts(1, 2, 3), "ALTER TABLE t CREATE BRANCH audit")
    run_with(lake, 4, 'sql = "INSERT INTO t.branch_audit SELECT * FROM s"')
    assert operations(lake.table()) == ["append"] * 4
