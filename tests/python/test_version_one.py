"""A table of format version 1 keeps its branches and tags, which Serac cannot see."""

import pyarrow as pa
import pytest
from support.upkeep import ANY_AGE, procedure, set_properties, stored_files


@pytest.fixture
def table(lake):
    rows = pa.table({"id": [1]})
    table = lake.catalog.create_table("default.t", rows.schema, properties={"format-version": "1"})
    table.append(rows)
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "audit").create_branch(first, "side").commit()
    table.overwrite(rows)
    return table


@pytest.mark.parametrize("properties", [{"owner": "sales"}, {"format-version": 2}], ids=["property", "upgrade"])
def test_a_change_of_properties_keeps_them(lake, table, properties):
    lake.sql(set_properties(properties))
    assert lake.table().metadata_location != table.metadata_location
    assert lake.table().refs() == table.refs()


def test_a_task_that_tracks_the_table_keeps_them(lake, table):
    lake.sql("CREATE TABLE copy (id BIGINT)")
    lake.run_task('track = { table = "t" }\nsql = "INSERT INTO copy SELECT * FROM t"')
    assert lake.pyiceberg_rows("copy") == [(1,)]
    assert lake.table().refs() == table.refs()


def test_changes_of_its_history_are_refused(lake, table):
    before, first = stored_files(table), table.refs()["audit"].snapshot_id
    expire, roll_back = (
        procedure("expire_snapshots", ANY_AGE),
        procedure("rollback_to_snapshot", f"snapshot_id => {first}"),
    )
    for statement in (expire, roll_back, "ALTER TABLE t CREATE TAG other"):
        assert "format version 1" in lake.error_of(statement)
    assert stored_files(table) == before
