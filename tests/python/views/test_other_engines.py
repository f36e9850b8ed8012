"""Other engines read a view as an ordinary table, and a refresh notices what they do to it."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyiceberg.types import LongType, StringType
from support.handmade import compact
from support.lake import in_order

from .steps import ADD, REFRESH, SOURCE, SUMS, assert_follows, assert_needs_full, columns_of, create, refresh

COLUMNS = [("g", "string"), ("total", "long"), ("mean", "double")]
CHANGES = (ADD, "DELETE FROM t WHERE id = 1", "UPDATE t SET n = n + 1")


def one_row(view) -> pa.Table:
    return pa.Table.from_pylist([{"g": "z", "total": 1, "mean": 1.0}], view.schema().as_arrow())


def expire_all_but_the_last(view) -> None:
    view.refresh().maintenance.expire_snapshots().older_than(datetime(2100, 1, 1, tzinfo=UTC)).commit()


def append_and_hide(view) -> None:
    view.append(one_row(view))
    compact(view, in_order(row.values() for row in view.scan().to_arrow().to_pylist()))
    expire_all_but_the_last(view)


def test_they_read_exactly_the_querys_columns(lake, duckdb_iceberg, version):
    lake.sql(*SOURCE, create(SUMS, clauses=f"TBLPROPERTIES ('format-version' = '{version}')"), ADD, REFRESH)
    expected = [("a", 30, 15.0), ("b", 80, 40.0), (None, 40, 40.0)]
    view = lake.table("v")
    assert columns_of(lake) == COLUMNS
    assert lake.pyiceberg_rows("v") == expected
    assert view.inspect.files().num_rows > 0
    read = duckdb_iceberg.execute(f"FROM iceberg_scan('{view.metadata_location}')")
    assert [column[0] for column in read.description] == ["g", "total", "mean"]
    assert in_order(read.fetchall()) == expected


def test_serac_hides_the_totals_too(lake):
    lake.sql(*SOURCE, create(SUMS), ADD, REFRESH)
    assert "_serac_total_0" in lake.error_of("SELECT _serac_total_0 FROM v")
    assert "_serac_total" not in lake.call("sql", "SELECT * FROM table_changes('v', 1); SELECT * FROM v.files").stdout


@pytest.mark.parametrize(
    "write",
    [
        lambda view: view.append(one_row(view)),
        lambda view: view.delete("g = 'a'"),
        lambda view: view.delete(),
        lambda view: view.overwrite(one_row(view)),
        append_and_hide,
    ],
    ids=["append", "delete", "delete all", "overwrite", "append hidden by expiry"],
)
def test_their_write_is_undone_though_no_source_has_changed(lake, policy, write):
    lake.sql(*SOURCE, create(SUMS, policy))
    write(lake.table("v"))
    assert_needs_full(lake, policy, SUMS, "another writer")


def test_their_write_to_a_branch_is_no_matter(lake):
    lake.sql(*SOURCE, create(SUMS), "ALTER TABLE v CREATE BRANCH side")
    view = lake.table("v")
    view.append(one_row(view), branch="side")
    assert_follows(lake, SUMS, ADD)


@pytest.mark.parametrize(
    "change",
    [
        lambda schema: schema.add_column("extra", StringType()),
        lambda schema: schema.delete_column("total"),
        lambda schema: schema.rename_column("total", "amount"),
        lambda schema: schema.rename_column("g", "mean").rename_column("mean", "g"),
        lambda schema: schema.delete_column("total").add_column("total", LongType()),
        lambda schema: schema.move_first("mean"),
    ],
    ids=["add", "drop", "rename", "swap", "drop and add", "move"],
)
def test_their_change_of_columns_is_undone(lake, change):
    lake.sql(*SOURCE, create(SUMS, "AUTO"))
    change(lake.table("v").update_schema()).commit()
    refresh(lake, SUMS)
    assert columns_of(lake) == COLUMNS
    assert_follows(lake, SUMS, ADD)


@pytest.mark.parametrize(
    "query",
    [SUMS, f"{SUMS} HAVING count(*) < 3", "SELECT count(*) AS c, max(n) AS most, avg(n) AS mean FROM t"],
    ids=["groups", "having", "no keys"],
)
def test_groups_whose_totals_their_compaction_drops_are_computed_again(lake, query):
    lake.sql(*SOURCE, create(query))
    compact(lake.table("v"), lake.pyiceberg_rows("v"))
    assert refresh(lake, query).strategy == "none"
    assert_follows(lake, query, *CHANGES, "DELETE FROM t WHERE g IS NULL")


def test_their_expiry_leaves_the_view_its_progress(lake):
    lake.sql(*SOURCE, create(SUMS), ADD, REFRESH)
    expire_all_but_the_last(lake.table("v"))
    assert len(lake.table("v").snapshots()) == 1
    assert_follows(lake, SUMS, *CHANGES)


def test_their_rollback_takes_the_progress_back_too(lake):
    lake.sql(*SOURCE, create(SUMS))
    first = lake.table("v").current_snapshot().snapshot_id
    lake.sql(ADD, REFRESH)
    lake.table("v").manage_snapshots().rollback_to_snapshot(first).commit()
    assert refresh(lake, SUMS).strategy == "incremental"
