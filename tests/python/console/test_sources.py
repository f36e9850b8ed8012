import json

from playwright.sync_api import expect

from .browsing import fact

KINDS = ["delta", "postgres", "iceberg", "files"]


def landing_folder(client):
    """Below the root of the tenant's own catalog."""
    folder = client.folder / "warehouse/landing"
    folder.mkdir(parents=True)
    (folder / "first.csv").write_text("id;item\n1;rope\ntwo;axe\n")
    return folder


def test_a_task_on_files_is_made_in_the_form_and_its_progress_is_told_in_files(console, client):
    folder = landing_folder(client)
    statement = "INSERT INTO orders SELECT * FROM landed"
    console.go("Workloads")
    console.button("New workload").click()
    console.fill({"Name": "orders", "Task name": "land", "Statement": statement, "Rejects table": "bad_lines"})
    console.field("Create the target if it is missing").check()
    console.field("Track progress for a source table").check()
    console.field("Source table").fill("left_behind")
    console.field("Kind of source").select_option("files")
    console.field("Rows that cause errors").select_option("reject")
    console.fill({"Folder or pattern": str(folder), "Columns": "id INT, item STRING", "Name in SQL": "landed"})
    console.button("Create").click()
    expect(console.heading).to_have_text("orders")

    track = {"files": str(folder), "columns": "id INT, item STRING", "as": "landed"}
    keys = {"sql": statement, "create": True, "on_error": "reject", "rejects": "bad_lines"}
    assert client.get("workloads/orders")["spec"]["task"] == [{"name": "land", "track": track} | keys]
    expect(console.region("Tasks").get_by_role("cell", name="1 file", exact=True)).to_be_visible()

    console.start("orders")
    progress = console.region("Source progress")
    expect(fact(progress, "Up to file")).to_have_text("1")
    expect(fact(progress, "Still unread")).to_have_text("0 files")


def test_editing_keeps_the_keys_of_every_kind_of_source(console, client):
    files = {"files": str(landing_folder(client)), "format": "csv", "options": {"delimiter": ";"}, "as": "landed"}
    delta = {"delta": str(client.folder / "warehouse/products"), "reads": "changes", "start": {"after_snapshot": "3"}}
    database = {"postgres": "shop", "table": 'public."Items"', "slot": "own", "keep_in": "raw", "text_columns": "cost"}
    rejecting = {"on_error": "reject", "rejects": "bad_lines", "max_rejects": 5, "new_columns": "add"}
    mirroring = {"component": "builtin:cdc", "create": True}
    tasks = [
        {"name": "files", "track": files, "create": True, "sql": "INSERT INTO a SELECT * FROM landed"} | rejecting,
        {"name": "delta", "track": delta, "target": "b", "on": "id"} | mirroring,
        {"name": "postgres", "track": database, "target": "c"} | mirroring,
    ]
    client.put_workload("sources", tasks[0])
    spec = {"name": "sources", "task": tasks}

    # The definition goes in and out as JSON, so that no Delta table and no database need exist.
    console.edit("sources")
    console.button("Edit as JSON").click()
    console.fill({"Workload as JSON": json.dumps(spec)})
    console.button("Edit in the form").click()
    expect(console.field("Connection")).to_have_value("shop")
    for number, task in enumerate(tasks, 1):
        card = console.region(f"Task {number}")
        expect(console.field("Kind of source", card)).to_have_value(task["name"])
        for kind in [*KINDS, task["name"]]:
            console.field("Kind of source", card).select_option(kind)
        for logic in ["SQL", "WebAssembly component", "SQL" if "sql" in task else "WebAssembly component"]:
            console.field(logic, card).check()
        console.field("Track progress for a source table", card).uncheck()
        console.field("Track progress for a source table", card).check()
    console.button("Edit as JSON").click()
    assert json.loads(console.code("Workload as JSON")) == spec


def test_what_the_operator_grants_is_offered(signed_out, server, client, tmp_path):
    console = signed_out
    landing = tmp_path / "landing"
    landing.mkdir()
    (landing / "first.csv").write_text("id;item\n1;rope\n")
    grants = {
        "connections": {"till": {"uri": "postgresql://127.0.0.1:9/till"}},
        "prefixes": {"landing": {"root": str(landing)}},
        "catalogs": {"common": {"uri": f"sqlite:///{tmp_path}/common.db", "warehouse": f"file://{tmp_path}/common"}},
    }
    server.operator.call("PATCH", f"tenants/{client.tenant}", {"grants": grants})
    console.sign_in(client.token)
    expect(console.tree.get_by_role("listitem").filter(has_text="common")).to_contain_text("shared, read only")

    console.go("Workloads")
    console.button("New workload").click()
    console.field("Track progress for a source table").check()
    expect(console.field("Source catalog")).to_contain_text("common (shared)")
    console.field("Kind of source").select_option("postgres")
    expect(console.field("Connection").locator("option")).to_have_text(["Choose one", "till"])
    console.field("Kind of source").select_option("files")
    console.field("Folder or pattern").focus()
    offered = console.page.locator(f"option[value$='{landing}']").get_attribute("value")
    console.button("Add option").click()
    console.field("Create the target if it is missing").check()
    console.fill({"Folder or pattern": offered, "Option": "delimiter", "Option value": ";"})
    console.fill({"Name": "land", "Task name": "land", "Statement": "INSERT INTO orders SELECT * FROM source"})
    console.button("Create").click()
    expect(console.heading).to_have_text("land")
    client.run("land")
    assert client.rows("SELECT * FROM orders") == [(1, "rope")]
