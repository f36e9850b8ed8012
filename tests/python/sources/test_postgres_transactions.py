"""What a task sees of one transaction, however large it is."""

from support.postgres_source import TARGETS, large, run, write_workload

pytest_plugins = ["support.postgres_source"]

CHANGES_OF_A_CHUNK = 32_768


def test_a_transaction_gives_only_its_net_effect_on_each_key(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.feed(start="now"))
    run(lake, workload)
    digests = dict(db.sql("SELECT id, md5(doc) FROM accounts"))
    db.sql(
        """UPDATE accounts SET n = 11 WHERE id = 1; UPDATE accounts SET n = 12 WHERE id = 1;
           UPDATE accounts SET n = 21 WHERE id = 2; DELETE FROM accounts WHERE id = 2;
           UPDATE accounts SET id = 7 WHERE id = 3; UPDATE accounts SET id = 8 WHERE id = 7;
           INSERT INTO accounts VALUES (20, 1), (21, 1);
           UPDATE accounts SET n = 2 WHERE id = 20; DELETE FROM accounts WHERE id = 21"""
    )
    run(lake, workload)
    assert lake.rows("SELECT id, n, change, doc FROM feed") == [
        (1, 10, "update_preimage", digests[1]),
        (1, 12, "update_postimage", digests[1]),
        (2, 20, "delete", digests[2]),
        (3, 30, "delete", digests[3]),
        (8, 30, "insert", digests[3]),
        (20, 2, "insert", None),
    ]


def test_a_transaction_of_several_chunks_is_applied_whole(lake, db):
    count = CHANGES_OF_A_CHUNK // 3
    db.sql(f"INSERT INTO accounts SELECT id, 1, 'short' FROM generate_series(101, {count}) id")
    workload = db.all_tasks(lake)
    run(lake, workload)
    db.sql(
        f"""INSERT INTO accounts SELECT id, 1, {large()} FROM generate_series(6, 9) id;
            UPDATE accounts SET n = n + 1;
            UPDATE accounts SET id = -id;
            UPDATE accounts SET n = n + 2;
            DELETE FROM accounts WHERE id % 4 = 0;
            UPDATE accounts SET id = -id WHERE id % 3 <> 0;
            UPDATE accounts SET n = n + 3;
            INSERT INTO accounts SELECT id, 5 FROM generate_series(4, {count}, 8) id;
            UPDATE accounts SET n = n + 4""",
        "UPDATE accounts SET n = n + 5 WHERE abs(id) < 200",
    )
    run(lake, workload)
    db.check_all(lake)


def test_cdc_with_a_query_follows_keys_that_change_places(lake, db):
    query = "SELECT id, n * 2 AS n, md5(doc) AS doc, _change_type FROM source"
    lake.sql("CREATE TABLE mirror (id INT, n INT, doc STRING)")
    workload = write_workload(lake, db.mirror() | {"source": query, "on": ["id"], "create": False})
    run(lake, workload)
    moves = [(1, -1), (2, 1), (-1, 2)]
    db.sql(
        "; ".join(f"UPDATE accounts SET id = {new} WHERE id = {old}" for old, new in moves),
        "DELETE FROM accounts WHERE id = 3; INSERT INTO accounts VALUES (3, 33)",
    )
    for statement in ["SELECT", "TRUNCATE accounts; INSERT INTO accounts VALUES (1, 1), (9, 9)"]:
        db.sql(statement)
        run(lake, workload)
        assert lake.rows("SELECT * FROM mirror") == db.sql("SELECT id, n * 2, md5(doc) FROM accounts")


def test_a_truncate_alone_empties_every_target(lake, db):
    workload = db.all_tasks(lake)
    run(lake, workload)
    for statement in ["TRUNCATE accounts", "INSERT INTO accounts VALUES (1, 1)"]:
        db.sql(statement)
        run(lake, workload)
        db.check_all(lake)
