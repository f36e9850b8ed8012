"""Spark reads Serac's views, and Serac reads Spark's."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import requests
from support.lake import sqlite_keys
from support.proxy import Reply, proxy

from .steps import assert_both_read, path_of, remove_orphans

VIEWS = "/v1/{prefix}/namespaces/{namespace}/views"
ENDPOINTS = [f"GET {VIEWS}", f"POST {VIEWS}", *(f"{method} {VIEWS}/{{view}}" for method in ("GET", "POST", "DELETE"))]


@pytest.fixture
def lake(make_lake, java_keys):
    lake = make_lake(java_keys | {"view-endpoints-supported": "true"})
    lake.sql("CREATE TABLE t (id INT, v STRING)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    return lake


@pytest.fixture
def front(lake, java_keys):
    """From now on Serac goes through this proxy, whose configuration lists the endpoints of views."""
    with proxy(java_keys["uri"]) as front:

        def serve(request):
            reply = front.forward(request)
            return reply.with_fields({"endpoints": ENDPOINTS}) if request.path.endswith("/config") else reply

        front.handle = serve
        lake.configure(local=java_keys | {"uri": front.uri})
        yield front


@pytest.fixture
def database(lake):
    """From now on Serac uses a SQL catalog, whose database this is."""
    lake.configure(local=sqlite_keys(lake.home))
    lake.sql("CREATE TABLE t AS SELECT 7 AS id")
    with closing(sqlite3.connect(lake.home / "catalog.db", isolation_level=None)) as connection:
        yield connection


def route_of(lake, view: str) -> str:
    uri = lake.keys["uri"]
    config = requests.get(f"{uri}/v1/config", {"warehouse": lake.keys["warehouse"]}, timeout=30).json()
    return f"{uri}/v1/{config['overrides']['prefix']}/namespaces/default/views/{view}"


def served(lake, view: str) -> dict:
    return requests.get(route_of(lake, view), timeout=30).json()


def file_of(database, view: str) -> Path:
    query = "SELECT metadata_location FROM iceberg_tables WHERE table_name = ? AND iceberg_type = 'VIEW'"
    [(location,)] = database.execute(query, [view])
    return path_of(location)


def add_row(database, view: str, location: str) -> None:
    """As Java's JDBC catalog does."""
    database.execute("INSERT INTO iceberg_tables VALUES ('local', 'default', ?, ?, NULL, 'VIEW')", [view, location])


def test_spark_reads_seracs_view(lake, spark):
    lake.sql(
        "CREATE VIEW w (n COMMENT 'the key', parts, s) AS "
        "SELECT id + 1, array(v, 'x'), named_struct('m', CAST(id AS BIGINT)) FROM t WHERE id > 1"
    )
    assert_both_read(lake, spark, "SELECT n, parts, s FROM w", [(3, ["b", "x"], {"m": 2})])
    assert ("n", "int", "the key") in spark.rows("DESCRIBE w")


def test_serac_reads_sparks_view(lake, spark):
    spark.sql("CREATE VIEW w (n, shout) AS SELECT id, upper(v) FROM t", "CREATE VIEW over_w AS SELECT max(n) m FROM w")
    assert_both_read(lake, spark, "SELECT n, shout FROM w", [(1, "A"), (2, "B")])
    assert_both_read(lake, spark, "SELECT * FROM over_w", [(2,)])


def test_each_replaces_and_drops_the_others_view(lake, spark):
    spark.sql("CREATE VIEW w TBLPROPERTIES ('team' = 'sales') AS SELECT id FROM t")
    identity = served(lake, "w")["metadata"]["view-uuid"]
    least = ("min(id) AS id", 1)
    for column, value in [least, ("max(v) AS v", "b"), least, least]:
        lake.sql(f"CREATE OR REPLACE VIEW w AS SELECT {column} FROM t")
        assert_both_read(lake, spark, "SELECT * FROM w", [(value,)])
    metadata = served(lake, "w")["metadata"]
    assert metadata["view-uuid"] == identity
    assert metadata["properties"]["team"] == "sales"
    assert [entry["version-id"] for entry in metadata["version-log"]] == [1, 2, 3, 2]

    spark.sql("CREATE OR REPLACE VIEW w AS SELECT count(*) AS n FROM t")
    assert lake.rows("SELECT n FROM w") == [(2,)]
    lake.sql("DROP VIEW w")
    assert spark.rows("SHOW VIEWS") == []


def test_a_table_cannot_take_a_views_name(lake, spark):
    spark.sql("CREATE VIEW w AS SELECT 1 AS id")
    for statement in ("CREATE TABLE w (id INT)", "CREATE TABLE W AS SELECT 1 AS id", "ALTER TABLE t RENAME TO w"):
        assert "already exists as a view" in lake.error_of(statement)


def test_a_view_in_another_dialect_is_refused_and_not_lost_unasked(lake):
    lake.sql("CREATE VIEW w AS SELECT 1 AS id")
    [version] = served(lake, "w")["metadata"]["versions"]
    version["representations"][0]["dialect"] = "trino"
    updates = [
        {"action": "set-properties", "updates": {"replace.drop-dialect.allowed": "true"}},
        {"action": "add-view-version", "view-version": version},
        {"action": "set-current-view-version", "view-version-id": -1},
    ]
    forbid = [{"action": "remove-properties", "removals": ["replace.drop-dialect.allowed"]}]
    for steps in (updates, forbid):
        requests.post(route_of(lake, "w"), json={"requirements": [], "updates": steps}, timeout=30).raise_for_status()
    assert "other dialects (trino) are not supported" in lake.error_of("SELECT * FROM w")
    assert "would lose its query for trino" in lake.error_of("CREATE OR REPLACE VIEW w AS SELECT 2 AS id")
    lake.sql("DROP VIEW w")
    assert served(lake, "w")["error"]["code"] == 404


def test_a_server_without_views_has_none(lake, java_keys):
    lake.sql("CREATE VIEW w AS SELECT 1 AS id")
    lake.configure(local=java_keys)
    assert lake.rows("SHOW VIEWS") == []
    assert "table `default.w` does not exist" in lake.error_of("SELECT * FROM w")
    assert "view-endpoints-supported" in lake.error_of("CREATE VIEW other AS SELECT 1 AS id")


@pytest.mark.parametrize("status", [403, 405, 501])
def test_a_missing_table_stays_missing_where_views_are_turned_away(lake, front, status):
    serve = front.handle
    front.handle = lambda request: Reply.error(status) if "/views" in request.path else serve(request)
    assert "table `default.nowhere` does not exist" in lake.error_of("SELECT * FROM nowhere")


def test_a_creation_that_loses_a_race_replaces_only_if_it_may(lake, spark, front):
    serve = front.handle
    rivals = []

    def after_a_rival(request):
        if request.method == "POST" and rivals:
            spark.sql(rivals.pop())
        return serve(request)

    front.handle = after_a_rival
    rivals.append("CREATE VIEW w AS SELECT 'spark' AS who")
    assert "already exists" in lake.error_of("CREATE VIEW w AS SELECT 'serac' AS who")
    rivals.append("CREATE VIEW x AS SELECT 'spark' AS who")
    lake.sql("CREATE OR REPLACE VIEW x AS SELECT 'serac' AS who")
    assert lake.rows("SELECT w.who AS w, x.who AS x FROM w, x") == [("spark", "serac")]


def test_a_root_keeps_views_inside(lake, tmp_path):
    lake.sql("CREATE VIEW theirs AS SELECT 1 AS id")
    root = f"file://{tmp_path}/own"
    lake.catalog.create_namespace("own", {"location": f"{root}/own"})
    lake.configure(local=lake.keys | {"root": root})
    lake.sql("CREATE VIEW own.w AS SELECT 2 AS id")
    assert lake.rows("SELECT * FROM own.w") == [(2,)]
    assert "does not exist" in lake.error_of("SELECT * FROM theirs")
    assert list((tmp_path / "own").rglob("*.metadata.json"))
    for statement in (
        "DROP VIEW theirs",
        "CREATE OR REPLACE VIEW theirs AS SELECT 3 AS id",
        f"CREATE OR REPLACE VIEW own.w TBLPROPERTIES ('write.metadata.path' = '{tmp_path}/out') AS SELECT 3 AS id",
    ):
        assert "outside the catalog's root" in lake.error_of(statement)


def test_a_sql_catalog_serves_and_replaces_the_file_that_java_wrote(lake, spark, request):
    spark.sql("CREATE VIEW w AS SELECT id + 1 AS n FROM t")
    location = served(lake, "w")["metadata-location"]
    database = request.getfixturevalue("database")
    add_row(database, "w", location)
    assert lake.rows("SELECT n FROM w") == [(8,)]

    lake.sql(*(f"CREATE OR REPLACE VIEW w AS SELECT id + {n} AS n, 'x' AS x FROM t" for n in range(12)))
    parser = spark.session._jvm.org.apache.iceberg.view.ViewMetadataParser
    metadata = parser.fromJson(file_of(database, "w").read_text())
    assert metadata.currentVersion().representations()[0].sql() == "SELECT id + 11 AS n, 'x' AS x FROM t"
    assert [column.name() for column in metadata.schema().columns()] == ["n", "x"]
    assert [entry.versionId() for entry in metadata.history()] == list(range(4, 14))


def test_replacements_in_a_sql_catalog_lose_no_version(lake, database):
    statements = [f"CREATE OR REPLACE VIEW w AS SELECT {n} AS n" for n in range(4)]
    with lake.started("sql", statements[0]) as a, lake.started("sql", statements[1]) as b:
        lake.sql(*statements[2:])
        assert [a.wait(), b.wait()] == [0, 0]
    assert len(json.loads(file_of(database, "w").read_text())["versions"]) == 4


def test_a_views_files_are_no_tables_orphans(lake, database):
    folder = lake.home / "warehouse/default/t/metadata"
    lake.sql(
        "ALTER TABLE t SET TBLPROPERTIES ('serac.orphans.min-age-ms' = '0')",
        f"CREATE VIEW w TBLPROPERTIES ('write.metadata.path' = 'file://{folder}') AS SELECT id FROM t",
    )
    orphan = folder / "orphan.avro"
    orphan.write_text("left behind")
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    lake.sql(remove_orphans("t"))
    assert not orphan.exists()
    assert lake.rows("SELECT * FROM w") == [(7,)]


def test_a_database_of_the_older_layout_says_how_to_get_views(lake, database):
    database.execute("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    assert lake.rows("SHOW VIEWS") == []
    assert "ADD COLUMN iceberg_type" in lake.error_of("CREATE VIEW w AS SELECT 1 AS id")
    database.execute("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)")
    lake.sql("CREATE VIEW w AS SELECT id FROM t")
    assert lake.rows("SELECT * FROM w") == [(7,)]
