import json

from playwright.sync_api import expect

from . import orders


def test_editing_changes_only_what_was_edited(console, client):
    orders.create_tables(client)
    unshown = {"id": "first-name", "limits": {"memory": "64MB"}, "rejects": "refused", "max_rejects": 2**53 + 1}
    first = orders.component_task("builtin:upsert") | unshown | {"on": "id", "latest": {"key": ["coalesce(id, 0)"]}}
    second = {"name": "copy", "after": "apply", "sql": "INSERT INTO shop.stock SELECT * FROM shop.stock WHERE false"}
    spec = client.put_workload("stock", first, second, id="older-name", schedule="0 3 1 1 *")["spec"]

    console.edit("stock")
    console.field("Retries").fill("3")
    task = console.region("Task 1")
    console.field("SQL", task).check()
    console.field("WebAssembly component", task).check()
    console.field("Track progress for a source table", task).uncheck()
    console.field("Track progress for a source table", task).check()
    console.button("Edit as JSON").click()
    written = json.loads(console.code("Workload as JSON"))
    assert written == spec | {"retries": 3}

    console.fill({"Workload as JSON": "{"})
    console.button("Edit in the form").click()
    console.fill({"Workload as JSON": json.dumps(written | {"timeout": "10m"})})
    console.button("Edit in the form").click()
    expect(console.field("Timeout")).to_have_value("10m")
    console.field("Task name", console.region("Task 1")).fill("upsert")
    console.field("Task name", console.region("Task 2")).fill("duplicate")
    console.button("Save").click()
    expect(console.heading).to_have_text("stock")

    # A renamed task keeps its progress by its id, and its dependents follow it.
    tasks = [first | {"name": "upsert"}, second | {"name": "duplicate", "id": "copy", "after": ["upsert"]}]
    assert client.get("workloads/stock")["spec"] == spec | {"retries": 3, "timeout": "10m", "task": tasks}


def test_a_draft_outlasts_a_reload_and_a_lost_race(console, client):
    orders.create_tables(client)
    spec = client.put_workload("stock", orders.SQL_TASK)["spec"]
    console.edit("stock")
    console.fill({"Retries": "1", "Statement": f"{orders.MERGE} -- mine"})
    console.field("Overlap").select_option("skip")
    console.page.reload()
    expect(console.field("Retries")).to_have_value("1")

    newer = client.put_workload("stock", orders.SQL_TASK, retries=9, status=200)["spec"]
    console.button("Save").click()
    expect(console.alert).to_contain_text("It was not saved")
    expect(console.alert).to_contain_text("Revision 2 was saved while you edited revision 1")
    assert client.get("workloads/stock")["spec"] == newer

    console.page.reload()
    console.button("Save over revision 2").click()
    expect(console.heading).to_have_text("stock")
    mine = {"retries": 1, "overlap": "skip", "task": [orders.SQL_TASK | {"sql": f"{orders.MERGE} -- mine"}]}
    assert client.get("workloads/stock")["spec"] == spec | mine


def test_a_save_and_a_start_whose_answers_are_lost_happen_once(console, client):
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK)
    console.edit("stock")
    console.field("Retries").fill("1")
    with console.losing_the_answer("**/workloads/stock?*"):
        console.button("Save").click()
        expect(console.alert).to_contain_text("It may not be saved")
    console.save("stock")
    assert client.get("workloads/stock")["revision"] == 2

    with console.losing_the_answer("**/workloads/stock/runs"):
        console.button("Start").click()
        expect(console.alert).to_contain_text("did not answer")
    console.button("Start").dblclick()
    console.expect_run("Succeeded")
    assert len(client.runs("stock")) == 1


def test_a_workload_made_again_under_its_old_name_is_said_to_have_progress(console, client):
    orders.create_tables(client)
    spec = client.put_workload("stock", orders.SQL_TASK)["spec"]
    client.run("stock")
    client.delete("workloads/stock")

    console.go("Workloads")
    console.button("New workload").click()
    console.button("Edit as JSON").click()
    console.fill({"Workload as JSON": json.dumps(spec)})
    console.button("Create").click()
    expect(console.region("Validation")).to_contain_text("the target already has progress")
    expect(console.region("Validation")).to_contain_text("whatever “First run reads” says")
    assert client.items("workloads") == []
    console.button("Create").click()
    expect(console.heading).to_have_text("stock")


def test_errors_name_the_fields_of_the_form_and_leave_users_names_alone(console, client):
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK | {"name": "target"})
    client.run("stock")
    client.sql("UPDATE shop.orders SET item = 'pick'")
    console.start("stock", "Failed")
    expect(console.alert).to_contain_text("Set “Reads” to “The change feed”")
    expect(console.alert).to_contain_text("“Pass over overwrites too”")

    console.edit("stock")
    console.field("Most rejects").fill("5")
    console.button("Save").click()
    expect(console.alert).to_contain_text("task target: “Most rejects” needs “Rejects table”")
    console.button("Go to Most rejects").click()
    expect(console.field("Most rejects")).to_be_focused()


def test_expectations_a_new_target_and_alerts_are_set_in_the_form(console, client):
    orders.create_tables(client)
    spec = client.put_workload("stock", orders.SQL_TASK)["spec"]
    client.call("PUT", "secrets/hook", "http://127.0.0.1:9/hooks/stock")
    console.edit("stock")
    for name, condition in [("dropped", "false"), ("has_id", "id IS NOT NULL")]:
        console.button("Add expectation").click()
        console.field("Expectation name").last.fill(name)
        console.field("Condition").last.fill(condition)
    console.button("Remove expectation").first.click()
    console.field("Create the target if it is missing").check()
    console.field("Call a webhook when a run fails").check()
    console.fill({"Partitioned by": "bucket(4, id), item", "Webhook address": "http://127.0.0.1:9/elsewhere"})
    console.button("Save").click()
    expect(console.alert).to_contain_text("“Webhook address”")
    console.field("The address is").select_option("secret")
    console.fill({"Secret with the address": "hook", "Also at a lag of": "10h"})
    console.save("stock")

    keys = {"expect": {"has_id": "id IS NOT NULL"}, "create": True, "partitioned_by": ["bucket(4, id)", "item"]}
    notify = {"url": {"secret": "hook"}, "lag": "10h"}
    assert client.get("workloads/stock")["spec"] == spec | {"notify": notify, "task": [orders.SQL_TASK | keys]}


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
    console.fill({"Statement": "DELETE FROM shop.stock"})
    console.fill({"Config": '{"version_column": "item"}'}, task)
    console.button("Validate").click()
    expect(console.alert.last).to_contain_text("version_column")
    console.button("Edit as JSON").click()
    written = json.loads(console.code("Workload as JSON"))
    assert written["task"][1]["config"] == {"version_column": "item"}
    console.button("Edit in the form").click()
    console.fill({"Config": ""}, task)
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

    console.edit("stock")
    switch = console.region("Maintenance").get_by_role("checkbox")
    expect(switch).not_to_be_checked()
    switch.check()
    console.fill({"Snapshots to keep": "5", "Every": "6h"})
    switch.uncheck()
    switch.check()
    assert saved() == spec | {"maintenance": {"expire_after": "1h", "keep_snapshots": 5, "every": "6h"}}

    console.edit("stock")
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

    console.edit("items")
    console.field("WebAssembly component").check()
    console.field("SQL").check()
    console.field("Track progress for a source table").uncheck()
    console.field("Track progress for a source table").check()
    console.field("Retries").fill("2")
    console.button("Save").click()
    expect(console.heading).to_have_text("items")
    assert client.get("workloads/items")["spec"] == spec | {"retries": 2}
