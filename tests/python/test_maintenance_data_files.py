"""`rewrite_data_files` changes how rows are stored, and nothing else."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.audit import assert_totals_match_manifests
from support.handmade import local_path
from support.statements import feed, stored_as, upsert
from support.upkeep import EVERY_FILE, call, data_files, delete_files, inserts, lineage, operations, procedure

NOTHING = {"rewritten_data_files_count": 0, "added_data_files_count": 0, "rewritten_bytes_count": 0}


def rewrite(lake, *arguments) -> tuple[int, int]:
    """How many files went, and how many came."""
    result = call(lake, "rewrite_data_files", *arguments)
    return result["rewritten_data_files_count"], result["added_data_files_count"]


def paths(table) -> set[str]:
    return {file.file_path for file in data_files(table)}


def test_the_fifth_small_file_makes_a_group_and_the_result_counts_it(lake, version):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(version, None)}", *inserts(1, 2, 3, 4))
    assert call(lake, "rewrite_data_files") == NOTHING
    lake.sql(*inserts(5))
    size = sum(file.file_size_in_bytes for file in data_files(lake.table()))
    assert list(call(lake, "rewrite_data_files").items()) == list(zip(NOTHING, (5, 1, size), strict=True))
    assert call(lake, "rewrite_data_files") == NOTHING
    assert operations(lake.table()) == ["append"] * 5 + ["replace"]
    assert lake.pyiceberg_rows() == [(n, "v") for n in range(1, 6)]
    assert_totals_match_manifests(lake.table())


def test_a_table_that_was_never_written_stays_so(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)")
    assert call(lake, "rewrite_data_files", EVERY_FILE) == NOTHING
    assert lake.table().snapshots() == []


def test_small_files_are_counted_by_partition(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING) PARTITIONED BY (v)",
        "INSERT INTO t VALUES (1, 'three'), (1, NULL), (1, 'two')",
        "INSERT INTO t VALUES (2, 'three'), (2, NULL), (2, 'two')",
        "INSERT INTO t VALUES (3, 'three'), (3, NULL), (3, 'one')",
    )
    rows = lake.pyiceberg_rows()
    assert rewrite(lake, "options => map('min-input-files', '3')") == (6, 2)
    assert Counter(file.partition[0] for file in data_files(lake.table())) == {"three": 1, None: 1, "two": 2, "one": 1}
    assert lake.pyiceberg_rows() == rows
    assert lake.pyiceberg_rows(row_filter="v IS NULL") == [(1, None), (2, None), (3, None)]


@pytest.mark.parametrize(("share", "rewritten"), [(0.8, 5), (0.7, 6)])
def test_a_file_is_small_under_three_quarters_of_the_target_size(lake, share, rewritten):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t SELECT id, md5(CAST(id AS STRING)) FROM range(2000)")
    [large] = data_files(lake.table())
    lake.sql(*inserts(1, 2, 3, 4, 5))
    options = f"options => map('target-file-size-bytes', '{int(large.file_size_in_bytes / share)}')"
    assert rewrite(lake, options)[0] == rewritten
    assert (large.file_path in paths(lake.table())) == (rewritten == 5)


def test_a_smaller_target_size_splits_a_file(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t SELECT id, md5(CAST(id AS STRING)) FROM range(60000)")
    rows, files = lake.pyiceberg_rows(), data_files(lake.table())
    target = sum(file.file_size_in_bytes for file in files) // 5
    rewrite(lake, f"options => map('rewrite-all', 'true', 'target-file-size-bytes', '{target}')")
    assert max(file.file_size_in_bytes for file in data_files(lake.table())) < 2 * target
    assert lake.pyiceberg_rows() == rows


@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (bucket(2, id))"], ids=["flat", "partitioned"])
def test_rows_history_feed_and_lineage_are_as_before(lake, duckdb_iceberg, version, mode, layout):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v STRING) {layout} {stored_as(version, mode)}",
        "INSERT INTO t SELECT id, 'old' FROM range(20)",
        "INSERT INTO t SELECT id, 'old' FROM range(20, 40)",
        upsert("(1, 'a'), (22, 'a'), (40, 'a')"),
        "DELETE FROM t WHERE id IN (2, 23)",
    )
    before, rows, changes = lake.table(), lake.pyiceberg_rows(), lake.rows(feed(1))

    assert rewrite(lake, EVERY_FILE) == (len(paths(before)), 2 if layout else 1)

    after = lake.table()
    assert not delete_files(after) and not paths(after) & paths(before)
    assert lake.pyiceberg_rows() == lake.pyiceberg_rows(snapshot_id=before.current_snapshot().snapshot_id) == rows
    assert lake.select("SELECT * FROM t", feed(1), feed(5)) == [rows, changes, []]
    assert_totals_match_manifests(after)
    if version == 3:
        assert lineage(duckdb_iceberg, after) == lineage(duckdb_iceberg, before)

    lake.sql("DELETE FROM t WHERE id = 22")
    assert lake.rows(feed(5)) == [(6, "delete", 22, "a")]
    assert lake.pyiceberg_rows() == [row for row in rows if row[0] != 22]


def test_equal_rows_all_stay(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", *inserts(7, 7, 7, 7, 7))
    assert rewrite(lake) == (5, 1)
    assert lake.pyiceberg_rows() == [(7, "v")] * 5


def test_files_come_out_in_the_present_sort_order(lake, duckdb_iceberg, version):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(version, None)}", *inserts(3, 9, 1, "NULL", 5))
    lake.sql("ALTER TABLE t WRITE ORDERED BY id DESC NULLS FIRST")
    before = lake.table()
    rewrite(lake)
    [file] = data_files(lake.table())
    assert pq.read_table(local_path(file.file_path))["id"].to_pylist() == [None, 9, 5, 3, 1]
    assert file.sort_order_id == before.sort_order().order_id
    if version == 3:
        assert lineage(duckdb_iceberg, lake.table()) == lineage(duckdb_iceberg, before)


def test_files_of_older_specs_move_to_the_present_one(lake, version):
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) {stored_as(version, 'merge-on-read')}",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'b')",
        "ALTER TABLE t ADD PARTITION FIELD truncate(10, id)",
        "INSERT INTO t VALUES (4, 'a'), (5, 'b'), (14, 'c')",
        "DELETE FROM t WHERE id IN (3, 4)",
        "ALTER TABLE t REPLACE PARTITION FIELD truncate(10, id) WITH v",
    )
    rewrite(lake, EVERY_FILE)
    table = lake.table()
    assert {(f.spec_id, f.partition[0]) for f in data_files(table)} == {(table.spec().spec_id, v) for v in "abc"}
    assert not delete_files(table)
    assert lake.pyiceberg_rows() == [(1, "a"), (2, "b"), (5, "b"), (14, "c")]
    assert lake.pyiceberg_rows(row_filter="v = 'b'") == [(2, "b"), (5, "b")]


def test_files_of_older_schemas_keep_each_value_in_its_column(lake, version):
    lake.sql(
        f"CREATE TABLE t (id INT, a STRING, b STRING, s STRUCT<x: INT>) {stored_as(version, None)}",
        "INSERT INTO t VALUES (1, 'a1', 'b1', named_struct('x', 1))",
        "ALTER TABLE t DROP COLUMN a",
        "ALTER TABLE t RENAME COLUMN b TO a",
        "ALTER TABLE t ADD COLUMN b STRING",
        "ALTER TABLE t ADD COLUMN s.y INT",
        "ALTER TABLE t ALTER COLUMN id TYPE BIGINT",
        "INSERT INTO t VALUES (5000000000, 'a2', named_struct('x', 2, 'y', 2), 'b2')",
    )
    assert rewrite(lake, EVERY_FILE) == (2, 1)
    assert lake.pyiceberg_rows() == [(1, "b1", {"x": 1, "y": None}, None), (5000000000, "a2", {"x": 2, "y": 2}, "b2")]


def test_files_that_pyiceberg_wrote_or_imported_are_rewritten(lake, tmp_path):
    lake.sql("CREATE TABLE t (id BIGINT, v STRING)")
    lake.table().append(pa.table({"id": [1], "v": ["written"]}))
    pq.write_table(pa.table({"v": ["imported"], "id": [2]}), tmp_path / "imported.parquet")
    lake.table().add_files([str(tmp_path / "imported.parquet")])
    assert rewrite(lake, EVERY_FILE) == (2, 1)
    assert lake.pyiceberg_rows() == [(1, "written"), (2, "imported")]


def test_rows_from_before_an_upgrade_to_v3_get_ids_that_last(lake, duckdb_iceberg):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING)",
        *inserts(1, 2, 3),
        "ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')",
    )
    rewrite(lake, EVERY_FILE)
    first = lineage(duckdb_iceberg, lake.table())
    lake.sql(*inserts(4))
    rewrite(lake, EVERY_FILE)
    last = lineage(duckdb_iceberg, lake.table())
    assert last == first | {4: (last[4][0], 5)}


def test_branches_and_tags_stay_where_they_were(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING)",
        *inserts(1, 2),
        "ALTER TABLE t CREATE TAG two",
        "ALTER TABLE t CREATE BRANCH side",
        *inserts(3, table="t.branch_side"),
    )
    before = lake.table().refs()
    assert rewrite(lake, EVERY_FILE) == (2, 1)
    after = lake.table().refs()
    assert [name for name in before if before[name] != after[name]] == ["main"]
    assert lake.pyiceberg_rows() == [(1, "v"), (2, "v")]


@pytest.mark.parametrize("reads", ["appends", "changes"])
def test_a_workload_passes_over_a_rewrite_of_its_source(lake, reads):
    task = f'track = {{ table = "t", reads = "{reads}" }}\nsql = "INSERT INTO copy SELECT id, v FROM t"'
    lake.sql("CREATE TABLE t (id INT, v STRING)", "CREATE TABLE copy (id INT, v STRING)", *inserts(1))
    lake.run_task(task)
    lake.sql(*inserts(2), procedure("rewrite_data_files", EVERY_FILE), *inserts(3))
    assert operations(lake.table())[2] == "replace"
    lake.run_task(task)
    assert lake.pyiceberg_rows("copy") == [(1, "v"), (2, "v"), (3, "v")]
