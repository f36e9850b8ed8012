"""How procedures take their arguments."""

import pytest
from support.upkeep import ANY_AGE, inserts, operations, procedure, snapshot_id, stored_files, versions

REFUSED = {
    "CALL system.compact_everything('t')": "compact_everything",
    "CALL system.expire_snapshots(retain_last => 1)": "table",
    "CALL system.rewrite_manifests('t', 1, 2, 3, 4)": "argument number 2",
    procedure("rewrite_manifests", table="absent"): "absent",
    procedure("rewrite_manifests", "colour => 'red'"): "colour",
    procedure("rewrite_data_files", "options => map('min-input-file', '2')"): "min-input-file",
    procedure("rewrite_data_files", "options => map('min-input-files', 'two')"): "min-input-files",
    procedure("rewrite_data_files", "options => map('min-input-files', '0')"): "min-input-files",
    procedure("rewrite_data_files", "options => map('rewrite-all', 'yes please')"): "rewrite-all",
    procedure("rewrite_data_files", "options => map('target-file-size-bytes', '0')"): "target-file-size-bytes",
    procedure("rewrite_data_files", "options => 'rewrite-all'"): "options",
    procedure("expire_snapshots", "older_then => TIMESTAMP '2100-01-01 00:00:00'"): "older_then",
    procedure("expire_snapshots", "older_than => 'next week'"): "older_than",
    procedure("expire_snapshots", ANY_AGE, "retain_last => 0"): "retain_last",
    procedure("expire_snapshots", ANY_AGE, "retain_last => -1"): "retain_last",
    procedure("expire_snapshots", ANY_AGE, "retain_last => 3", "retain_last => 1"): "retain_last",
    procedure("expire_snapshots", ANY_AGE, "dry_run => true"): "dry_run",
    procedure("remove_orphan_files", "dryrun => true"): "dryrun",
    procedure("remove_orphan_files", "dry_run => 'perhaps'"): "dry_run",
    procedure("rollback_to_snapshot"): "snapshot_id",
}


@pytest.fixture(autouse=True)
def table(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", *inserts(1, 2, 3, 4, 5))


def test_a_wrong_call_is_refused_by_name_and_changes_nothing(lake):
    before = stored_files(lake.table())
    messages = {statement: lake.error_of(statement) for statement in REFUSED}
    assert {statement: text for statement, text in messages.items() if REFUSED[statement] not in text} == {}
    assert stored_files(lake.table()) == before


def test_arguments_go_by_position_or_by_name_in_any_order(lake):
    lake.sql(
        f"CALL system.rollback_to_snapshot('t', {snapshot_id(lake.table(), 4)})",
        "CALL local.system.rewrite_data_files(options => map('min-input-files', '2'), table => 'local.default.t')",
        "call SYSTEM.EXPIRE_SNAPSHOTS('default.T', TIMESTAMP '2100-01-01 00:00:00', 2)",
    )
    assert (versions(lake.table()), operations(lake.table())) == ([4, 6], ["append", "replace"])
