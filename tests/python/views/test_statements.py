"""Creating, refreshing, describing and dropping a materialized view."""

import json

import pytest
from support.handmade import local_path
from support.lake import Counts
from support.tasks import table_names

from .steps import ADD, REFRESH, ROWS, SOURCE, STRICT, SUMS, assert_follows, columns_of, create, refresh

CLAUSES = "(k COMMENT 'the key', s, m) PARTITIONED BY (k) COMMENT 'sums' TBLPROPERTIES ('owner' = 'sales')"


@pytest.fixture
def lake(lake):
    lake.sql(*SOURCE)
    return lake


def plan_of(lake, statement: str) -> str:
    return "\n".join(row["plan"] for row in lake.sql(queries=[statement]).results[0])


def test_a_view_changes_only_when_it_is_refreshed(lake):
    lake.sql(f"CREATE MATERIALIZED VIEW v AS {SUMS}", ADD)
    assert lake.rows("SELECT * FROM v") == [("a", 30, 15), ("b", 30, 30), (None, 40, 40)]
    assert lake.sql(REFRESH).counts == [Counts(inserted=1, updated=0, deleted=1)]
    assert lake.rows("SELECT * FROM v") == [("a", 30, 15), ("b", 80, 40), (None, 40, 40)]
    assert len(lake.table("v").snapshots()) == 2


def test_the_clauses_shape_the_table(lake):
    place = lake.folder / "elsewhere"
    lake.sql(create(SUMS, clauses=f"{CLAUSES} CLUSTER BY (s) LOCATION '{place}'"))
    assert_follows(lake, SUMS, ADD)
    view = lake.table("v")
    assert [(field.name, field.doc) for field in view.schema().fields] == [("k", "the key"), ("s", None), ("m", None)]
    assert [field.name for field in view.spec().fields] == ["k"]
    assert [field.source_id for field in view.sort_order().fields] == [2]
    assert (view.properties["comment"], view.properties["owner"]) == ("sums", "sales")
    assert local_path(view.location()) == place
    assert json.loads(view.properties["serac.view"])["query"] == SUMS


@pytest.mark.parametrize("version", [2, 3])
def test_a_view_takes_each_way_of_writing(lake, version, mode):
    properties = f"'format-version' = '{version}', 'write.merge.mode' = '{mode}', 'write.delete.mode' = '{mode}'"
    lake.sql(create(SUMS, clauses=f"TBLPROPERTIES ({properties})"))
    assert_follows(lake, SUMS, ADD, "DELETE FROM t WHERE id = 1", "UPDATE t SET g = 'a' WHERE id > 3")
    assert lake.pyiceberg_rows("v") == [("a", 110, 110 / 3), ("b", 30, 30)]


def test_a_row_moves_between_partitions_of_a_computed_column(lake):
    lake.sql(create(SUMS, clauses="PARTITIONED BY (truncate(50, total), bucket(2, g))"))
    assert_follows(lake, SUMS, ADD, "DELETE FROM t WHERE id = 5")


def test_if_not_exists_leaves_a_view_as_it_is(lake):
    lake.sql(create(ROWS), ADD)
    before = lake.table("v").metadata_location
    lake.sql(f"CREATE MATERIALIZED VIEW IF NOT EXISTS v AS {SUMS}")
    assert "already exists" in lake.error_of(create(SUMS))
    assert lake.table("v").metadata_location == before


def test_replacing_keeps_the_table_and_its_history(lake):
    lake.sql(create(ROWS))
    first = lake.table("v")
    lake.sql(create(SUMS, verb="CREATE OR REPLACE"))
    assert lake.table("v").metadata.table_uuid == first.metadata.table_uuid
    assert columns_of(lake) == [("g", "string"), ("total", "long"), ("mean", "double")]
    assert len(lake.rows(f"SELECT id FROM v VERSION AS OF {first.current_snapshot().snapshot_id}")) == 4
    assert_follows(lake, SUMS, ADD)


def test_totals_of_the_same_types_do_not_outlive_their_definition(lake):
    doubled = SUMS.replace("(n)", "(n * 2)")
    lake.sql(create(SUMS), create(doubled, verb="CREATE OR REPLACE"))
    assert_follows(lake, doubled, ADD)


def test_a_replacement_that_fails_leaves_the_view(lake):
    lake.sql(create(ROWS))
    assert "zero" in lake.error_of(create("SELECT 1 / (id - 4) AS x FROM t", verb="CREATE OR REPLACE")).lower()
    assert_follows(lake, ROWS, ADD)


def test_create_or_refresh_does_what_is_needed(lake):
    def note_of(query: str, policy: str = STRICT) -> str:
        return lake.call("sql", create(query, policy, verb="CREATE OR REFRESH")).stderr

    assert "`full`, since the view is new" in note_of(ROWS)
    assert "`none`" in note_of(ROWS)
    lake.sql(ADD)
    assert "`incremental`" in note_of(ROWS)
    assert "`full`, since the view has a new definition" in note_of(SUMS)
    assert "`full`, since the view has a new definition" in note_of(SUMS, "FULL")
    assert refresh(lake, SUMS, ADD) == ("full", "the view's policy is FULL")


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "  \n", " -- why\n"])
def test_spacing_and_comments_are_no_part_of_a_definition(lake, line_end):
    statement = create("SELECT g,\n  sum(n) AS total\nFROM t\nGROUP BY g", verb="CREATE OR REFRESH")
    lake.call("sql", statement)
    assert "`none`" in lake.call("sql", statement.replace("\n", line_end)).stderr


def test_if_not_exists_goes_with_no_other_choice(lake):
    assert "cannot go with" in lake.error_of("CREATE OR REPLACE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT 1 AS n")


def test_a_join_key_is_not_computed_for_rows_that_an_earlier_join_drops(lake):
    query = "SELECT p.k FROM p JOIN q ON p.k = q.k JOIN r ON 12 DIV p.x = r.y"
    lake.sql(
        "CREATE TABLE p AS SELECT * FROM VALUES (1, 2), (9, 0) AS p(k, x)",
        "CREATE TABLE q AS SELECT 1 AS k",
        "CREATE TABLE r AS SELECT 6L AS y",
        create(query),
    )
    assert_follows(lake, query, "INSERT INTO r VALUES (6)")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (SELECT n FROM t u WHERE u.g = t.g ORDER BY n LIMIT 1) AS least FROM t",
        "SELECT collect_list(id) AS ids FROM (SELECT * FROM t ORDER BY n) GROUP BY ROLLUP(g)",
    ],
)
def test_a_query_that_needs_a_subquerys_order_is_refused_for_that(lake, query):
    assert "the order of a whole subquery" in lake.error_of(create(query))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id -- the key\nFROM t -- all of it",
        "/* first; */ SELECT id, 'a;b''c' AS `odd ; name` FROM t",
        "(SELECT id FROM t)",
        "WITH v AS (SELECT id FROM t) SELECT * FROM v ORDER BY id",
        "SELECT 'zoë 🧊' AS `größe`, id FROM t",
        "TABLE t",
    ],
)
def test_the_text_of_a_query_is_kept_whole(lake, query):
    lake.call("sql", create(query))
    assert_follows(lake, query + "\n", ADD)


def test_show_create_table_makes_the_same_view(lake):
    lake.sql(create(SUMS, clauses=CLAUSES))
    [(shown,)] = lake.rows("SHOW CREATE TABLE v")
    assert shown.startswith("CREATE MATERIALIZED VIEW default.v (k COMMENT") and shown.endswith(SUMS)
    first = lake.table("v")
    lake.sql("DROP MATERIALIZED VIEW v PURGE", shown)
    second = lake.table("v")
    assert (second.schema(), second.spec()) == (first.schema(), first.spec())
    assert second.properties["serac.view"] == first.properties["serac.view"]


def test_describe_gives_the_query_and_the_policy(lake):
    lake.sql(create(SUMS))
    described = {name: value for name, value, _ in lake.rows("DESCRIBE EXTENDED v")}
    assert (described["# View text"], described["# Refresh policy"]) == (SUMS, STRICT)
    assert [name for name, _, _ in lake.rows("DESCRIBE v")] == ["g", "mean", "total"]


@pytest.mark.parametrize("explain", ["EXPLAIN", "EXPLAIN ANALYZE"])
def test_explain_tells_the_plan_and_commits_nothing(lake, explain):
    source = lake.table().metadata_location
    assert "Strategy: full, since the view is new" in plan_of(lake, f"{explain} {create(SUMS)}")
    assert (table_names(lake), lake.table().metadata_location) == (["t"], source)
    assert not list(lake.home.glob("warehouse/default/v/**/*.*"))

    lake.sql(create(SUMS))
    assert "Strategy: none" in plan_of(lake, f"{explain} {REFRESH}")
    lake.sql(ADD)
    files = set(lake.home.glob("warehouse/**/*.*"))
    plan = plan_of(lake, f"{explain} {REFRESH}")
    assert "Strategy: incremental" in plan and "Source default.t: 1 new commit" in plan and "totals" in plan
    assert ("1 inserted, 0 updated, 1 deleted" in plan) == ("ANALYZE" in explain)
    assert "Strategy: full" in plan_of(lake, f"{explain} {REFRESH} FULL")
    assert set(lake.home.glob("warehouse/**/*.*")) == files


def test_explain_names_what_rules_out_an_incremental_refresh(lake):
    plan = plan_of(lake, f"EXPLAIN {create(f'{ROWS} LIMIT 2', 'AUTO')}")
    assert "No refresh can be incremental, since the query has a LIMIT" in plan


@pytest.mark.parametrize("purge", ["", "PURGE"])
def test_dropping(lake, purge):
    lake.sql(create(ROWS), f"DROP MATERIALIZED VIEW v {purge}", "DROP MATERIALIZED VIEW IF EXISTS v")
    assert table_names(lake) == ["t"]
    assert bool(list(lake.home.glob("warehouse/default/v/**/*.parquet"))) != bool(purge)
    assert "does not exist" in lake.error_of("DROP MATERIALIZED VIEW v")
    assert_follows(lake, SUMS, f"{create(SUMS)}; {ADD}")


def test_a_view_of_no_table_has_nothing_to_follow(lake):
    query = "SELECT id FROM range(3)"
    assert refresh(lake, query, create(query)).strategy == "none"


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        (REFRESH, "does not exist"),
        ("REFRESH MATERIALIZED VIEW t", "is a table"),
        ("REFRESH MATERIALIZED VIEW plain", "is a view"),
        ("DROP MATERIALIZED VIEW t", "is a table"),
        ("DROP MATERIALIZED VIEW IF EXISTS t", "is a table"),
        ("DROP MATERIALIZED VIEW plain", "is a view"),
        (create("SELECT 1 AS a", name="t", verb="CREATE OR REPLACE"), "is a table"),
        (create("SELECT 1 AS a", name="t", verb="CREATE OR REFRESH"), "is a table"),
        (create(ROWS, name="plain", verb="CREATE OR REPLACE"), "view"),
        (create(ROWS, "SOMETIMES"), "AUTO, INCREMENTAL STRICT or FULL"),
        (create(ROWS, "INCREMENTAL"), "AUTO, INCREMENTAL STRICT or FULL"),
        (create(ROWS, clauses="REFRESH POLICY FULL"), "REFRESH POLICY"),
        (create(ROWS, clauses="SCHEDULE EVERY 1 HOUR"), "`schedule`"),
        (create(ROWS, clauses="(a, b)"), "names 2 columns, and its query has 3"),
        (create(ROWS, clauses="(a, b, A)"), "`A`"),
        (create(ROWS, clauses="(a INT, b STRING, c INT)"), "INT"),
        (create(ROWS, clauses="PARTITIONED BY (missing)"), "missing"),
        (create(ROWS, clauses="PARTITIONED BY (extra INT)"), "types that its query gives"),
        (create(SUMS, clauses="PARTITIONED BY (_serac_total_0)"), "_serac_total_0"),
        (create(ROWS, clauses="TBLPROPERTIES ('serac.view' = '{}')"), "holds the definition"),
        (create("SELECT id, id FROM t"), "`id`"),
        (create("SELECT missing FROM t"), "missing"),
        (create("SELECT * FROM v"), "does not exist"),
        (create("SELECT g, count(*) AS _serac_total_0 FROM t GROUP BY g"), "reserved"),
        (create("SELECT INTERVAL 1 DAY AS span FROM t"), "add a CAST"),
        (create("SELECT id FROM t WHERE id > :least"), "parameter"),
        (f"CREATE TEMPORARY VIEW few AS {ROWS}; {create('SELECT * FROM few')}", "must be stored"),
        (f"CREATE TEMPORARY FUNCTION f(x INT) RETURN x; {create('SELECT f(id) AS x FROM t')}", "must be stored"),
        (f"CREATE TEMPORARY VIEW v AS {ROWS}; {create(ROWS)}", "temporary view"),
        ("CREATE OR REFRESH TABLE v AS SELECT 1 AS a", "REFRESH"),
    ],
)
def test_a_bad_statement_is_explained_and_makes_nothing(lake, statement, words):
    lake.sql(f"CREATE VIEW plain AS {ROWS}")
    assert words in lake.error_of(statement)
    assert lake.select("SHOW TABLES", "SELECT count(*) FROM plain") == [[("default", "t")], [(4,)]]


@pytest.mark.parametrize(("stored", "words"), [("{", "is damaged"), ('{"version": 99}', "upgrade Serac")])
def test_a_view_with_an_unreadable_definition_can_be_read_and_dropped(lake, stored, words):
    lake.sql(create(ROWS))
    lake.table("v").transaction().set_properties({"serac.view": stored}).commit_transaction()
    assert words in lake.error_of(REFRESH)
    assert len(lake.rows("SELECT * FROM v")) == 4
    lake.sql("DROP MATERIALIZED VIEW v")
    assert table_names(lake) == ["t"]
