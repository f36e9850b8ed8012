"""DuckDB's Iceberg reader shares no code with Serac or PyIceberg."""

from random import Random

import pytest
from support.bags import assert_same, bag
from support.kinds import PRIMITIVES, Dialect
from support.random_sql import RandomSql
from support.random_table import RandomTable
from support.statements import stored_as, upsert, write_properties


def test_duckdb_reads_a_table_after_several_merges_into_one_file(lake, duckdb_iceberg, version, mode):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v STRING) PARTITIONED BY (bucket(2, id)) {stored_as(version, mode)}",
        "INSERT INTO t SELECT id, 'old' FROM range(100)",
        upsert("(1, 'once'), (2, 'once'), (100, 'once')"),
        upsert("(2, 'twice'), (3, 'twice'), (100, 'twice')"),
        "MERGE INTO t USING range(90, 100) s ON t.id = s.id WHEN MATCHED THEN DELETE",
    )
    expected = dict.fromkeys(range(90), "old") | {1: "once", 2: "twice", 3: "twice", 100: "twice"}
    scan = f"FROM iceberg_scan('{lake.table().metadata_location}')"
    assert duckdb_iceberg.execute(f"{scan} ORDER BY id").fetchall() == list(expected.items())
    assert duckdb_iceberg.execute(f"{scan} WHERE id = 2").fetchall() == [(2, "twice")]


@pytest.mark.parametrize("version", [2, 3], ids=["v2", "v3"])
def test_duckdb_reads_every_type_as_pyiceberg_does(lake, duckdb_iceberg, version):
    table = RandomTable(Random(version), list(PRIMITIVES), write_properties(version, "merge-on-read"))
    rows = RandomSql(table, Dialect.SPARK, version).insert(20)
    output = lake.sql(*table.create(Dialect.SPARK), rows.text, "UPDATE t SET id = id + 1 WHERE id % 2 = 0")
    assert output.counts[-1].updated > 0

    written = lake.table()
    read = duckdb_iceberg.execute(f"FROM iceberg_scan('{written.metadata_location}')").to_arrow_table()
    assert len(read) == 20
    assert_same(bag(read, written.schema()), bag(written.scan().to_arrow(), written.schema()), "DuckDB's reading")
