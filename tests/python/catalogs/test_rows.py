"""Rows written to each back end, by Serac and by PyIceberg."""

import hashlib

import pyarrow as pa
from support.audit import assert_totals_match_manifests, live_entries
from support.marks import on
from support.statements import feed, properties_clause, stored_as, upsert, write_properties

VALUES = "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e')"


def test_merge_update_and_delete(lake, backend, version, mode, request):
    properties = write_properties(version, mode)
    if (backend, version, mode) == ("rest", 3, "merge-on-read"):
        # SeaweedFS keeps Puffin files out of its table buckets.
        properties["write.data.path"] = f"s3://{request.getfixturevalue('seaweed').bucket}/vectors"
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING) PARTITIONED BY (bucket(2, id)) {properties_clause(properties)}",
        VALUES,
        upsert("(1, 'merged'), (6, 'new')"),
        "UPDATE t SET v = 'updated' WHERE id = 2",
        "DELETE FROM t WHERE id = 3",
    )
    expected = [(1, "merged"), (2, "updated"), (4, "d"), (5, "e"), (6, "new")]
    assert lake.pyiceberg_rows() == lake.rows("SELECT * FROM t") == expected
    assert lake.table().format_version == version
    assert_totals_match_manifests(lake.table())


@on("rest")
def test_seaweedfs_refuses_deletion_vectors_in_a_table_bucket(lake):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(3, 'merge-on-read')}", VALUES)
    message = lake.error_of("DELETE FROM t WHERE id = 1")
    assert ".puffin" in message and "403" in message
    assert len(lake.pyiceberg_rows()) == 5


def test_odd_partition_values_in_paths_that_pyiceberg_wrote(lake):
    rows = list(enumerate(["a b", "50%", "a/b", "x+y=z", "é?#"]))
    lake.sql("CREATE TABLE t (id BIGINT, v STRING) PARTITIONED BY (v)")
    lake.table().append(pa.Table.from_pylist([{"id": n, "v": v} for n, v in rows]))
    lake.sql("UPDATE t SET id = id + 10")
    assert lake.pyiceberg_rows() == [(n + 10, v) for n, v in rows]


def test_the_change_feed_pairs_updates(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING) TBLPROPERTIES (delta.enableChangeDataFeed = true)",
        VALUES,
        upsert("(1, 'merged'), (6, 'new')"),
        "DELETE FROM t WHERE id = 3",
    )
    assert lake.rows(feed(2)) == [
        (2, "insert", 6, "new"),
        (2, "update_postimage", 1, "merged"),
        (2, "update_preimage", 1, "a"),
        (3, "delete", 3, "c"),
    ]


@on("postgres", "rest")
def test_a_large_file_is_written_in_parts_and_read_in_ranges(lake, s3):
    count = 300_000
    lake.sql(
        "CREATE TABLE t TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed') "
        f"AS SELECT id, repeat(md5(CAST(id AS STRING)), 4) AS v FROM range({count})"
    )
    size = max(entry.data_file.file_size_in_bytes for entry in live_entries(lake.table()))
    assert size > 10 * 2**20
    assert len([request for request in s3.requests if "partNumber" in request.query]) > 1
    found = lake.table().scan().to_arrow().sort_by("id")["v"].to_pylist()
    assert found == [hashlib.md5(str(n).encode()).hexdigest() * 4 for n in range(count)]

    fetched = []

    def measure(request):
        reply = s3.forward(request)
        fetched.append(len(reply.body))
        return reply

    s3.handle = measure
    assert lake.rows("SELECT v FROM t WHERE id = 123456") == [(found[123456],)]
    assert 0 < sum(fetched) < size / 2
