"""Glue and S3 Tables: neither stages a table, and each drops in one way only."""

import threading

import pyarrow as pa
import pytest
from playing import CREATE, EXPIRE, REMOVE_ORPHANS, drops, glue, refuse, s3_tables
from support.cluster import cluster
from support.memory_s3 import is_deletion
from support.proxy import Reply
from support.servers import PATIENCE_SECONDS

FAILING = "CREATE TABLE t AS SELECT 1 / id AS n FROM range(3)"
only_glue = pytest.mark.parametrize("service", ["glue"], indirect=True)
only_s3_tables = pytest.mark.parametrize("service", ["s3-tables"], indirect=True)


@pytest.fixture(params=["glue", "s3-tables"], autouse=True)
def service(request, rest, catalog):
    if request.param == "glue":
        catalog.namespaces["default"] = {"location": "s3://lake/shop.db/"}
        refuse(rest, glue)
    else:
        catalog.warehouse = "s3://4f1c--table-s3"
        refuse(rest, s3_tables)


def before_first_file(s3, act):
    """Runs `act` when the table is there and its rows are not."""
    waiting = [act]

    def handle(request):
        if request.method == "PUT" and waiting:
            return waiting.pop()() or s3.forward(request)
        return s3.forward(request)

    s3.handle = handle


@pytest.mark.parametrize("count", [0, 2])
def test_a_table_is_created_with_its_rows(lake, count):
    lake.sql(f"CREATE TABLE t TBLPROPERTIES ('team' = 'data') AS SELECT id, array(id) AS ids FROM range({count})")
    assert lake.pyiceberg_rows() == [(n, [n]) for n in range(count)]
    assert lake.table().properties == {"team": "data"}
    assert lake.rows("SELECT count(*) FROM t") == [(count,)]


def test_a_load_creates_its_table(lake):
    (lake.folder / "rows.csv").write_text("id\n1\n")
    lake.call("load", "t", "rows.csv")
    assert lake.pyiceberg_rows() == [(1,)]


def test_a_task_creates_its_table(lake):
    assert lake.run_task(f'sql = "{CREATE}"')["notices"] == []
    assert lake.pyiceberg_rows() == [(1,)]


@pytest.mark.slow
def test_a_cluster_creates_a_table(lake, binary, compiled, tmp_path):
    with cluster(binary, tmp_path / "cluster", compiled) as started:
        executor = started.add_executor({key: value for key, value in lake.keys.items() if key.startswith("s3.")})
        lake.environment["SERAC_CLUSTER"] = started.url
        lake.sql(CREATE)
        assert executor.pieces() > 0
    assert lake.pyiceberg_rows() == [(1,)]


def test_planning_creates_nothing(lake, catalog):
    lake.sql(f"EXPLAIN {CREATE}")
    lake.call("run", lake.write_workload(f'sql = "{CREATE}"'), "--dry-run")
    assert catalog.tables == {}


def test_a_failed_query_leaves_no_table(lake, catalog):
    assert "zero" in lake.error_of(FAILING)
    assert catalog.tables == {}


def test_a_table_that_cannot_be_taken_back_is_named(lake, rest):
    refuse(rest, lambda request: Reply.error(403) if request.method == "DELETE" else None)
    message = lake.error_of(FAILING)
    assert "zero" in message and "the empty table is left" in message


def test_a_killed_creation_does_not_pass_for_done(lake, s3):
    arrived, killed = threading.Event(), threading.Event()

    def hold():
        arrived.set()
        killed.wait(PATIENCE_SECONDS)

    before_first_file(s3, hold)
    with lake.started("sql", CREATE):
        assert arrived.wait(PATIENCE_SECONDS)
    killed.set()
    for statement in [
        "SELECT * FROM t",
        "INSERT INTO t VALUES (1)",
        "CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS id",
        "CREATE TABLE IF NOT EXISTS t (id INT)",
    ]:
        assert "its creation was cut short" in lake.error_of(statement), statement
    lake.sql("DROP TABLE t PURGE", CREATE)
    assert lake.pyiceberg_rows() == [(1,)]


@pytest.mark.parametrize("other", ["replaces", "alters"])
def test_a_failure_drops_no_table_that_another_has_touched(lake, s3, rest, other):
    def interfere():
        if other == "replaces":
            lake.catalog.drop_table("default.t")
            lake.catalog.create_table("default.t", pa.schema({"id": pa.int32()}))
        else:
            lake.table().transaction().set_properties(owner="sales").commit_transaction()
        return Reply(403)

    before_first_file(s3, interfere)
    assert "403" in lake.error_of(CREATE)
    assert (drops(rest), lake.catalog.list_tables("default")) == ([], [("default", "t")])


def test_a_table_whose_rows_may_yet_land_is_kept(lake, rest):
    refuse(rest, lambda request: Reply.error(504) if request.is_commit() else None)
    assert "may yet land" in lake.error_of(CREATE)
    assert rest.forward(next(request for request in rest.requests if request.is_commit())).status == 200
    assert lake.rows("SELECT * FROM t") == [(1,)]


@only_glue
def test_tables_and_rejects_go_to_the_namespaces_location(lake):
    lake.sql("CREATE TABLE s AS SELECT 1 AS id", "CREATE TABLE t (id INT)")
    lake.run_task('track.table = "s"\ncomponent = "builtin:upsert"\ntarget = "t"\non = "id"\nrejects = "bad"')
    for name in ("s", "t", "bad"):
        assert lake.table(name).location().startswith(f"s3://lake/shop.db/{name}-")


@only_glue
@pytest.mark.parametrize("rest_of_statement", ["(id INT)", "AS SELECT 1 AS id"])
def test_a_namespace_without_a_location_is_named(lake, catalog, rest_of_statement):
    catalog.namespaces["default"] = {}
    assert "its namespace has none" in lake.error_of(f"CREATE TABLE t {rest_of_statement}")
    lake.sql("CREATE TABLE t LOCATION 's3://lake/own' AS SELECT 1 AS id")
    assert lake.table().location() == "s3://lake/own"


@only_glue
def test_serac_purges_where_the_catalog_cannot(lake, catalog, store):
    lake.sql(CREATE, "DROP TABLE t PURGE")
    assert (catalog.tables, store.objects) == ({}, {})


@only_s3_tables
def test_a_plain_drop_never_purges(lake, rest, s3):
    lake.sql(CREATE)
    for statement in ("DROP TABLE t", "DROP NAMESPACE default CASCADE"):
        assert "add PURGE" in lake.error_of(statement)
    assert (drops(rest), lake.pyiceberg_rows()) == (["false", "false"], [(1,)])
    assert "could not be deleted" not in lake.call("sql", "DROP TABLE t PURGE").stderr
    assert lake.catalog.list_tables("default") == []
    assert not any(map(is_deletion, s3.requests))


@only_s3_tables
def test_a_table_bucket_is_neither_listed_nor_deleted_from(lake, s3):
    lake.sql(CREATE, "INSERT OVERWRITE t VALUES (2)")
    assert "no file was deleted: S3 Tables" in lake.call("sql", EXPIRE).stderr
    for statement in (REMOVE_ORPHANS, REMOVE_ORPHANS.replace(")", ", dry_run => true)")):
        assert "S3 Tables lets no client list or delete" in lake.error_of(statement)
    assert len(lake.table().snapshots()) == 1
    assert not [request for request in s3.requests if is_deletion(request) or "list-type" in request.query]


@only_s3_tables
def test_a_draft_with_no_location_writes_no_file(lake, catalog):
    assert "no place for files" in lake.error_of(f"EXPLAIN ANALYZE {CREATE}")
    assert catalog.tables == {}
