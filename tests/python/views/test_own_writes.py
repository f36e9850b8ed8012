"""What Serac refuses to do to a view's table, and what it allows."""

import pytest
from support.tasks import failure_of, task
from support.upkeep import ANY_AGE, EVERY_FILE, procedure, set_properties, snapshot_id

from .steps import ADD, REFRESH, ROWS, SOURCE, SUMS, assert_follows, create, refresh

REFUSAL = "is a materialized view"
WRITES = [
    "INSERT INTO v VALUES (9, 'z', 9)",
    "INSERT INTO v.branch_side VALUES (9, 'z', 9)",
    "INSERT OVERWRITE v SELECT id, g, n FROM t",
    "UPDATE v SET n = 0",
    "DELETE FROM v WHERE id = 1",
    "DELETE FROM v",
    "TRUNCATE TABLE v",
    "MERGE INTO v USING t ON v.id = t.id WHEN MATCHED THEN DELETE",
    "COPY INTO v FROM 'rows.csv' FILEFORMAT = CSV",
    "CREATE OR REPLACE TABLE v (id INT)",
    "CREATE OR REPLACE TABLE v AS SELECT 1 AS id",
    "ALTER TABLE v ADD COLUMN extra INT",
    "ALTER TABLE v DROP COLUMN n",
    "ALTER TABLE v RENAME COLUMN n TO m",
    "ALTER TABLE v ALTER COLUMN n TYPE BIGINT",
    "ALTER TABLE v ALTER COLUMN n FIRST",
    "CALL system.add_files(table => 'default.v', source_table => '`parquet`.`exports`')",
    "DROP VIEW v",
]


@pytest.fixture
def lake(lake):
    lake.sql(*SOURCE, create(ROWS), "ALTER TABLE v CREATE BRANCH side")
    (lake.folder / "rows.csv").write_text("id,g,n\n9,z,9\n")
    return lake


@pytest.fixture
def untouched(lake):
    before = lake.table("v").metadata_location
    yield
    assert lake.table("v").metadata_location == before


@pytest.mark.parametrize("statement", WRITES)
def test_a_statement_that_would_change_the_rows_is_refused(lake, untouched, statement):
    assert REFUSAL in lake.error_of(statement)


def test_a_load_is_refused(lake, untouched):
    assert REFUSAL in lake.call("load", "v", "rows.csv", status=1).stderr


@pytest.mark.parametrize("flags", [(), ("--full-refresh",), ("--dry-run",)], ids=["run", "full", "dry"])
@pytest.mark.parametrize(
    "logic",
    [{"sql": f"INSERT INTO v {ROWS}"}, {"component": "builtin:upsert", "target": "v", "on": "id", "source": ROWS}],
    ids=["sql", "component"],
)
def test_a_task_cannot_write_to_it(lake, untouched, logic, flags):
    assert REFUSAL in failure_of(lake, task(track={"table": "t"}, **logic), *flags)


def test_it_cannot_hold_a_tasks_rejects(lake, untouched):
    lake.sql("CREATE TABLE numbers (n INT)")
    sql = "INSERT INTO numbers SELECT CAST(g AS INT) FROM t"
    assert ".v`" in failure_of(lake, task(track={"table": "t"}, sql=sql, on_error="reject", rejects="v"))


def test_its_progress_cannot_be_reset(lake, untouched):
    workload = lake.write_workload(task(sql=REFRESH))
    assert "cannot be moved" in lake.call("reset", workload, "--to", "now", status=1).stderr


@pytest.mark.parametrize("change", ["SET TBLPROPERTIES ('serac.view' = '{}')", "UNSET TBLPROPERTIES ('serac.view')"])
def test_its_definition_is_no_ordinary_property(lake, untouched, change):
    assert "holds the definition" in lake.error_of(f"ALTER TABLE v {change}")


@pytest.mark.parametrize(
    "statement",
    [
        set_properties({"owner": "sales"}, "v"),
        "ALTER TABLE v ALTER COLUMN n COMMENT 'an amount'",
        "ALTER TABLE v ADD PARTITION FIELD g",
        "ALTER TABLE v WRITE ORDERED BY n",
        "ALTER TABLE v CREATE TAG audited",
        procedure("rewrite_data_files", EVERY_FILE, table="v"),
        procedure("rewrite_manifests", table="v"),
        procedure("expire_snapshots", ANY_AGE, table="v"),
    ],
)
def test_upkeep_does_not_cost_a_full_refresh(lake, statement):
    lake.sql(ADD, REFRESH, statement)
    assert refresh(lake, ROWS).strategy == "none"
    assert_follows(lake, ROWS, "DELETE FROM t WHERE id IN (1, 5)")


def test_expiry_after_several_compactions_does_not_cost_one_either(lake):
    compact = procedure("rewrite_data_files", EVERY_FILE, table="v")
    lake.sql(ADD, REFRESH, compact, compact, compact, procedure("expire_snapshots", ANY_AGE, table="v"))
    assert_follows(lake, ROWS, "DELETE FROM t WHERE id IN (1, 5)")


def test_a_renamed_view_goes_on(lake):
    done = refresh(lake, ROWS, "CREATE NAMESPACE gold", "ALTER TABLE v RENAME TO gold.w", ADD, name="gold.w")
    assert done.strategy == "incremental"


def test_a_view_that_is_rolled_back_applies_the_change_again(lake):
    lake.sql(ADD, REFRESH, "DELETE FROM t WHERE id = 1", REFRESH)
    lake.sql(f"CALL system.rollback_to_snapshot('v', {snapshot_id(lake.table('v'), 1)})")
    assert len(lake.rows("SELECT * FROM v WHERE id < 5")) == 4
    assert refresh(lake, ROWS).strategy == "incremental"


def test_a_view_that_is_rolled_back_past_its_definition_is_computed_again(lake):
    first = snapshot_id(lake.table("v"), 1)
    lake.sql(create(SUMS, "AUTO", verb="CREATE OR REPLACE"), f"CALL system.rollback_to_snapshot('v', {first})")
    assert refresh(lake, SUMS).strategy == "full"


def test_a_copy_of_a_view_is_a_table(lake):
    lake.sql("CREATE TABLE copied AS SELECT * FROM v", "DELETE FROM copied WHERE id > 1")
    assert lake.rows("SELECT id FROM copied") == [(1,)]
