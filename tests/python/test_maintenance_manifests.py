"""Manifests are merged on request and past a threshold, and their entries keep what they had inherited."""

import pytest
from pyiceberg.manifest import ManifestEntryStatus
from pyiceberg.table.snapshots import Operation
from support.audit import assert_totals_match_manifests, live_entries
from support.handmade import commit, equality_deletes
from support.lake import in_order
from support.statements import feed, stored_as, upsert
from support.upkeep import call, inserts, lineage, operations, set_properties

MERGE_AT_FOUR = {"commit.manifest.min-count-to-merge": 4}


def manifests(table) -> list:
    return table.current_snapshot().manifests(table.io)


def entries(table) -> list[tuple]:
    return sorted(
        (e.data_file.file_path, e.data_file.spec_id, e.snapshot_id, e.sequence_number, e.file_sequence_number)
        for e in live_entries(table)
    )


def test_many_manifests_become_one_and_then_stay(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)")
    assert call(lake, "rewrite_manifests") == {"rewritten_manifests_count": 0, "added_manifests_count": 0}
    lake.sql(*inserts(1, 2, 3))
    assert call(lake, "rewrite_manifests") == {"rewritten_manifests_count": 3, "added_manifests_count": 1}
    assert call(lake, "rewrite_manifests") == {"rewritten_manifests_count": 0, "added_manifests_count": 0}
    table = lake.table()
    assert operations(table) == ["append"] * 3 + ["replace"]
    assert len(manifests(table)) == 1
    assert {entry.status for entry in live_entries(table)} == {ManifestEntryStatus.EXISTING}


def test_entries_rows_feed_and_lineage_are_as_before_in_every_spec(lake, duckdb_iceberg, version, mode):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v STRING) {stored_as(version, mode)}",
        "INSERT INTO t SELECT id, 'a' FROM range(10)",
        "INSERT INTO t SELECT id, 'b' FROM range(10, 20)",
        "ALTER TABLE t ADD PARTITION FIELD v",
        "INSERT INTO t SELECT id, 'c' FROM range(20, 30)",
        upsert("(1, 'c'), (21, 'd'), (30, NULL)"),
        "DELETE FROM t WHERE id IN (12, 22)",
    )
    before, rows, changes = lake.table(), lake.pyiceberg_rows(), lake.rows(feed(1))
    call(lake, "rewrite_manifests")
    after = lake.table()
    kinds = [(manifest.content, manifest.partition_spec_id) for manifest in manifests(after)]
    assert len(kinds) == len(set(kinds)) < len(manifests(before))
    assert entries(after) == entries(before)
    assert lake.pyiceberg_rows() == rows
    assert lake.pyiceberg_rows(row_filter="v = 'c'") == [row for row in rows if row[1] == "c"]
    assert lake.pyiceberg_rows(row_filter="v IS NULL") == [(30, None)]
    assert lake.rows(feed(1)) == changes
    assert_totals_match_manifests(after)
    if version == 3:
        assert lineage(duckdb_iceberg, after) == lineage(duckdb_iceberg, before)


@pytest.mark.parametrize("on_request", [True, False], ids=["on request", "in a commit"])
def test_equality_deletes_still_apply_to_older_rows_only(lake, duckdb_iceberg, on_request):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t VALUES (1, 'before'), (2, 'before')")
    for key in (1, 2):
        commit(lake.table(), Operation.DELETE, [equality_deletes(lake.table(), ["id"], [(key,)])])
        lake.sql(f"INSERT INTO t VALUES ({key}, 'after')")
    if on_request:
        call(lake, "rewrite_manifests")
    else:
        lake.sql(set_properties({"commit.manifest.min-count-to-merge": 2}))
    lake.sql(*inserts(3))
    assert len(manifests(lake.table())) < 5
    read = duckdb_iceberg.execute(f"FROM iceberg_scan('{lake.table().metadata_location}')").fetchall()
    assert in_order(read) == lake.rows("SELECT * FROM t") == [(1, "after"), (2, "after"), (3, "v")]


def test_bounds_written_before_a_column_was_widened_still_find_their_rows(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING) PARTITIONED BY (id)",
        *inserts(-1, 2),
        "ALTER TABLE t ALTER COLUMN id TYPE BIGINT",
        *inserts(5_000_000_000),
    )
    assert call(lake, "rewrite_manifests")["added_manifests_count"] == 1
    for key in (-1, 2, 5_000_000_000):
        assert lake.pyiceberg_rows(row_filter=f"id = {key}") == [(key, "v")]
        assert lake.rows(f"SELECT * FROM t WHERE id = {key}") == [(key, "v")]


def test_commits_keep_the_number_of_manifests_down_and_each_is_still_its_own_change(lake, duckdb_iceberg, version):
    keys = range(1, 14)
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) {stored_as(version, None)}", set_properties(MERGE_AT_FOUR), *inserts(*keys)
    )
    table = lake.table()
    assert max(len(snapshot.manifests(table.io)) for snapshot in table.snapshots()) <= 4
    assert operations(table) == ["append"] * len(keys)
    assert lake.rows(feed(1)) == [(n, "insert", n, "v") for n in keys]
    assert lake.pyiceberg_rows() == [(n, "v") for n in keys]
    assert_totals_match_manifests(table)
    if version == 3:
        assert [number for _, (_, number) in sorted(lineage(duckdb_iceberg, table).items())] == list(keys)


def test_a_commit_that_merges_manifests_shows_its_own_deletes_only(lake, version, mode):
    keys = range(1, 7)
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) {stored_as(version, mode)}",
        set_properties({"commit.manifest.min-count-to-merge": 2}),
        *(f"INSERT INTO t VALUES ({n}, 'goes'), ({n}, 'stays')" for n in keys),
        *(f"DELETE FROM t WHERE id = {n} AND v = 'goes'" for n in keys),
    )
    assert len(manifests(lake.table())) <= 4
    assert lake.rows(feed(7)) == [(6 + n, "delete", n, "goes") for n in keys]
    assert lake.pyiceberg_rows() == [(n, "stays") for n in keys]


def test_merging_in_commits_can_be_turned_off(lake):
    off = set_properties(MERGE_AT_FOUR | {"commit.manifest-merge.enabled": "false"})
    lake.sql("CREATE TABLE t (id INT, v STRING)", off, *inserts(*range(8)))
    assert len(manifests(lake.table())) == 8


def test_by_default_a_commit_merges_at_a_hundred_manifests(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", *inserts(*range(98)))
    assert len(manifests(lake.table())) == 98
    lake.sql(*inserts(98, 99, 100))
    assert len(manifests(lake.table())) <= 3
    assert lake.rows("SELECT count(*), sum(id) FROM t") == [(101, 5050)]
