import json

from playwright.sync_api import expect

from . import orders


def edit(console, name):
    console.open_workload(name)
    console.button("Edit").click()
    expect(console.heading).to_have_text("Edit workload")


def test_editing_changes_only_what_was_edited(console, client):
    orders.create_tables(client)
    unshown = {"id": "first-name", "limits": {"memory": "64MB"}, "rejects": "refused", "max_rejects": 2**53 + 1}
    first = orders.component_task("builtin:upsert") | unshown | {"on": "id", "latest": {"key": ["coalesce(id, 0)"]}}
    second = {"name": "copy", "after": "apply", "sql": "INSERT INTO shop.stock SELECT * FROM shop.stock WHERE false"}
    spec = client.put_workload("stock", first, second, id="older-name", schedule="0 3 1 1 *")["spec"]

    edit(console, "stock")
    console.field("Retries").fill("3")
    task = console.region("Task 1")
    console.field("SQL", task).check()
    console.field("WebAssembly component", task).check()
    console.field("Track progress for a source table", task).uncheck()
    console.field("Track progress for a source table", task).check()
    console.button("Edit as JSON").click()
    written = json.loads(console.field("Workload as JSON").input_value())
    assert written == spec | {"retries": 3}

    console.field("Workload as JSON").fill("{")
    console.button("Edit in the form").click()
    console.field("Workload as JSON").fill(json.dumps(written | {"timeout": "10m"}))
    console.button("Edit in the form").click()
    expect(console.field("Timeout")).to_have_value("10m")
    console.field("Task name", console.region("Task 1")).fill("upsert")
    console.field("Task name", console.region("Task 2")).fill("duplicate")
    console.button("Save").click()
    expect(console.heading).to_have_text("stock")

    # A renamed task keeps its progress by its id, and its dependents follow it.
    tasks = [first | {"name": "upsert"}, second | {"name": "duplicate", "id": "copy", "after": ["upsert"]}]
    assert client.get("workloads/stock")["spec"] == spec | {"retries": 3, "timeout": "10m", "task": tasks}


def test_an_edit_does_not_overwrite_a_newer_one(console, client):
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK)
    edit(console, "stock")
    newer = client.put_workload("stock", orders.SQL_TASK, retries=9, status=200)["spec"]
    console.field("Retries").fill("1")
    console.button("Save").click()
    expect(console.alert).to_contain_text("It was not saved")
    assert client.get("workloads/stock")["spec"] == newer


def test_a_scheduled_workload_of_two_tasks_is_mended_and_created(console, client):
    orders.create_tables(client)
    console.go("Workloads")
    console.button("New workload").click()
    console.field("On a schedule").check()
    console.fill({"Name": "yearly", "Cron line": "0 3 1 1 *", "Time zone": "Europe/Oslo", "Retry delay": "1s"})
    console.field("Overlap").select_option("skip")
    console.fill({"Task name": "clear", "Statement": "DELETE FROM shop.stok"})
    console.button("Add task").click()
    task = console.region("Task 2")
    console.field("WebAssembly component", task).check()
    console.field("Track progress for a source table", task).check()
    console.field("clear", task).check()
    console.field("Reads", task).select_option("changes")
    console.field("First run reads", task).select_option("after_time")
    console.fill({"Task name": "apply", "Namespace": "shop", "Component": "builtin:upsert"}, task)
    console.fill({"Target table": "stock", "Key columns": "id"}, task)
    console.fill({"Source table": "orders", "Time": "2020-01-01", "Latest row for each": "id, nvl(item, ',')"}, task)

    console.go("Workloads")
    console.button("New workload").click()
    console.button("Validate").click()
    expect(console.alert).to_contain_text("Task clear")
    expect(console.alert).to_contain_text("stok")
    console.field("Statement").fill("DELETE FROM shop.stock")
    console.field("Config", task).fill('{"version_column": "item"}')
    console.button("Validate").click()
    expect(console.alert.last).to_contain_text("version_column")
    console.button("Edit as JSON").click()
    written = json.loads(console.field("Workload as JSON").input_value())
    assert written["task"][1]["config"] == {"version_column": "item"}
    console.button("Edit in the form").click()
    console.field("Config", task).fill("")
    console.button("Create").click()
    expect(console.heading).to_have_text("yearly")

    applying = orders.component_task("builtin:upsert") | {
        "after": ["clear"],
        "track": {"table": "orders", "reads": "changes", "start": {"after_time": "2020-01-01"}},
        "latest": {"key": ["id", "nvl(item, ',')"]},
    }
    timing = {"schedule": "0 3 1 1 *", "timezone": "Europe/Oslo", "overlap": "skip", "retry_delay": "1s"}
    tasks = [{"name": "clear", "sql": "DELETE FROM shop.stock"}, applying]
    maintenance = {"expire_after": "1h", "keep_snapshots": 100}
    assert (
        client.get("workloads/yearly")["spec"] == {"name": "yearly", "maintenance": maintenance, "task": tasks} | timing
    )


def test_maintenance_is_turned_on_edited_and_turned_off(console, client):
    orders.create_tables(client)
    spec = client.put_workload("stock", orders.SQL_TASK)["spec"]

    def saved():
        console.button("Save").click()
        expect(console.heading).to_have_text("stock")
        return client.get("workloads/stock")["spec"]

    edit(console, "stock")
    switch = console.region("Maintenance").get_by_role("checkbox")
    expect(switch).not_to_be_checked()
    switch.check()
    console.fill({"Snapshots to keep": "5", "Every": "6h"})
    switch.uncheck()
    switch.check()
    assert saved() == spec | {"maintenance": {"expire_after": "1h", "keep_snapshots": 5, "every": "6h"}}

    edit(console, "stock")
    expect(console.field("Every")).to_have_value("6h")
    switch.uncheck()
    assert saved() == spec


def test_editing_keeps_the_keys_of_a_pipeline(console, client):
    orders.create_tables(client)
    task = orders.TRACKING | {
        "namespace": "${space}",
        "sql": "AUTO CDC INTO items FROM orders KEYS (id) SEQUENCE BY item",
        "limits": {"memory": "64MB"},
        "keep_events": "forever",
        "create": True,
        "columns": "id BIGINT, item STRING",
        "partitioned_by": "bucket(4, id)",
        "properties": {"format-version": "3"},
        "expect": {"positive": "id > :least"},
        "on_error": "reject",
        "rejects": "refused",
    }
    spec = client.put_workload("items", task, vars={"space": "shop", "least": 0}, maintenance={})["spec"]

    edit(console, "items")
    console.field("WebAssembly component").check()
    console.field("SQL").check()
    console.field("Track progress for a source table").uncheck()
    console.field("Track progress for a source table").check()
    console.field("Retries").fill("2")
    console.button("Save").click()
    expect(console.heading).to_have_text("items")
    assert client.get("workloads/items")["spec"] == spec | {"retries": 2}
