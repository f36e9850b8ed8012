"""On v3, a row keeps its id for life, and its sequence number moves only when it is updated."""

import pyarrow.parquet as pq
from support.audit import live_entries
from support.handmade import local_path
from support.statements import stored_as, upsert


def lineage(lake) -> dict[int, tuple[int, int]]:
    """Each live row's `_row_id` and `_last_updated_sequence_number`, by key, inherited as the specification says."""
    # PyIceberg does not read `first_row_id` from manifests.
    first_ids = dict(lake.rows("SELECT file_path, first_row_id FROM t.files WHERE content = 0"))
    numbers = {entry.data_file.file_path: entry.sequence_number for entry in live_entries(lake.table())}
    live, found = lake.pyiceberg_rows(), {}
    for path, first_id in first_ids.items():
        for position, row in enumerate(pq.ParquetFile(local_path(path)).read().to_pylist()):
            # The tests never give a key the same value twice, so this tells the live version of a row.
            if (row["id"], row["v"]) in live:
                row_id, number = row.get("_row_id"), row.get("_last_updated_sequence_number")
                found[row["id"]] = (first_id + position if row_id is None else row_id, number or numbers[path])
    assert len(found) == len(live) == len({row_id for row_id, _ in found.values()})
    return found


def create(lake, version, mode, layout=""):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v STRING) {layout} {stored_as(version, mode)}",
        "INSERT INTO t SELECT id, 'old' FROM range(10)",
        "INSERT INTO t SELECT id, 'old' FROM range(10, 20)",
    )


def test_updates_and_rewrites_keep_row_ids_and_inserts_get_new_ones(lake, duckdb_iceberg, mode):
    create(lake, 3, mode)
    first = lineage(lake)
    assert {key: number for key, (_, number) in first.items()} == {key: 1 + key // 10 for key in range(20)}

    lake.sql(
        upsert("(3, 'a'), (13, 'a'), (20, 'a')"),
        "DELETE FROM t WHERE id = 4",
        "UPDATE t SET v = 'b' WHERE id IN (3, 5)",
    )

    last = lineage(lake)
    scan = f"iceberg_scan('{lake.table().metadata_location}')"
    assert dict(duckdb_iceberg.execute(f"SELECT id, _row_id FROM {scan}").fetchall()) == {
        k: v[0] for k, v in last.items()
    }
    new_id, inserted_at = last.pop(20)
    assert inserted_at == 3
    assert max(row_id for row_id, _ in first.values()) < new_id < lake.table().metadata.next_row_id
    updated_at = {3: 5, 5: 5, 13: 3}
    assert last == {key: (row_id, updated_at.get(key, number)) for key, (row_id, number) in first.items() if key != 4}


def test_a_row_keeps_its_id_when_it_moves_to_another_partition_of_a_sorted_table(lake, mode):
    create(lake, 3, mode, "PARTITIONED BY (v) CLUSTER BY (id)")
    first = lineage(lake)
    lake.sql("ALTER TABLE t WRITE ORDERED BY id DESC", "UPDATE t SET v = 'moved' WHERE id % 3 = 0")
    assert lineage(lake) == {key: (row_id, number if key % 3 else 3) for key, (row_id, number) in first.items()}


def test_a_file_rewritten_for_being_mostly_deleted_keeps_its_survivors_lineage(lake):
    create(lake, 3, None)
    first = lineage(lake)
    lake.sql("DELETE FROM t WHERE id < 9")
    assert lake.table().current_snapshot().summary["deleted-data-files"] == "1"
    assert lineage(lake) == {key: value for key, value in first.items() if key >= 9}


def test_rows_from_before_an_upgrade_to_v3_get_ids_and_keep_them(lake, mode):
    create(lake, 2, mode)
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')", "UPDATE t SET v = 'a' WHERE id = 1")
    first = lineage(lake)
    lake.sql(upsert("(1, 'b'), (2, 'b'), (12, 'b')"))
    assert lineage(lake) == first | {key: (first[key][0], 4) for key in (1, 2, 12)}
