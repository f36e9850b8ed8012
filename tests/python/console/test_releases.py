"""Changing what a workload runs, and trying the change first."""

from playwright.sync_api import expect

from . import orders
from .browsing import cells, expect_counts


def upload_versions(client, builtins, *names):
    for name in names:
        client.upload("mine", (builtins / f"{name}.wasm").read_bytes())


def open_component(console):
    console.go("Components")
    console.link("mine").click()
    expect(console.heading).to_have_text("mine")


def version(console, number):
    return console.region("Versions").get_by_role("row").filter(has_text=f"Version {number}")


def test_a_promotion_names_its_workloads_and_is_forced_only_after_a_refusal(console, client, builtins):
    orders.create_tables(client)
    upload_versions(client, builtins, "upsert", "scd2")
    client.put_workload("follower", orders.component_task("mine"))
    client.put_workload("stayer", orders.component_task("mine@1"))

    open_component(console)
    console.button("Promote", version(console, 2)).click()
    expect(console.dialog.get_by_role("definition")).to_have_text(["follower", "stayer, at version 1"])
    expect(console.field("Go ahead all the same")).to_be_hidden()
    console.button("Promote", console.dialog).click()
    expect(console.alert).to_contain_text("follower")
    assert client.get("components/mine")["promoted"] == 1
    console.field("Go ahead all the same").check()
    console.button("Promote", console.dialog).click()
    expect(console.page.get_by_text("for 1 workload. stayer stays pinned to version 1.")).to_be_visible()
    assert client.get("components/mine")["promoted"] == 2


def test_a_stale_page_does_not_roll_back_to_another_version(console, client, builtins):
    upload_versions(client, builtins, "upsert", "scd2", "cdc")
    client.post("components/mine/promote", {"version": 2})
    open_component(console)
    client.post("components/mine/promote", {"version": 3})

    console.button("Roll back to version 1").click()
    console.button("Roll back", console.dialog).click()
    expect(console.alert).to_contain_text("The component has changed since this page was loaded")
    expect(console.field("Go ahead all the same")).to_be_hidden()
    assert client.get("components/mine")["promoted"] == 3


def test_a_dry_run_on_the_last_commits_shows_how_two_versions_differ(console, client, builtins):
    orders.create_tables(client)
    client.sql("ALTER TABLE shop.stock ADD COLUMNS (start_date TIMESTAMP, end_date TIMESTAMP, is_current BOOLEAN)")
    upload_versions(client, builtins, "upsert", "scd2")
    client.put_workload("stock", orders.component_task("mine") | {"track": {"table": "orders", "reads": "changes"}})
    client.run("stock")
    client.sql("INSERT INTO shop.orders VALUES (3, 'tent')")
    client.run("stock")

    open_component(console)
    console.button("Dry run", version(console, 2)).click()
    console.field("Last commits to try").fill("1")
    console.button("Start dry run").click()
    console.expect_run("Succeeded")
    own, tried = (cells(table) for table in console.region("Difference").get_by_role("table").all())
    assert own == [("3", "tent", "NULL", "NULL", "NULL")]
    assert [(row[0], row[-1]) for row in tried] == [("3", "true")]


def test_a_shared_component_is_listed_and_offered(console, server, client, builtins):
    server.operator.upload("common", (builtins / "upsert.wasm").read_bytes())
    try:
        console.go("Components")
        expect(console.region("Shared by the operator")).to_contain_text("shared:common")
        console.go("Workloads")
        console.button("New workload").click()
        console.field("WebAssembly component").check()
        console.field("Component").focus()
        expect(console.page.locator("option[value='shared:common@1']")).to_have_count(1)
    finally:
        server.operator.delete("components/common")


def test_an_earlier_revision_is_restored(console, client):
    orders.create_tables(client)
    first = client.put_workload("stock", orders.SQL_TASK, retries=7)["spec"]
    client.put_workload("stock", orders.SQL_TASK, status=200)
    console.open_workload("stock")
    rows = console.region("Revisions").get_by_role("row")
    console.button("Restore", rows.last).click()
    expect(console.dialog).to_contain_text('"retries": 7')
    console.button("Restore revision").click()
    expect(rows.nth(1).get_by_role("cell")).to_contain_text(["Revision 3", "just now", "Revision 1"])
    assert client.get("workloads/stock")["spec"] == first


def test_a_run_is_bounded_and_an_interval_is_replayed(console, client):
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK)
    client.run("stock")
    client.sql("INSERT INTO shop.orders VALUES (3, 'tent')", "INSERT INTO shop.orders VALUES (4, 'map'), (5, 'pot')")

    console.open_workload("stock")
    console.button("Start with options").click()
    console.fill({"Most commits": "1", "Most MiB": "5", "Deadline": "5m"})
    console.button("Start run").click()
    console.expect_run("Succeeded")
    expect_counts(console.region("Rows"), read=1, inserted=1)

    console.open_workload("stock")
    console.button("Start with options").click()
    console.field("An old interval again").check()
    console.fill({"After": "1", "Up to and including": "2"})
    console.button("Start run").click()
    console.expect_run("Succeeded")
    expect_counts(console.region("Rows"), read=1, updated=1)


def test_a_failing_batch_is_saved_on_request_and_downloaded(console, client):
    orders.create_tables(client)
    client.sql("INSERT INTO shop.orders SELECT id, 'peg' FROM range(3, 1000)")
    client.put_workload("stock", orders.component_task("builtin:upsert") | {"limits": {"output": "16"}})
    console.start("stock", "Failed")
    console.button("Download the failing batch").click()
    expect(console.page.get_by_text("No batch is kept for this task")).to_be_visible()

    console.open_workload("stock")
    console.button("Start with options").click()
    console.field("Save the batch on which a component fails").check()
    console.button("Start run").click()
    console.expect_run("Failed")
    with console.page.expect_download() as download:
        console.button("Download the failing batch").click()
    saved = client.request("GET", f"runs/{client.runs('stock')[-1]['id']}/batch?task=apply")
    assert (saved.status_code, saved.content) == (200, download.value.path().read_bytes())
