"""What users write is shown as they wrote it, and is never read as markup."""

from playwright.sync_api import expect

from .browsing import cells

# It has no slash and no dot, so that it is fit for any name.
MARKUP = "<img src=x onerror=alert(1)><em>&amp;"


def test_markup_in_names_values_logs_and_errors_stays_text(console, client):
    page = console.page

    def expect_text(within):
        expect(within).to_contain_text(MARKUP)
        expect(page.locator("img[src=x], em")).to_have_count(0)

    table = f"`{MARKUP}`"
    client.sql(
        f"CREATE NAMESPACE {table}",
        f"CREATE TABLE {table}.{table} (id INT, `{MARKUP}` STRING, at BIGINT) TBLPROPERTIES ('note' = '{MARKUP}')",
        f"CREATE TABLE {table}.history"
        f" (id INT, `{MARKUP}` STRING, at BIGINT, start_date BIGINT, end_date BIGINT, is_current BOOLEAN)",
        f"INSERT INTO {table}.{table} VALUES (1, '{MARKUP}', 5), (2, '{MARKUP}', NULL)",
    )
    task = {"name": MARKUP, "namespace": MARKUP, "track": {"table": table}, "component": "builtin:scd2", "on": "id"}
    client.put_workload(MARKUP, task | {"target": "history", "rejects": "refused", "config": {"time_column": "at"}})

    assert console.rows(f"SELECT `{MARKUP}` FROM {table}.{table} WHERE id = 1") == [(MARKUP,)]
    expect_text(console.results.get_by_role("columnheader"))
    console.submit(f"SELECT CAST('{MARKUP}' AS INT)")
    expect_text(console.alert)

    console.start(MARKUP, button="Dry run")
    expect_text(console.region("Preview"))
    console.start(MARKUP)
    expect_text(console.region("Run log"))
    [reject] = cells(console.region("Rejects").get_by_role("table"))
    assert any(MARKUP in cell for cell in reject)

    # The built-in components print nothing, so the log is put into the server's answer.
    run = client.runs(MARKUP)[-1]
    run["tasks"][0]["component"]["log"] = MARKUP
    page.route(f"**/api/v1/runs/{run['id']}", lambda route: route.fulfill(json=run))
    page.reload()
    expect_text(console.region("Component log"))

    console.open_workload(MARKUP)
    expect_text(page.get_by_role("group", name="Task graph"))
    expect_text(console.region("Tasks").get_by_role("table"))
    console.button("Delete").click()
    expect_text(console.dialog)
    page.keyboard.press("Escape")

    console.open_table(MARKUP, MARKUP)
    for part in ("Snapshots", "Workloads", "Columns", "Properties"):
        expect_text(console.region(part))


def test_the_policy_stops_an_inline_script_and_the_tests_notice(console):
    with console.page.expect_console_message():
        console.page.evaluate("""() => {
            const script = Object.assign(document.createElement("script"), {text: "window.ran = true"});
            document.body.append(script);
        }""")
    assert console.page.evaluate("window.ran") is None
    assert "Content Security Policy" in console.faults.pop()
