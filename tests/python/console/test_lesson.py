"""A first lesson in incremental MERGE, from the first table to the clean-up, through the console's controls alone."""

from playwright.sync_api import expect

from .browsing import cells, expect_counts, fact

WORKLOAD = "Learn - customer merge"
NAMESPACE = "learn_merge_08"
COLUMNS = "id BIGINT, name STRING, balance BIGINT, version BIGINT, is_deleted BOOLEAN"
TABLE = f"({COLUMNS}) USING iceberg TBLPROPERTIES ('format-version' = '2')"
MERGE = f"""
MERGE INTO {NAMESPACE}.customers AS stored
USING {NAMESPACE}.changes AS incoming ON stored.id = incoming.id
WHEN MATCHED AND incoming.version > stored.version THEN UPDATE SET
    name = incoming.name, balance = incoming.balance, version = incoming.version, is_deleted = incoming.is_deleted
WHEN NOT MATCHED THEN INSERT (id, name, balance, version, is_deleted)
    VALUES (incoming.id, incoming.name, incoming.balance, incoming.version, incoming.is_deleted);
"""
ADA, BEN, CYD = ("1", "Ada", "100", "1", "false"), ("2", "Ben", "200", "1", "false"), ("3", "Cyd", "300", "1", "false")
RICHER_BEN, DELETED_BEN = ("2", "Ben", "250", "2", "false"), ("2", "Ben", "250", "3", "true")


def create_tables(console):
    console.field("Catalog").select_option("local")
    console.execute(f"""
        SET spark.sql.caseSensitive = true;
        CREATE NAMESPACE {NAMESPACE};
        CREATE TABLE {NAMESPACE}.changes {TABLE};
        CREATE TABLE {NAMESPACE}.customers {TABLE};
        INSERT INTO {NAMESPACE}.changes VALUES (1, 'Ada', 100, 1, false), (2, 'Ben', 200, 1, false);
    """)
    expect(fact(console.results, "Inserted")).to_have_text("2")
    expect(console.tree).to_contain_text(NAMESPACE)


def create_workload(console):
    console.go("Workloads")
    console.button("New workload").click()
    console.fill({"Name": WORKLOAD, "Task name": "merge_customers", "Statement": MERGE, "Namespace": NAMESPACE})
    console.field("Manually").check()
    console.field("Catalog").select_option("local")
    console.field("Case-sensitive names").check()
    console.field("Track progress for a source table").check()
    console.field("Source catalog").select_option("local")
    console.fill({"Source namespace": NAMESPACE, "Source table": "changes", "Branch": "main"})
    console.field("Compute").select_option("small")
    console.field("Overlap").select_option(label="Wait")
    console.button("Validate").click()
    expect(console.region("Validation")).to_contain_text("The workload is valid")
    console.button("Create").click()
    expect(console.heading).to_have_text(WORKLOAD)


def run(console, after, up_to, write_state, **counts):
    console.start(WORKLOAD)
    progress = console.region("Source progress")
    expect(fact(progress, "After snapshot")).to_have_text(after)
    expect(fact(progress, "Up to snapshot")).to_have_text(up_to)
    expect(fact(progress, "Still unread")).to_have_text("0 snapshots")
    expect(console.region("Write state").get_by_text(write_state, exact=True)).to_be_visible()
    expect_counts(console.region("Rows"), **counts)


def customers(console):
    return sorted(console.rows(f"SELECT id, name, balance, version, is_deleted FROM {NAMESPACE}.customers;"))


def legends(console, title):
    """What a plot says as the pointer rests on each of four runs, in the first four of its twelve slots."""
    figure = console.page.get_by_role("figure", name=title)
    area = figure.locator(".u-over")
    slot = area.bounding_box()["width"] / 12
    values = figure.locator(".u-value")
    said = []
    for index in range(4):
        before = values.first.text_content()
        area.hover(position={"x": (index + 0.5) * slot, "y": 40})
        expect(values.first).not_to_have_text(before)
        said.append(values.all_text_contents())
    return said


def test_the_whole_lesson(console, client):
    def snapshots(table):
        return [each["id"] for each in client.items(f"catalogs/local/namespaces/{NAMESPACE}/tables/{table}/snapshots")]

    create_tables(console)
    create_workload(console)
    track = {"table": f"local.{NAMESPACE}.changes", "branch": "main"}
    task = {"name": "merge_customers", "catalog": "local", "namespace": NAMESPACE, "case_sensitive": True}
    spec = {"name": WORKLOAD, "compute": "small", "overlap": "wait", "task": [task | {"track": track, "sql": MERGE}]}
    maintenance = {"expire_after": "1h", "keep_snapshots": 100}
    assert [workload["spec"] for workload in client.items("workloads")] == [spec | {"maintenance": maintenance}]

    first = snapshots("changes")[0]
    run(console, "The beginning", first, "Published", read=2, inserted=2)
    assert customers(console) == [ADA, BEN]

    console.execute(f"INSERT INTO {NAMESPACE}.changes VALUES (2, 'Ben', 250, 2, false), (3, 'Cyd', 300, 1, false);")
    second = snapshots("changes")[0]
    run(console, first, second, "Published", read=2, inserted=1, updated=1)
    written = snapshots("customers")
    expect(fact(console.region("Write state"), "Target snapshot")).to_have_text(written[0])
    assert customers(console) == [ADA, RICHER_BEN, CYD]

    run(console, second, second, "Unchanged")
    expect(console.region("Source progress")).to_contain_text("The source had no new snapshot")
    assert customers(console) == [ADA, RICHER_BEN, CYD]
    assert snapshots("customers") == written

    console.execute(f"INSERT INTO {NAMESPACE}.changes VALUES (2, 'Ben', 250, 3, true);")
    run(console, second, snapshots("changes")[0], "Published", read=1, updated=1)
    assert customers(console) == [ADA, DELETED_BEN, CYD]

    console.open_workload(WORKLOAD)
    assert [(row[1], row[2], row[5]) for row in cells(console.region("Runs").get_by_role("table").last)] == [
        ("Succeeded", "Published", "1 updated"),
        ("Succeeded", "Unchanged", "—"),
        ("Succeeded", "Published", "1 inserted, 1 updated"),
        ("Succeeded", "Published", "2 inserted"),
    ]
    plotted = [(run["id"][-8:], run["tasks"][0]) for run in client.runs(WORKLOAD)]
    assert legends(console, "Rows in each run") == [
        [run, "0", "0", str(updated), str(inserted)]
        for (run, _), (inserted, updated) in zip(plotted, [(2, 0), (1, 1), (0, 0), (0, 1)], strict=True)
    ]
    lags = [[run, f"{task['lag_at_start_seconds']} s"] for run, task in plotted]
    assert legends(console, "Lag when each run began") == lags
    tasks = console.region("Tasks").locator(".scroll").last
    expect(tasks).to_contain_text(f"{NAMESPACE}.customers")
    assert tasks.evaluate("box => box.scrollWidth <= box.clientWidth")

    console.button("Pause").click()
    expect(console.button("Resume")).to_be_visible()
    assert client.items("workloads")[0]["paused"]
    console.button("Delete").click()
    console.button("Delete workload", console.dialog).click()
    expect(console.page.get_by_text("No workloads yet")).to_be_visible()
    assert customers(console) == [ADA, DELETED_BEN, CYD]
    console.execute(f"DROP TABLE {NAMESPACE}.customers; DROP TABLE {NAMESPACE}.changes; DROP NAMESPACE {NAMESPACE};")
    expect(console.tree).not_to_contain_text(NAMESPACE)
    assert NAMESPACE not in client.names("catalogs/local/namespaces")
