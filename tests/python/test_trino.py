"""Java's Iceberg library, in Trino, reads what Serac writes, and Serac what it writes."""

from uuid import uuid4

import pytest
from support import pages
from support import trino as server
from support.lake import in_order
from support.statements import feed, stored_as, upsert
from support.upkeep import (
    ANY_AGE,
    EVERY_FILE,
    age_files,
    delete_files,
    operations,
    procedure,
    remove_orphans,
    set_properties,
    stored_files,
)

pytestmark = pytest.mark.slow

DATABASE = "trino"
LAYOUTS = {"flat": "", "partitioned": "PARTITIONED BY (bucket(3, id), v)"}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
OLD = dict.fromkeys(range(100), "old")
MERGE = """track = { table = "s" }
sql = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
"""


@pytest.fixture(scope="session")
def database(postgres):
    return postgres.create_database(DATABASE)


@pytest.fixture(scope="session")
def trino(postgres, database, tmp_path_factory):
    with server.trino(tmp_path_factory.mktemp("trino"), postgres, DATABASE) as running:
        yield running


@pytest.fixture
def lake(make_lake, postgres, database, tmp_path):
    """Trino is bound to one database, so each test empties it."""
    yield make_lake({"type": "sql", "uri": database, "warehouse": f"file://{tmp_path}/warehouse"})
    postgres.execute("TRUNCATE iceberg_tables, iceberg_namespace_properties", DATABASE)


def create(lake, mode, layout):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v STRING) {layout} {stored_as(2, mode)}",
        "INSERT INTO t SELECT id, 'old' FROM range(100)",
    )


def assert_trino_reads(trino, rows: dict[int, str | None]):
    """The filters make it prune by our bounds and partition values."""
    expected = in_order(rows.items())
    assert trino.sql("SELECT * FROM t") == expected
    assert trino.sql("SELECT * FROM t WHERE id IN (2, 100)") == [row for row in expected if row[0] in (2, 100)]
    assert trino.sql("SELECT * FROM t WHERE v > 'p' OR v IS NULL") == [r for r in expected if (r[1] or "z") > "p"]


@each_layout
def test_trino_reads_a_table_after_merges_and_after_each_procedure(lake, trino, mode, layout):
    create(lake, mode, layout)
    lake.sql(
        upsert("(1, 'once'), (2, 'once'), (100, 'once')"),
        "ALTER TABLE t ADD PARTITION FIELD truncate(50, id)",
        upsert("(2, 'twice'), (3, NULL), (100, 'twice')"),
        "MERGE INTO t USING range(90, 100) s ON t.id = s.id WHEN MATCHED THEN DELETE",
    )
    rows = dict.fromkeys(range(90), "old") | {1: "once", 2: "twice", 3: None, 100: "twice"}
    merged = lake.table().current_snapshot().snapshot_id
    assert_trino_reads(trino, rows)

    for statement in (procedure("rewrite_manifests"), procedure("rewrite_data_files", EVERY_FILE)):
        lake.sql(statement)
        assert_trino_reads(trino, rows)
    assert trino.sql("SELECT count(*) FROM \"t$snapshots\" WHERE operation = 'replace'") == [(2,)]
    assert trino.sql(f"SELECT * FROM t FOR VERSION AS OF {merged}") == in_order(rows.items())

    compacted = lake.table().current_snapshot().snapshot_id
    lake.sql("DELETE FROM t WHERE id < 5", procedure("rollback_to_snapshot", f"snapshot_id => {compacted}"))
    assert_trino_reads(trino, rows)

    lake.sql(procedure("expire_snapshots", ANY_AGE))
    assert trino.sql('SELECT snapshot_id FROM "t$history"') == [(compacted,)]
    assert_trino_reads(trino, rows)

    trino.sql("ANALYZE t")
    orphan = min(stored_files(lake.table())).with_name(f"{uuid4()}.parquet")
    orphan.touch()
    age_files(*stored_files(lake.table()), days=9)
    assert {path for path in remove_orphans(lake) if path.suffix != ".crc"} == {orphan}
    assert_trino_reads(trino, rows)
    assert (None, None, None, None, len(rows), None, None) in trino.sql("SHOW STATS FOR t")


@pytest.mark.parametrize("small_files", [3, 100], ids=["data files", "delete files"])
def test_trino_reads_a_table_that_runs_have_folded(lake, trino, small_files):
    create(lake, "merge-on-read", "")
    thresholds = {
        "serac.maintenance.max-small-files": small_files,
        "serac.maintenance.max-delete-files": 3,
        "commit.manifest.min-count-to-merge": 2,
        "write.metadata.previous-versions-max": 2,
    }
    lake.sql(set_properties(thresholds), "CREATE TABLE s (id BIGINT, v STRING)")
    for key in range(7):
        lake.sql(f"INSERT INTO s VALUES ({key}, 'run')")
        lake.run_task(MERGE)
    assert len(delete_files(lake.table())) < 3
    assert_trino_reads(trino, OLD | dict.fromkeys(range(7), "run"))


@each_layout
def test_serac_merges_on_trinos_merge_and_reads_the_feed_across_it(lake, trino, mode, layout):
    create(lake, mode, layout)
    lake.sql(upsert("(1, 'ours'), (2, 'ours')"))
    trino.sql(
        "MERGE INTO t USING (VALUES (2, 'theirs'), (3, 'theirs'), (4, NULL), (100, 'theirs')) s(id, v) ON t.id = s.id "
        "WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v)"
    )
    assert lake.sql(upsert("(3, 'ours'), (4, 'ours'), (5, 'ours')")).counts == [(1, 2, 0)]

    rows = OLD | dict.fromkeys((1, 3, 4, 5), "ours") | dict.fromkeys((2, 100), "theirs")
    changes = [
        *((3, "delete", *row) for row in [(2, "ours"), (3, "old"), (4, "old")]),
        *((3, "insert", key, "theirs") for key in (2, 3, 100)),
        *((4, "delete", *row) for row in [(3, "theirs"), (5, "old")]),
        *((4, "insert", key, "ours") for key in (3, 4, 5)),
    ]
    assert lake.select("SELECT * FROM t", feed(3)) == [in_order(rows.items()), changes]
    assert_trino_reads(trino, rows)

    lake.sql(procedure("rewrite_data_files"), procedure("expire_snapshots", ANY_AGE))
    assert not delete_files(lake.table())
    assert_trino_reads(trino, rows)


def test_a_workload_goes_on_after_trino_compacts_and_expires_both_its_tables(lake, trino):
    copy = 'track = { table = "s" }\nsql = "INSERT INTO t SELECT * FROM s"'
    lake.sql("CREATE TABLE t (id BIGINT, v STRING)", "CREATE TABLE s (id BIGINT, v STRING)")
    for key in (1, 2):
        trino.sql(f"INSERT INTO s VALUES ({key}, 'v')")
        lake.run_task(copy)
    for name in ("s", "t"):
        trino.sql(f"ALTER TABLE {name} EXECUTE optimize")
        trino.sql(f"ALTER TABLE {name} EXECUTE expire_snapshots(retention_threshold => '0s')")
        assert operations(lake.table(name)) == ["replace"]
    trino.sql("INSERT INTO s VALUES (3, 'v')")
    lake.run_task(copy)
    assert trino.sql("SELECT id FROM t") == [(1,), (2,), (3,)]


def test_trino_finds_the_rows_of_plain_pages(lake, trino):
    lake.sql(pages.CREATE)
    for condition, rows in pages.ROWS_BY_CONDITION.items():
        assert trino.sql(f"SELECT * FROM t WHERE {condition}") == rows
