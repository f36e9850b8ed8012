"""`rollback_to_snapshot` moves the head back along its own history."""

import pytest
from support.statements import feed, stored_as, upsert
from support.upkeep import ANY_AGE, call, inserts, lineage, procedure, snapshot_id, versions

COPY = 'track = { table = "t" }\nsql = "INSERT INTO copy SELECT id, v FROM t"'


def rollback(lake, version, table="t") -> str:
    return procedure("rollback_to_snapshot", f"snapshot_id => {snapshot_id(lake.table(table), version)}", table=table)


def test_the_rows_are_those_of_then_and_later_commits_build_on_them(lake, duckdb_iceberg, version, mode):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(version, mode)}", "INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    first = lake.table()
    lake.sql(upsert("(1, 'b'), (3, 'b')"))
    second = lake.table()
    [[result]] = lake.sql(queries=[rollback(lake, 1)]).results
    ids = [snapshot_id(second, n) for n in (2, 1)]
    assert list(result.items()) == list(zip(("previous_snapshot_id", "current_snapshot_id"), ids, strict=True))
    assert lake.pyiceberg_rows() == [(1, "a"), (2, "a")]
    assert lake.table().history()[-1].snapshot_id == ids[1]
    assert versions(lake.table()) == [1, 2]

    lake.sql(*inserts(4))
    assert lake.rows(feed(1)) == [(1, "insert", 1, "a"), (1, "insert", 2, "a"), (3, "insert", 4, "v")]
    if version == 3:
        last = lineage(duckdb_iceberg, lake.table())
        assert last.pop(4)[0] >= second.metadata.next_row_id
        assert last == lineage(duckdb_iceberg, first)


@pytest.mark.parametrize("version", [2, 3], ids=["of another branch", "rolled back"])
def test_a_snapshot_that_is_no_ancestor_is_refused(lake, version):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING)",
        *inserts(1),
        "ALTER TABLE t CREATE BRANCH side",
        *inserts(2, table="t.branch_side"),
        *inserts(3),
    )
    lake.sql(rollback(lake, 1), *inserts(4))
    assert "ancestor" in lake.error_of(rollback(lake, version))
    assert "987654321" in lake.error_of(procedure("rollback_to_snapshot", "snapshot_id => 987654321"))
    assert lake.pyiceberg_rows() == [(1, "v"), (4, "v")]


def test_main_keeps_its_retention_settings(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING)",
        *inserts(1, 2),
        "ALTER TABLE t REPLACE BRANCH main AS OF VERSION 2 WITH SNAPSHOT RETENTION 7 SNAPSHOTS",
    )
    lake.sql(rollback(lake, 1))
    assert lake.table().refs()["main"].min_snapshots_to_keep == 7


@pytest.mark.parametrize("kept", [1, 2], ids=["to before the first run", "to between runs"])
def test_a_task_applies_again_what_was_taken_from_its_target_even_after_other_engines_hide_the_rollback(lake, kept):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "CREATE TABLE copy (id INT, v STRING)", *inserts(0, table="copy"))
    for key in (1, 2):
        lake.sql(*inserts(key))
        lake.run_task(COPY)
    lake.sql(rollback(lake, kept, table="copy"))
    copy = lake.table("copy")
    for _ in range(2):
        copy.append(copy.scan().to_arrow().slice(0, 0))
    copy.maintenance.expire_snapshots().by_ids([snapshot_id(copy, n) for n in (1, 2, 3, 4)]).commit()
    lake.run_task(COPY)
    assert [row[0] for row in lake.pyiceberg_rows("copy")] == [0, 1, 2]


def test_an_expired_snapshot_is_refused(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", *inserts(1, 2))
    statement, expired = rollback(lake, 1), snapshot_id(lake.table(), 1)
    call(lake, "expire_snapshots", ANY_AGE)
    assert str(expired) in lake.error_of(statement)
