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

    with console.page.expect_download() as download:
        console.button("CSV").click()
    assert download.value.path().read_text().splitlines() == [
        "big,fine,list,missing,word,blank,quoted",
        f'{above_doubles},{decimal},[{above_doubles}],,NULL,"","a, ""b"""',
    ]


def test_a_selection_runs_alone_and_its_error_points_into_the_editor(console):
    keyboard = console.page.keyboard
    console.field("SQL").fill("SELECT 'first';\nSELECT 'second';\nSELECT 1 FROM WHERE )")
    for key in ("Control+Home", "ArrowDown", "Shift+End", "Control+Enter"):
        keyboard.press(key)
    assert cells(console.results.get_by_role("table")) == [("second",)]

    for key in ("Control+End", "Shift+Home"):
        keyboard.press(key)
    console.button("Run selection").click()
    line, caret = console.alert.locator("pre").inner_text().splitlines()
    assert line == " 3 | SELECT 1 FROM WHERE )"
    assert line[caret.index("^")] == ")"
    expect(console.page.locator(".gutter mark")).to_have_text("3")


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

    console.field("SQL").fill("-- notes")
    console.button("Query orders").click()
    assert sorted(cells(console.results.get_by_role("table"))) == [("1", "rope"), ("2", "axe")]
    expect(console.field("SQL")).to_have_value("-- notes\n\nSELECT * FROM local.shop.orders LIMIT 100;")
    assert console.page.get_by_role("main").evaluate("main => main.scrollWidth") <= 380
