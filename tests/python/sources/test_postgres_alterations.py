"""A table's definition changes while tasks follow it."""

import pytest
from support.postgres_source import ACCOUNTS, TARGETS, failure_of, run, write_workload

pytest_plugins = ["support.postgres_source"]


def test_a_new_copy_gives_only_the_difference(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.feed(start="now"))
    run(lake, workload)
    db.sql("DELETE FROM accounts WHERE id = 1", "ALTER TABLE accounts ALTER n TYPE bigint USING least(n, 45)")
    assert any("needs a new copy" in notice for notice in run(lake, workload)["feed"]["notices"])
    expected = [(1, 10, "delete"), (5, 45, "update_postimage"), (5, 50, "update_preimage")]
    assert lake.rows("SELECT id, n, change FROM feed") == expected


def test_what_changes_no_row_needs_no_new_copy(lake, db):
    workload = write_workload(lake, db.mirror())
    run(lake, workload)
    for statement in ["VACUUM FULL accounts", "ALTER TABLE accounts ADD city text", "CREATE INDEX ON accounts (n)"]:
        db.sql("UPDATE accounts SET n = n + 1 WHERE id = 1", statement, "UPDATE accounts SET n = n + 1 WHERE id = 2")
        assert run(lake, workload)["mirror"]["rows"]["read"] == 2, statement
    assert lake.rows("SELECT * FROM mirror") == db.sql("SELECT * FROM accounts")


ALTERATIONS = {
    "column-replaced": "ALTER TABLE accounts DROP doc; ALTER TABLE accounts ADD doc text",
    "names-swapped": """ALTER TABLE accounts ADD other text DEFAULT 'x'; ALTER TABLE accounts RENAME doc TO old;
                        ALTER TABLE accounts RENAME other TO doc""",
    "key-widened": "ALTER TABLE accounts ALTER id TYPE bigint; UPDATE accounts SET id = 5000000000 WHERE id = 1",
    "table-replaced": f"DROP TABLE accounts; {ACCOUNTS}; INSERT INTO accounts VALUES (2, 2, 'new'), (9, 9, NULL)",
}


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_every_kind_of_task_follows_an_alteration(lake, db, alteration):
    workload = db.all_tasks(lake)
    run(lake, workload)
    db.sql("UPDATE accounts SET n = n + 1", ALTERATIONS[alteration])
    run(lake, workload)
    db.sql("UPDATE accounts SET n = n + 1")
    run(lake, workload)
    db.check_all(lake)


def test_a_renamed_label_of_an_enum_reaches_old_rows(lake, db):
    db.sql("CREATE TYPE mood AS ENUM ('fine')", "ALTER TABLE accounts ADD mood mood DEFAULT 'fine'")
    workload = write_workload(lake, db.mirror())
    run(lake, workload)
    db.sql("ALTER TYPE mood RENAME VALUE 'fine' TO 'good'")
    run(lake, workload)
    assert lake.rows("SELECT DISTINCT mood FROM mirror") == [("good",)]


def test_a_mirror_never_cuts_values_to_a_columns_old_type(lake, db):
    workload = write_workload(lake, db.mirror())
    run(lake, workload)
    db.sql("ALTER TABLE accounts ALTER n TYPE numeric(9, 2) USING n / 4.0")
    run(lake, workload)
    assert lake.rows("SELECT id, n FROM mirror") == db.sql("SELECT id, n FROM accounts")


def test_a_mirror_that_may_not_change_its_columns_stops_at_such_values(lake, db):
    run(lake, write_workload(lake, db.mirror()))
    workload = write_workload(lake, db.mirror() | {"create": False, "new_columns": "fail"})
    before = lake.rows("SELECT id, n FROM mirror")
    db.sql("ALTER TABLE accounts ALTER n TYPE numeric(9, 2) USING n / 4.0")
    assert "cannot hold all its values" in failure_of(lake, workload)
    assert lake.rows("SELECT id, n FROM mirror") == before
