"""That each maintenance procedure works on each back end."""

from datetime import UTC, datetime

import pytest
from support.audit import live_entries
from support.files import stored_files

ROWS = [(2,), (3,), (4,)]


@pytest.fixture(autouse=True)
def table(lake):
    inserts = ["INSERT INTO t VALUES (1), (2)", "INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4)"]
    lake.sql("CREATE TABLE t (id INT)", *inserts, "DELETE FROM t WHERE id = 1")


def call(procedure: str, arguments: str = "") -> str:
    return f"CALL system.{procedure}(table => 'default.t'{arguments and ', '}{arguments})"


def until_now() -> str:
    return f"older_than => TIMESTAMP '{datetime.now(UTC):%F %T.%f}'"


def test_compaction_and_expiry_leave_one_data_file(lake):
    [[rewritten]] = lake.sql(queries=[call("rewrite_data_files", "options => map('min-input-files', '2')")]).results
    assert (rewritten["rewritten_data_files_count"], rewritten["added_data_files_count"]) == (3, 1)
    [[expired]] = lake.sql(queries=[call("expire_snapshots", f"{until_now()}, retain_last => 1")]).results
    assert expired["deleted_data_files_count"] == 3
    table = lake.table()
    assert len(table.snapshots()) == len(live_entries(table)) == 1
    assert len([path for path in stored_files(table) if path.startswith("data/")]) == 1
    assert lake.pyiceberg_rows() == ROWS


def test_manifests_are_rewritten_as_one_of_each_kind(lake):
    lake.sql(call("rewrite_manifests"))
    table = lake.table()
    assert sorted(manifest.content for manifest in table.current_snapshot().manifests(table.io)) == [0, 1]
    assert lake.pyiceberg_rows() == ROWS


def test_only_an_orphan_is_removed_and_only_once_that_is_allowed(lake):
    table = lake.table()
    with table.io.new_output(f"{table.location()}/data/orphan.parquet").create() as orphan:
        orphan.write(b"left behind")
    assert "too recent" in lake.error_of(call("remove_orphan_files", until_now()))
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('serac.orphans.min-age-ms' = '0')")
    before = stored_files(table)
    [(listed,)] = lake.rows(call("remove_orphan_files", f"{until_now()}, dry_run => true"))
    assert listed.endswith("/data/orphan.parquet") and stored_files(table) == before
    lake.sql(call("remove_orphan_files", until_now()))
    assert before - stored_files(table) == {"data/orphan.parquet"}
    assert lake.pyiceberg_rows() == ROWS


def test_a_rollback_restores_the_rows_and_takes_new_ones(lake):
    first = min(lake.table().snapshots(), key=lambda snapshot: snapshot.sequence_number)
    lake.sql(call("rollback_to_snapshot", f"snapshot_id => {first.snapshot_id}"), "INSERT INTO t VALUES (9)")
    assert lake.pyiceberg_rows() == [(1,), (2,), (9,)]
