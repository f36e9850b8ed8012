"""Tables of every make: partitioned, with other replica identities, with generated columns, with odd names."""

import pytest
from support.postgres_source import MIRROR_ROWS, cure_in, run, write_workload

pytest_plugins = ["support.postgres_source"]

CHANGES = (
    "UPDATE accounts SET n = n + 1",
    "UPDATE accounts SET id = 101 WHERE id = 1",
    "UPDATE accounts SET id = 6 WHERE id = 2",
    "DELETE FROM accounts WHERE id = 3",
)


@pytest.fixture
def partitioned(db):
    db.sql(
        "DROP TABLE accounts",
        "CREATE TABLE accounts (id int PRIMARY KEY, n int NOT NULL, doc text) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF accounts FOR VALUES FROM (0) TO (100)",
        # Its columns are in another order.
        "CREATE TABLE high (doc text, n int NOT NULL, id int NOT NULL)",
        "ALTER TABLE accounts ATTACH PARTITION high FOR VALUES FROM (100) TO (200)",
    )
    db.add_accounts(1, 5)
    db.add_accounts(110, 112)
    return db


@pytest.mark.parametrize("full", [[], ["accounts"], ["low"]], ids=["default", "root-full", "partition-full"])
def test_rows_move_between_partitions(lake, partitioned, full):
    partitioned.sql("SELECT", *(f"ALTER TABLE {table} REPLICA IDENTITY FULL" for table in full))
    workload = partitioned.all_tasks(lake)
    run(lake, workload)
    partitioned.sql(*CHANGES)
    run(lake, workload)
    partitioned.check_all(lake)


HIGH = "FOR VALUES FROM (100) TO (200)"
UNLOGGED = {
    "truncated": "TRUNCATE high",
    "dropped": "DROP TABLE high",
    "attached": """CREATE TABLE rest (LIKE accounts); INSERT INTO rest VALUES (500, 1);
                   ALTER TABLE accounts ATTACH PARTITION rest DEFAULT""",
    "written-while-detached": f"""ALTER TABLE accounts DETACH PARTITION high; UPDATE high SET n = 0;
                                  ALTER TABLE accounts ATTACH PARTITION high {HIGH}""",
    "made-and-dropped": """CREATE TABLE rest PARTITION OF accounts DEFAULT; INSERT INTO accounts VALUES (500, 1);
                           DROP TABLE rest""",
}


@pytest.mark.parametrize("change", UNLOGGED)
def test_a_change_of_partitions_that_the_log_lacks_is_followed(lake, partitioned, change):
    workload = write_workload(lake, partitioned.mirror())
    run(lake, workload)
    partitioned.sql(*UNLOGGED[change].split(";"))
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == partitioned.rows()


def test_a_partition_that_is_tracked_beside_its_table_is_not_silently_left_behind(lake, partitioned):
    workload = write_workload(lake, partitioned.mirror(), partitioned.mirror("low", "low"))
    lake.call("run", workload, status=None)
    partitioned.sql("UPDATE accounts SET n = 0")
    done = lake.call("run", workload, status=None)
    if done.returncode == 0:
        assert lake.rows("SELECT id, n FROM low") == partitioned.sql("SELECT id, n FROM low")
    else:
        assert "partition" in done.stderr


IDENTITIES = {
    "full": "ALTER TABLE accounts REPLICA IDENTITY FULL",
    "index-beside-key": """CREATE UNIQUE INDEX own ON accounts (n, id);
                           ALTER TABLE accounts REPLICA IDENTITY USING INDEX own""",
}


@pytest.mark.parametrize("identity", IDENTITIES)
def test_another_replica_identity_gives_the_same_rows(lake, db, identity):
    db.sql(IDENTITIES[identity])
    workload = db.all_tasks(lake)
    run(lake, workload)
    db.sql(*CHANGES)
    run(lake, workload)
    db.check_all(lake)


def test_a_generated_column_is_left_out_with_a_notice(lake, db):
    db.sql("CREATE TABLE doubled (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (n * 2) STORED, n int)")
    workload = write_workload(lake, db.mirror("doubled"))
    assert any("left out: twice" in notice for notice in run(lake, workload)["mirror"]["notices"])
    db.sql("INSERT INTO doubled (id, n) VALUES (1, 5)")
    run(lake, workload)
    assert lake.rows("SELECT * FROM mirror") == [(1, 5)]


def test_tracking_never_stops_the_tables_own_writers(lake, db):
    # PostgreSQL 18 refuses updates of such a table once it is in a publication.
    db.sql("ALTER TABLE accounts ADD twice int GENERATED ALWAYS AS (n * 2) STORED, REPLICA IDENTITY FULL")
    workload = write_workload(lake, db.mirror())
    done = lake.call("run", workload, status=None)
    db.sql(*CHANGES)
    if done.returncode != 0:
        db.sql(cure_in(done.stderr))
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_odd_names_are_kept(lake, db):
    table = '"My Shop"."Order.""Lines"""'
    db.sql(
        'CREATE SCHEMA "My Shop"',
        f'CREATE TABLE {table} ("Key `1`" int PRIMARY KEY, "select" int, "a.b ""c""" text)',
        f"INSERT INTO {table} SELECT * FROM accounts",
    )
    kept = db.mirror(table, "kept") | {"source": "SELECT * FROM source", "on": ["Key `1`"]}
    workload = write_workload(lake, db.mirror(table), kept)
    run(lake, workload)
    db.sql(f'UPDATE {table} SET "select" = 0')
    run(lake, workload)
    query = 'SELECT `Key ``1```, `select`, `a.b "c"` FROM {}'
    assert lake.select(query.format("mirror"), query.format("kept")) == [db.sql(f"SELECT * FROM {table}")] * 2
