"""What `rewrite_data_files` does with each kind of delete file."""

import pytest
from pyiceberg.table.snapshots import Operation
from support.audit import assert_totals_match_manifests
from support.handmade import commit, data_file, equality_deletes, position_deletes
from support.lake import in_order
from support.statements import feed, stored_as
from support.upkeep import ANY_AGE, EVERY_FILE, call, data_files, delete_files, set_properties


def rewritten(lake, *arguments) -> int:
    return call(lake, "rewrite_data_files", *arguments)["rewritten_data_files_count"]


def test_a_lone_file_is_rewritten_for_its_deletes_and_other_partitions_are_not(lake, version):
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) PARTITIONED BY (v) {stored_as(version, 'merge-on-read')}",
        "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a'), (4, 'b')",
        "DELETE FROM t WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
    )
    assert delete_files(lake.table())
    assert rewritten(lake) == 1
    assert not delete_files(lake.table())
    assert lake.pyiceberg_rows() == [(3, "a"), (4, "b")]
    assert_totals_match_manifests(lake.table())


def test_a_file_whose_rows_are_all_deleted_leaves_no_file(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)")
    table = lake.table()
    file = data_file(table, [(1, "a"), (2, "b")])
    commit(table, Operation.APPEND, [file])
    commit(table, Operation.DELETE, [position_deletes(table, [(file, 0), (file, 1)])])
    assert rewritten(lake) == 1
    assert data_files(lake.table()) == delete_files(lake.table()) == []


@pytest.mark.parametrize("upgraded", [False, True], ids=["v2", "upgraded to v3"])
def test_a_delete_file_that_serves_several_data_files_is_applied_to_each(lake, upgraded):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(2, 'merge-on-read')}")
    table = lake.table()
    files = [data_file(table, [(first + n, "v") for n in range(3)]) for first in (0, 10, 20)]
    commit(table, Operation.APPEND, files)
    commit(table, Operation.DELETE, [position_deletes(table, [(files[0], 0), (files[1], 1)])])
    lake.sql(*[set_properties({"format-version": 3})] * upgraded, "DELETE FROM t WHERE id = 2")
    rewritten(lake)
    assert not delete_files(lake.table())
    assert [row[0] for row in lake.pyiceberg_rows()] == [1, 10, 12, 20, 21, 22]


def test_a_delete_file_whose_data_file_is_gone_is_dropped(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)")
    table = lake.table()
    gone, kept = data_file(table, [(1, "a"), (2, "b")]), data_file(table, [(3, "c")])
    commit(table, Operation.APPEND, [gone, kept])
    commit(table, Operation.DELETE, [position_deletes(table, [(gone, 0)])])
    commit(table, Operation.DELETE, [], removed=[gone])
    rewritten(lake, EVERY_FILE)
    assert not delete_files(lake.table())
    assert lake.pyiceberg_rows() == [(3, "c")]


def test_equality_deletes_are_applied_to_older_rows_only_and_then_dropped(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)")
    table = lake.table()
    commit(table, Operation.APPEND, [data_file(table, [(1, "before"), (2, None), (3, "x")])])
    commit(table, Operation.OVERWRITE, [data_file(table, [(1, "with")]), equality_deletes(table, ["id"], [(1,)])])
    commit(table, Operation.DELETE, [equality_deletes(table, ["v"], [("x",)])])
    lake.sql("INSERT INTO t VALUES (1, 'after'), (4, 'x')")
    changes = lake.rows(feed(1))
    rewritten(lake)
    # PyIceberg refuses a table that still has an equality delete.
    assert lake.pyiceberg_rows() == [(1, "after"), (1, "with"), (2, None), (4, "x")]
    assert lake.rows(feed(1)) == changes
    assert call(lake, "expire_snapshots", ANY_AGE)["deleted_equality_delete_files_count"] == 2


def test_an_equality_delete_keeps_to_its_partition_unless_it_has_none(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING) PARTITIONED BY (v)",
        "INSERT INTO t VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'b'), (3, 'a')",
    )
    table = lake.table()
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)], partition=("a",))])
    lake.sql("ALTER TABLE t DROP PARTITION FIELD v")
    commit(table.refresh(), Operation.DELETE, [equality_deletes(table, ["id"], [(2,)])])
    assert rewritten(lake) == 2
    assert lake.pyiceberg_rows() == [(1, "b"), (3, "a")]


def test_an_equality_delete_on_a_dropped_column_is_applied(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    table = lake.table()
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)])])
    lake.sql("ALTER TABLE t DROP COLUMN id")
    assert rewritten(lake) == 1
    assert lake.pyiceberg_rows() == [("b",)]


def test_an_equality_delete_that_follows_a_rewrite_applies_to_its_files(lake, duckdb_iceberg):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    assert rewritten(lake, EVERY_FILE) == 1
    table = lake.table()
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)])])
    read = duckdb_iceberg.execute(f"FROM iceberg_scan('{table.metadata_location}')").fetchall()
    assert in_order(read) == lake.rows("SELECT * FROM t") == [(2, "b")]
