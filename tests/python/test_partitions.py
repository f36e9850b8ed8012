"""Partition values that libraries get wrong must mean the same to Serac and to other engines."""

from datetime import UTC, datetime
from uuid import UUID

import pyarrow as pa
import pytest
from pyiceberg.expressions import EqualTo
from support.audit import live_entries
from support.statements import stored_as, upsert


def partitions(lake) -> set:
    return {entry.data_file.partition[0] for entry in live_entries(lake.table())}


def test_a_partition_field_whose_name_is_not_valid_avro_keeps_its_values(lake, mode):
    lake.sql(f"CREATE TABLE t (id BIGINT, `my-col` STRING) PARTITIONED BY (`my-col`) {stored_as(2, mode)}")
    lake.table().append(pa.table({"id": [1, 2, 3], "my-col": ["a", "a", "b"]}))
    assert lake.rows("SELECT id FROM t WHERE `my-col` = 'a'") == [(1,), (2,)]

    lake.sql(upsert("(1, 'c'), (4, 'a')", "id, `my-col`"))

    assert partitions(lake) == {"a", "b", "c"}
    assert lake.pyiceberg_rows(row_filter=EqualTo("my-col", "a")) == [(2, "a"), (4, "a")]
    assert lake.rows("SELECT id FROM t WHERE `my-col` = 'c'") == [(1,)]


def test_an_identity_partition_on_a_uuid_can_be_merged_into_and_filtered(lake, version, mode):
    low, high = UUID(int=0x1234), UUID(int=2**128 - 2)
    lake.sql(
        f"CREATE TABLE t (id INT, u UUID) PARTITIONED BY (u) {stored_as(version, mode)}",
        f"INSERT INTO t VALUES (1, '{low}'), (2, '{low}'), (3, NULL)",
        upsert(f"(1, CAST('{high}' AS UUID))", "id, u"),
    )
    assert lake.select(*(f"SELECT id FROM t WHERE u = '{u}'" for u in (low, high))) == [[(2,)], [(1,)]]
    assert lake.pyiceberg_rows() == [(1, high), (2, low), (3, None)]
    assert partitions(lake) == {low, high, None}


@pytest.mark.parametrize(("kind", "zone"), [("TIMESTAMP_NTZ", None), ("TIMESTAMP", UTC)])
def test_an_identity_partition_on_a_fraction_of_a_second_before_1970_keeps_its_value(lake, mode, kind, zone):
    theirs, ours = (datetime(1969, 12, 31, 23, 59, 59, micros, tzinfo=zone) for micros in (500000, 999999))
    lake.sql(f"CREATE TABLE t (id BIGINT, at {kind}) PARTITIONED BY (at) {stored_as(2, mode)}")
    lake.table().append(pa.table({"id": [1, 2], "at": [theirs, theirs]}))

    lake.sql(f"UPDATE t SET at = {kind} '{ours}' WHERE id = 1 AND at = {kind} '{theirs}'")

    assert partitions(lake) == {-500000, -1}
    assert lake.pyiceberg_rows(row_filter=EqualTo("at", ours)) == [(1, ours)]
    assert lake.pyiceberg_rows(row_filter=EqualTo("at", theirs)) == [(2, theirs)]


def test_a_row_updated_after_its_partitioning_changed_is_there_once_for_every_reader(
    lake, duckdb_iceberg, version, mode
):
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING, at TIMESTAMP) PARTITIONED BY (day(at)) {stored_as(version, mode)}",
        "INSERT INTO t VALUES (1, 'old', '2025-05-06 07:08:09'), (2, 'old', '2025-05-06 20:00:00')",
        "ALTER TABLE t REPLACE PARTITION FIELD day(at) WITH hour(at)",
        "UPDATE t SET v = 'new' WHERE id = 1",
    )
    expected = [(1, "new"), (2, "old")]
    assert lake.rows("SELECT id, v FROM t") == expected
    assert lake.pyiceberg_rows(selected_fields=("id", "v")) == expected
    query = f"SELECT id, v FROM iceberg_scan('{lake.table().metadata_location}') ORDER BY id"
    assert duckdb_iceberg.execute(query).fetchall() == expected


def test_a_row_deleted_from_a_nan_partition_is_gone_for_pyiceberg(lake, version):
    # PyIceberg finds a delete's data file by its bounds on the path, or else by a partition value, which NaN defeats.
    lake.sql(
        f"CREATE TABLE t (id INT, d DOUBLE) PARTITIONED BY (d) {stored_as(version, 'merge-on-read')}",
        "INSERT INTO t VALUES (1, double('NaN')), (2, double('NaN'))",
        "DELETE FROM t WHERE id = 1",
    )
    assert lake.pyiceberg_rows(selected_fields=("id",)) == [(2,)]
