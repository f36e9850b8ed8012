from playwright.sync_api import expect

from . import orders
from .browsing import cells


def test_values_are_exact_on_the_screen_and_in_a_download(console):
    above_doubles, decimal = str(2**53 + 1), "12345678901234567890.123456789000"
    rows = console.rows(
        f"SELECT {above_doubles} AS big, CAST('{decimal}' AS DECIMAL(38, 12)) AS fine, array({above_doubles}) AS list,"
        " CAST(NULL AS STRING) AS missing, 'NULL' AS word, '' AS blank, 'a, \"b\"' AS quoted"
    )
    assert rows == [(above_doubles, decimal, f"[{above_doubles}]", "NULL", "NULL", "", 'a, "b"')]
    expect(console.results.get_by_role("columnheader").first).to_have_text("big bigint")
    values = console.results.locator("tbody td").all()
    assert [value.get_by_title("No value").count() for value in values] == [0, 0, 0, 1, 0, 0, 0]

    console.button("Export").click()
    console.field("Format").select_option(label="CSV for a program")
    with console.page.expect_download() as download:
        console.button("Export", console.dialog).click()
    assert download.value.path().read_text().splitlines() == [
        "big,fine,list,missing,word,blank,quoted",
        f'{above_doubles},{decimal},[{above_doubles}],,NULL,"","a, ""b"""',
    ]


def test_structs_and_maps_are_shown_as_stored(console):
    rows = console.rows("SELECT named_struct('a', 1, 'a', 2), map(10, 'ten', 2, 'two')")
    assert rows == [('{"a": 1, "a": 2}', '{"10": "ten", "2": "two"}')]


def test_the_namespace_of_a_use_holds_and_is_shown(console, client):
    client.sql("CREATE NAMESPACE sales", "CREATE TABLE t AS SELECT 1 AS n", "CREATE TABLE sales.t AS SELECT 2 AS n")
    console.execute("USE sales")
    expect(console.field("Namespace")).to_have_value("sales")
    console.page.reload()
    console.execute("DELETE FROM t")
    assert client.rows("SELECT n FROM default.t UNION ALL SELECT n FROM sales.t") == [(1,)]

    console.field("Namespace").select_option("default")
    assert console.rows("SELECT n FROM t") == [("1",)]


def test_a_script_that_fails_says_what_became_of_each_statement(console, client):
    orders.create_tables(client)
    script = ["USE shop", "INSERT INTO orders VALUES (3, 'tent')", *(f"SELECT {n}" for n in range(3, 13))]
    script += ["DELETE FROM ordres", "DELETE FROM orders"]
    console.go("Workbench")
    console.fill({"SQL": ";\n\n\n".join(script) + "\n" * 60})
    console.button("Run").click()

    expect(console.alert).to_contain_text("Statement 13, on line 37, failed")
    rows = console.results.get_by_role("group", name="Statements").locator(".listing > tbody > tr")
    expect(rows.locator(".badge")).to_have_text(["Done", "Committed", *["Done"] * 10, "Failed"])
    expect(rows.nth(1).get_by_role("cell")).to_have_text(["2", "4", f"{script[1]};", "Committed", "1 inserted"])
    rows.nth(11).get_by_text("1 row").click()
    assert cells(console.results.get_by_role("table", name="Rows of statement 12")) == [("12",)]
    expect(console.page.locator(".cm-lineNumbers .faulty")).to_have_text("37")
    expect(console.field("SQL").get_by_text("ordres")).to_be_in_viewport()
    expect(console.field("Namespace")).to_have_value("shop")


def test_a_write_happens_once_after_a_double_click_or_a_lost_answer(console, client):
    def inserted():
        return client.rows("SELECT count(*) FROM shop.stock")[0][0]

    orders.create_tables(client)
    console.fill({"SQL": "INSERT INTO shop.stock VALUES (1, 'rope')"})
    console.button("Run").click()
    console.expect_done()
    # The second click of a double click, which came after the answer.
    console.button("Run").dispatch_event("click", {"detail": 2})
    console.expect_done()
    assert inserted() == 1

    with console.losing_the_answer("**/api/v1/sql"):
        console.button("Run").click()
        expect(console.alert).to_contain_text("The outcome is unknown")
    console.page.reload()
    console.button("Run").click()
    expect(console.results).to_contain_text("An earlier attempt had committed")
    assert inserted() == 2

    console.execute("INSERT INTO shop.stock VALUES (1, 'rope')")
    assert inserted() == 3


def test_a_selection_runs_alone_and_its_error_points_into_the_editor(console):
    keyboard = console.page.keyboard
    console.fill({"SQL": "SELECT 'first';\nSELECT 'second';\nSELECT 1 FROM WHERE )"})
    for key in ("Control+Home", "ArrowDown", "Shift+End", "Control+Enter"):
        keyboard.press(key)
    assert cells(console.rows_shown) == [("second",)]

    for key in ("Control+End", "Shift+Home"):
        keyboard.press(key)
    console.button("Run selection").click()
    line, caret = console.alert.locator("pre").inner_text().splitlines()
    assert line == " 3 | SELECT 1 FROM WHERE )"
    assert line[caret.index("^")] == ")"
    expect(console.page.locator(".cm-lineNumbers .faulty")).to_have_text("3")


def test_typing_over_coloured_text_keeps_to_the_content_policy(console):
    console.fill({"SQL": "SELECT 'first'"})
    console.page.keyboard.press("Shift+Home")
    console.page.keyboard.type("VALUES (1)")
    assert (console.code("SQL"), console.faults) == ("VALUES (1)", [])


def test_a_query_can_be_cancelled_and_a_long_result_is_cut(console):
    console.submit(orders.ENDLESS_QUERY)
    with console.page.expect_event("requestfailed", lambda request: request.url.endswith("/sql")):
        console.button("Cancel").click()
    expect(console.results).to_contain_text("Cancelled")

    console.execute("SELECT id FROM range(5000) ORDER BY id")
    expect(console.results).to_contain_text("1,000 rows")
    expect(console.results).to_contain_text("More rows were left out")
    console.button("Show more rows").click()
    expect(console.results.locator("tbody td")).to_have_text([str(number) for number in range(400)])


def test_the_tree_leads_to_columns_and_rows_on_a_narrow_screen(console, client):
    orders.create_tables(client)
    console.page.set_viewport_size({"width": 380, "height": 700})
    console.button("Refresh catalogs").click()
    console.tree.get_by_text("shop").click()
    console.tree.get_by_text("orders").click()
    expect(console.tree.get_by_title("item string")).to_be_visible()

    console.fill({"SQL": "-- notes"})
    console.button("Query orders").click()
    assert sorted(cells(console.rows_shown)) == [("1", "rope"), ("2", "axe")]
    assert console.code("SQL") == "-- notes\n\nSELECT * FROM local.shop.orders LIMIT 100;"
    assert console.page.get_by_role("main").evaluate("main => main.scrollWidth") <= 380
