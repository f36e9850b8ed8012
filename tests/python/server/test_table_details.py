"""What the API shows of a table beside its columns: partitioning, comments, branches and who reads it."""

import shop
from shop import ADD_UP

TABLES = "catalogs/local/namespaces/default/tables"


def positions(client, table: str) -> dict[str, dict]:
    return {position["task"]: position for position in client.get(f"{TABLES}/{table}")["positions"]}


def test_partitioning_and_comments(client):
    columns = "(id BIGINT COMMENT 'the key', ts TIMESTAMP, region STRING)"
    client.sql(f"CREATE TABLE t {columns} PARTITIONED BY (days(ts), bucket(4, id), region) COMMENT 'Orders'")
    table = client.get(f"{TABLES}/t")
    assert (table["partitioning"], table["comment"]) == (["day(ts)", "bucket(4, id)", "region"], "Orders")
    assert [column["comment"] for column in table["columns"]] == ["the key", None, None]
    assert client.get(f"{TABLES}/payments").items() >= {"partitioning": [], "comment": None}.items()


def test_a_snapshot_names_the_branches_that_hold_it_and_its_tags(client):
    client.sql(
        "ALTER TABLE payments CREATE BRANCH audit",
        "ALTER TABLE payments CREATE TAG first",
        "INSERT INTO payments.branch_audit VALUES (3, 30)",
        shop.payment((4, 40)),
        shop.payment((5, 50)),
    )
    fourth = shop.snapshots(client, "payments")[2]["id"]
    client.sql(f"CALL system.rollback_to_snapshot('payments', {fourth})")
    found = [(each["branches"], each["tags"]) for each in shop.snapshots(client, "payments")]
    assert found == [(["main", "audit"], ["first"]), (["audit"], []), (["main"], []), ([], [])]


def test_untracked_tasks_and_those_that_only_join_a_table_are_listed(client):
    client.sql("CREATE TABLE rates (id BIGINT, rate BIGINT)", "CREATE TABLE unrelated (id BIGINT)")
    joining = ADD_UP | {"sql": "INSERT INTO balances SELECT id, n * rate FROM payments JOIN rates USING (id)"}
    client.put_workload("w", joining, shop.UNTRACKED)

    def roles(table):
        return {task: (each["role"], each["tracks"], each["error"]) for task, each in positions(client, table).items()}

    assert roles("payments") == {"add": ("source", True, None), "copy": ("reader", False, None)}
    assert roles("balances") == {"add": ("target", True, None), "copy": ("target", False, None)}
    assert roles("rates") == {"add": ("reader", True, None)}
    assert roles("unrelated") == {}


def test_a_task_whose_progress_cannot_be_read_is_listed_with_its_error(client):
    client.put_workload("w", ADD_UP)
    client.run("w")
    client.sql("DROP TABLE payments", shop.TABLES[0])
    for table, role in [("payments", "source"), ("balances", "target")]:
        position = positions(client, table)["add"]
        assert (position["role"], position["error"]["kind"]) == (role, "progress")


def test_a_position_says_what_kind_of_source_it_counts(client):
    landing = client.folder / "warehouse/landing"
    landing.mkdir()
    load = {"name": "load", "track": {"files": str(landing)}, "sql": "INSERT INTO balances SELECT * FROM source"}
    (landing / "a.csv").write_text(shop.FIRST_PAYMENTS_CSV)
    client.put_workload("w", ADD_UP, load, shop.UNTRACKED)
    kinds = {task: position["kind"] for task, position in positions(client, "balances").items()}
    assert kinds == {"add": "iceberg", "load": "files", "copy": None}
