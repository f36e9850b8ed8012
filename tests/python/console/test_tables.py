from playwright.sync_api import expect

from . import orders
from .browsing import cells, fact


def test_a_table_shows_its_branches_partitioning_and_comments(console, client):
    client.sql(
        "CREATE NAMESPACE shop",
        "CREATE TABLE shop.orders (id BIGINT COMMENT 'From the till', at TIMESTAMP)"
        " PARTITIONED BY (bucket(4, id)) COMMENT 'One row for each sale'",
        "INSERT INTO shop.orders VALUES (1, NULL)",
        "ALTER TABLE shop.orders CREATE TAG opening",
        "ALTER TABLE shop.orders CREATE BRANCH audit",
        "INSERT INTO shop.orders.branch_audit VALUES (2, NULL)",
    )
    console.open_table("shop", "orders")
    snapshots = console.region("Snapshots").get_by_role("listitem")
    expect(snapshots.locator(".badge")).to_have_text(["Branch audit", "Current", "Tag opening"])
    expect(snapshots.first).to_contain_text("Branch audit")
    expect(fact(console.region("Properties"), "Partitioned by")).to_have_text("bucket(4, id)")
    expect(console.region("Columns")).to_contain_text("From the till")
    expect(console.page.get_by_role("paragraph").filter(has_text="One row for each sale")).to_be_visible()


def test_a_table_lists_broken_untracked_and_joining_tasks(console, client):
    orders.create_tables(client)
    client.sql("CREATE TABLE shop.other (id BIGINT)", "CREATE TABLE shop.copy (id BIGINT)")
    client.put_workload("broken", orders.SQL_TASK)
    client.run("broken")
    client.sql("DROP TABLE shop.orders", "CREATE TABLE shop.orders (id BIGINT, item STRING)")
    client.sql("INSERT INTO shop.orders VALUES (3, 'tent')")
    joining = {"track": {"table": "other"}, "sql": "INSERT INTO copy SELECT id FROM other JOIN orders USING (id)"}
    client.put_workload("joining", orders.TRACKING | joining)
    client.put_workload("untracked", {"name": "clear", "sql": "DELETE FROM shop.orders WHERE id < 0"})

    console.open_table("shop", "orders")
    assert sorted(cells(console.region("Workloads").get_by_role("table"))) == [
        ("broken", "apply", "Tracks it", "—", "Broken"),
        ("joining", "apply", "Reads all of it", "—", "Not tracked"),
        ("untracked", "clear", "Writes it", "—", "Not tracked"),
    ]
    expect(console.alert).to_contain_text("broken / apply cannot go on")
    expect(console.alert).to_contain_text("“Full refresh”")
