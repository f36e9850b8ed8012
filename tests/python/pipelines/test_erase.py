"""After an erasure, no file holds the rows, and all other rows are as they were."""

from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.table.snapshots import Operation
from support.handmade import commit, data_file, equality_deletes
from support.statements import properties_clause, stored_as, write_properties
from support.upkeep import assert_holds_only_what_it_needs, lineage, stored_files

from pipelines.erasure import IS_SECRET, SECRET, erase, traces, traces_in

ROWS = f"INSERT INTO t VALUES (1, 'x'), (2, '{SECRET}'), (3, 'y')"
OTHERS = [(1, "x"), (3, "y")]


def append_in_folders(lake) -> None:
    """Unlike Serac, PyIceberg names folders after their partitions."""
    lake.table().append(pa.table({"id": pa.array([1, 2, 3], pa.int32()), "a": ["x", SECRET, "y"]}))


def assert_erased(lake, rows: list[tuple] = OTHERS) -> None:
    assert traces(lake) == []
    assert lake.rows("SELECT * FROM t") == lake.pyiceberg_rows() == rows


def test_rows_go_from_data_files_and_bounds(lake, version, mode):
    lake.sql(f"CREATE TABLE t (id INT, a STRING) {stored_as(version, mode)}", ROWS, "INSERT INTO t VALUES (4, NULL)")
    assert {Path(name).suffix for name in traces(lake)} == {".parquet", ".avro"}
    assert erase(lake)["deleted_rows_count"] == 1
    assert_erased(lake, [*OTHERS, (4, None)])
    assert_holds_only_what_it_needs(lake.table())


def test_earlier_versions_and_rows_that_were_deleted_before_go_too(lake, version):
    lake.sql(
        f"CREATE TABLE t (id INT, a STRING) {stored_as(version, 'merge-on-read')}",
        ROWS,
        f"INSERT INTO t VALUES (4, '{SECRET}'), (5, 'z')",
        "UPDATE t SET a = 'changed' WHERE id = 2",
        "DELETE FROM t WHERE id = 4",
    )
    assert erase(lake, "id IN (2, 4)")["deleted_rows_count"] == 1
    assert_erased(lake, [*OTHERS, (5, "z")])


@pytest.mark.parametrize("deleted", [SECRET, "y"])
def test_equality_deletes_go_with_the_values_that_they_name(lake, deleted):
    lake.sql("CREATE TABLE t (id INT, a STRING)")
    table = lake.table()
    commit(table, Operation.APPEND, [data_file(table, [(1, "x"), (2, SECRET), (3, "y")])])
    commit(table, Operation.DELETE, [equality_deletes(table, ["a"], [(deleted,)])])
    erase(lake)
    assert_erased(lake, [row for row in OTHERS if row[1] != deleted])


def test_an_equality_delete_that_applies_to_no_file_goes(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING)")
    table = lake.table()
    commit(table, Operation.OVERWRITE, [data_file(table, OTHERS), equality_deletes(table, ["a"], [(SECRET,)])])
    erase(lake)
    assert_erased(lake)


@pytest.mark.parametrize("then", [[], ["ALTER TABLE t DROP PARTITION FIELD a"], [f"DELETE FROM t WHERE {IS_SECRET}"]])
def test_a_partition_of_the_value_goes_with_its_folder(lake, then):
    properties = write_properties(2, "merge-on-read") | {"write.summary.partition-limit": "10"}
    lake.sql(f"CREATE TABLE t (id INT, a STRING) PARTITIONED BY (a) {properties_clause(properties)}")
    append_in_folders(lake)
    lake.sql("SELECT 1", *then)
    assert any(name.endswith(f"a={SECRET}") for name in traces(lake))
    erase(lake)
    assert_erased(lake)


def test_the_folder_of_a_partition_that_expired_before_goes(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING) PARTITIONED BY (a)")
    append_in_folders(lake)
    lake.sql(f"DELETE FROM t WHERE {IS_SECRET}")
    lake.call("maintain", "t", "--expire-after", "0s", "--keep-snapshots", "1")
    erase(lake)
    assert_erased(lake)


def test_all_rows_go_and_the_table_takes_more(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING)")
    assert erase(lake, "true")["deleted_rows_count"] == 0
    lake.sql(ROWS)
    assert erase(lake, "true")["deleted_rows_count"] == 3
    lake.sql("INSERT INTO t VALUES (4, 'z')")
    assert_erased(lake, [(4, "z")])


def test_rows_that_a_rollback_undid_go(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING)", "INSERT INTO t VALUES (1, 'x'), (3, 'y')")
    first = lake.table().current_snapshot().snapshot_id
    lake.sql(ROWS, f"CALL system.rollback_to_snapshot('t', {first})")
    erase(lake)
    assert_erased(lake)


def test_other_rows_keep_their_lineage(lake, duckdb_iceberg):
    lake.sql(f"CREATE TABLE t (id INT, a STRING) {stored_as(3, 'merge-on-read')}", ROWS)
    before = lineage(duckdb_iceberg, lake.table())
    erase(lake)
    assert lineage(duckdb_iceberg, lake.table()) == {1: before[1], 3: before[3]}


def test_the_cache_is_emptied(lake):
    lake.sql(
        "CREATE TABLE t AS SELECT id, md5(string(id)) AS a FROM range(20000)",
        "MERGE INTO t USING (SELECT md5('7') AS a) s ON t.a = s.a WHEN MATCHED THEN UPDATE SET id = -1",
    )
    cached = [path for path in (lake.home / "cache").rglob("*") if path.is_file() and path.stat().st_size > 1000]
    assert cached
    erase(lake, "id = 5")
    assert not any(path.exists() for path in cached)


def test_a_dry_run_says_what_would_go_and_changes_nothing(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING)", ROWS, "ALTER TABLE t CREATE TAG audit", ROWS)
    before = stored_files(lake.table())
    done = lake.call("erase", "t", "--where", IS_SECRET, "--dry-run", "--format", "csv")
    assert done.stdout.splitlines()[1] == "2,2,0"
    assert "would lose 2 snapshots" in done.stderr and "`audit`" in done.stderr
    assert stored_files(lake.table()) == before


def test_a_bad_condition_changes_nothing(lake):
    lake.sql("CREATE TABLE t (id INT, a STRING)", ROWS, ROWS)
    before = stored_files(lake.table())
    for condition in ("", "nothing = 1", "id =", "id = 1; SELECT 1", "id = 1) OR (true", "int(a) = 1"):
        assert "error" in lake.call("erase", "t", "--where", condition, status=1).stderr
    assert stored_files(lake.table()) == before


def test_on_a_server(make_server):
    server = make_server()
    client = server.add_tenant()
    client.sql(f"CREATE TABLE t (id INT, a STRING) {stored_as(2, 'merge-on-read')}", ROWS)
    command = ("erase", "t", "--where", IS_SECRET, "--server", server.url)
    server.command(*command, status=1, SERAC_TOKEN=client.with_role("read").token)
    assert traces_in(client.folder)
    server.command(*command, SERAC_TOKEN=client.token)
    assert traces_in(server.folder) == []
    assert client.rows("SELECT * FROM t ORDER BY id") == OTHERS
