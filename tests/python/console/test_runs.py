from playwright.sync_api import expect

from . import orders
from .browsing import cells, expect_counts


def test_a_failure_shows_on_the_run_and_in_the_graph(console, client):
    orders.create_tables(client)
    broken = {
        "name": "divide",
        "after": "apply",
        "sql": "INSERT INTO shop.stock SELECT id DIV 0, item FROM shop.orders",
    }
    last = {"name": "clear", "after": "divide", "sql": "DELETE FROM shop.stock"}
    client.put_workload("stock", orders.SQL_TASK, broken, last)

    console.start("stock", "Failed")
    expect(console.alert.first).to_contain_text("Task divide failed")
    failed = console.region("Task divide")
    expect(failed.get_by_role("alert")).to_contain_text("zero")
    expect(console.region("Write state", failed)).to_contain_text("Not published")
    console.open_workload("stock")
    boxes = console.page.get_by_role("group", name="Task graph").locator(".task title")
    expect(boxes).to_have_text(["apply: succeeded", "divide: failed", "clear: skipped"])


def test_a_run_counts_the_rows_that_failed_each_expectation(console, client):
    orders.create_tables(client)
    screening = {"expect": {"has_id": "id IS NOT NULL", "is_blunt": "item <> 'axe'"}, "rejects": "refused"}
    client.put_workload("stock", orders.SQL_TASK | screening)
    console.start("stock")
    assert cells(console.region("Expectations").get_by_role("table")) == [("has_id", "0"), ("is_blunt", "1")]
    expect(console.region("Rejects")).to_contain_text("is_blunt")

    # The run's own revision says where its rejects are.
    client.put_workload("stock", orders.SQL_TASK | {"name": "renamed", "id": "apply"}, status=200)
    console.page.reload()
    expect(console.region("Rejects")).to_contain_text("is_blunt")


def test_a_full_refresh_starts_only_once_it_is_confirmed(console, client):
    orders.create_tables(client)
    other = {"name": "other", "create": True, "sql": "INSERT INTO shop.other SELECT 1 AS n"}
    client.put_workload("stock", orders.SQL_TASK, other)
    client.run("stock")
    client.sql("INSERT INTO shop.stock VALUES (3, 'stray')")

    console.open_workload("stock")
    console.button("Full refresh").click()
    console.button("Cancel", console.dialog).click()
    assert len(client.items("runs")) == 1

    console.button("Full refresh").click()
    console.field("Tasks to refresh").select_option("apply")
    console.button("Start full refresh").click()
    console.expect_run("Succeeded")
    assert client.rows("SELECT id FROM shop.stock ORDER BY id") == [(1,), (2,)]
    assert client.rows("SELECT count(*) FROM shop.other") == [(1,)]


def test_an_open_run_can_be_cancelled(console, client):
    orders.create_tables(client)
    client.put_workload("endless", {"name": "count", "sql": f"INSERT INTO shop.stock (id) {orders.ENDLESS_QUERY}"})
    console.start("endless", "Running")
    console.button("Cancel run").click()
    expect(console.button("Start again")).to_be_visible()
    console.expect_run("Cancelled")


def test_a_position_is_marked_on_its_snapshot_and_can_be_reset(console, client):
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK)
    read = client.run("stock")["tasks"][0]["source"]["to_snapshot"]
    client.sql("INSERT INTO shop.orders VALUES (3, 'tent')")

    console.open_table("shop", "orders")
    newer, older = console.region("Snapshots").get_by_role("listitem").all()
    expect(older).to_contain_text(read)
    expect(older).to_contain_text("stock / apply has read up to here")
    expect(newer).to_contain_text("Current")
    expect(newer.get_by_role("link")).to_have_count(0)
    assert cells(console.region("Columns").get_by_role("table")) == [("id", "bigint"), ("item", "string")]

    older.get_by_role("link").click()
    positions = console.region("Tasks").get_by_role("table")
    assert cells(positions)[0][:5] == ("apply", "shop.orders", "shop.stock", read, "1 snapshot")
    console.button("Dry run").click()
    console.expect_run("Succeeded")
    expect_counts(console.region("Rows"), read=1, inserted=1)
    assert cells(console.page.get_by_role("table", name="First rows to insert")) == [("3", "tent")]

    console.open_workload("stock")
    console.button("Reset").click()
    console.field("The next run reads").select_option("now")
    console.button("Reset progress").click()
    expect(positions).to_contain_text("Up to date")
    assert client.run("stock")["tasks"][0]["write_state"] == "unchanged"
    assert client.rows("SELECT count(*) FROM shop.stock") == [(2,)]


def test_older_snapshots_are_a_page_away(console, client):
    orders.create_tables(client)
    client.sql(*["INSERT INTO shop.orders VALUES (3, 'tent')"] * 21)
    ids = [snapshot["id"] for snapshot in client.items("catalogs/local/namespaces/shop/tables/orders/snapshots")]
    console.open_table("shop", "orders")
    shown = console.region("Snapshots").locator("code")
    expect(shown).to_have_text(ids[:20])
    console.button("Older").click()
    expect(shown).to_have_text(ids[20:])
    expect(console.button("Older")).to_be_disabled()
    console.button("Newer").click()
    expect(shown).to_have_text(ids[:20])
