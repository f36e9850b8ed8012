"""Each error about the database names a statement, and running that statement cures it."""

import pytest
from support import servers
from support.postgres_source import (
    ACCOUNTS,
    MIRROR_ROWS,
    cure_in,
    database_on,
    failure_of,
    run,
    write_workload,
)

pytest_plugins = ["support.postgres_source"]

RAISE = "UPDATE accounts SET n = n + 1"


def test_a_server_is_set_up_by_following_the_errors(lake):
    with servers.postgres(wal_level="replica", slots=1) as server, database_on(server) as db:
        db.sql(ACCOUNTS, "SELECT pg_create_physical_replication_slot('taken')")
        db.add_accounts(1, 5)
        workload = write_workload(lake, db.mirror())
        for setting in ("wal_level = logical", "max_replication_slots = N"):
            assert cure_in(failure_of(lake, workload)) == f"ALTER SYSTEM SET {setting}"
            db.sql(f"ALTER SYSTEM SET {setting.replace('N', '2')}")
            server.restart()
        run(lake, workload)

        db.sql("ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()")
        db.sql(*[RAISE, "SELECT pg_switch_wal()", "CHECKPOINT"] * 3)
        assert "the server has dropped log that it needed" in failure_of(lake, workload)
        db.sql("ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()")
        lake.call("reset", workload, "--to", "recorded")
        run(lake, workload)

        # After a crash, a slot may be further back than it was told to go.
        db.sql(RAISE)
        run(lake, workload)
        server.restart()
        db.sql("DELETE FROM accounts WHERE id = 1")
        assert run(lake, workload)["mirror"]["rows"]["read"] == 1
        assert lake.rows(MIRROR_ROWS) == db.rows()


def test_a_role_gets_its_rights_by_following_the_errors(lake, db):
    role = f"reader_{db.name}"
    db.sql(
        f"CREATE ROLE {role} LOGIN PASSWORD '{db.server.password}'",
        "CREATE SCHEMA shop; ALTER TABLE accounts ENABLE ROW LEVEL SECURITY; ALTER TABLE accounts SET SCHEMA shop",
    )
    url = db.url.replace(f"//{db.server.user}:", f"//{role}:")
    workload = write_workload(lake, db.mirror("shop.accounts", postgres=url))
    for words in ("REPLICATION", "GRANT USAGE", "GRANT SELECT", "BYPASSRLS", "GRANT CREATE", "ADD TABLE"):
        cure = cure_in(failure_of(lake, workload))
        assert words in cure
        db.sql(cure)
    run(lake, workload)
    db.sql("UPDATE shop.accounts SET n = 0")
    run(lake, workload)
    assert lake.rows("SELECT * FROM mirror") == db.sql("SELECT * FROM shop.accounts")


FAULTS = {
    "no-key": "ALTER TABLE accounts DROP CONSTRAINT accounts_pkey",
    "no-identity": "ALTER TABLE accounts REPLICA IDENTITY NOTHING",
    "deferrable-key": "ALTER TABLE accounts DROP CONSTRAINT accounts_pkey, ADD PRIMARY KEY (id) DEFERRABLE",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_table_whose_rows_the_log_cannot_name_is_refused_until_it_is_mended(lake, db, fault):
    db.sql(FAULTS[fault])
    workload = write_workload(lake, db.mirror())
    message = failure_of(lake, workload)
    # In a publication, such a table could no longer be updated.
    db.sql(RAISE)
    assert db.slots() == {}
    if fault == "deferrable-key":
        db.sql(FAULTS["no-key"])
    db.sql(cure_in(message).replace("...", "id"))
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_what_has_no_log_is_refused_by_name(lake, db):
    db.sql("CREATE VIEW seen AS SELECT * FROM accounts", "CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY)")
    tasks = [db.mirror(name, name) for name in ("seen", "scratch", "absent")]
    reports = run(lake, write_workload(lake, *tasks, db.mirror(text_columns=["nope"])), status=1)
    messages = {name: report["error"]["message"] for name, report in reports.items()}
    assert "public.seen is a view" in messages["seen"]
    assert "unlogged" in messages["scratch"]
    assert "no table absent" in messages["absent"]
    assert "`nope`" in messages["mirror"]


@pytest.mark.parametrize("loss", ["SELECT pg_drop_replication_slot('own')", "DROP PUBLICATION own"])
def test_a_reset_cures_a_lost_slot_with_the_difference(lake, db, loss):
    workload = db.all_tasks(lake, slot="own")
    run(lake, workload)
    db.sql(RAISE, loss, "DELETE FROM accounts WHERE id = 1")
    assert "serac reset --to recorded" in failure_of(lake, workload)
    for task in ("mirror", "sums", "feed"):
        lake.call("reset", workload, "--task", task, "--to", "recorded")
    run(lake, workload)
    db.sql(RAISE)
    run(lake, workload)
    db.check_all(lake)


def test_a_publication_that_leaves_changes_out_is_mended_and_none_is_lost(lake, db):
    workload = write_workload(lake, db.mirror(slot="narrowed"))
    run(lake, workload)
    db.sql("ALTER PUBLICATION narrowed SET (publish = 'insert')", RAISE)
    db.sql(cure_in(failure_of(lake, workload)))
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_a_row_filter_in_the_publication_is_refused(lake, db):
    db.sql("CREATE PUBLICATION own FOR TABLE accounts WHERE (id > 2) WITH (publish_via_partition_root = true)")
    workload = write_workload(lake, db.mirror(slot="own"))
    db.sql(cure_in(failure_of(lake, workload)))
    run(lake, workload)
    db.sql(RAISE)
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()
