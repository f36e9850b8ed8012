"""Materialized views, and the graph of what feeds what."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect
from support.delta import append

from . import orders
from .browsing import cells, expect_counts, fact
from .test_text import MARKUP

pytest_plugins = ["support.postgres_source"]

QUERY = "SELECT item, sum(price) AS total FROM orders JOIN prices USING (item) GROUP BY item"
TOTALS = f"MATERIALIZED VIEW totals REFRESH POLICY INCREMENTAL STRICT AS {QUERY}"
SUM = {"name": "sum", "namespace": "shop", "sql": f"/* a /* b */ */ -- c\ncreate or\nrefresh {TOTALS}"}
PICK = {
    "name": "pick",
    "after": "sum",
    "namespace": "shop",
    "sql": "CREATE OR REFRESH MATERIALIZED VIEW dear AS SELECT * FROM Totals WHERE total > 20",
}
CHAIN = [
    "shop.orders feeds sum",
    "shop.prices feeds sum",
    "sum writes shop.totals",
    "shop.totals feeds pick",
    "pick writes shop.dear",
]


@pytest.fixture(autouse=True)
def shop(client):
    orders.create_tables(client)
    client.sql("CREATE TABLE shop.prices AS SELECT * FROM VALUES ('rope', 30), ('axe', 15) AS t (item, price)")


def graph(console):
    return console.page.get_by_role("group", name="Task graph")


def expect_edges(console, *edges: str) -> None:
    titles = graph(console).locator(".edge title")
    expect(titles).to_have_count(len(edges))
    assert sorted(titles.all_text_contents()) == sorted(edges)


def expect_no_box_on_another(console) -> None:
    boxes = [box.bounding_box() for box in graph(console).locator("rect").all()]
    for one, other in combinations(boxes, 2):
        sides = [("x", "width"), ("y", "height")]
        assert any(one[at] + one[size] < other[at] or other[at] + other[size] < one[at] for at, size in sides)


def test_the_graph_chains_views_and_marks_the_source_that_is_ahead(console, client):
    client.put_workload("gold", SUM, PICK, orders.SQL_TASK)
    client.run("gold")
    console.open_workload("gold")
    expect_edges(console, *CHAIN, "shop.orders feeds apply", "apply writes shop.stock")
    expect_no_box_on_another(console)
    names = ["prices", "sum", "totals", "pick", "dear"]
    lefts = [graph(console).get_by_text(name, exact=True).bounding_box()["x"] for name in names]
    assert lefts == sorted(set(lefts))

    client.sql("UPDATE shop.prices SET price = 25 WHERE item = 'axe'")
    console.page.reload()
    behind = re.compile(r"^shop\.prices feeds sum: 1 snapshot unread, .* behind$")
    expect(graph(console).locator(".behind title")).to_have_text([behind])
    rows = cells(console.region("Tasks").get_by_role("table"))
    assert {(row[1], row[4]) for row in rows[:2]} == {("shop.orders", "0 snapshots"), ("shop.prices", "1 snapshot")}
    actions = [(row[0], row[-1]) for row in rows if row[0]]
    assert sorted(actions) == [("apply", "Reset"), ("pick", "Full refresh"), ("sum", "Full refresh")]

    graph(console).get_by_text("totals", exact=True).click()
    expect(console.heading).to_have_text("totals")


def test_the_graph_has_tables_that_are_yet_to_be_made(console, client):
    client.put_workload("gold", SUM, PICK)
    console.open_workload("gold")
    expect(graph(console).locator(".edge")).to_have_count(len(CHAIN))
    titles = graph(console).locator(".edge title").all_text_contents()
    assert sorted(title.split(":")[0] for title in titles) == sorted(CHAIN)


def test_the_graph_has_files_tables_that_are_read_whole_a_cycle_and_a_bare_order(console, client):
    landing = client.folder / "warehouse/landing"
    landing.mkdir()
    (landing / "a.csv").write_text("id,item\n3,rope\n")
    load = "INSERT INTO orders WITH priced AS (FROM source JOIN prices USING (item)) SELECT id, item FROM priced"
    tasks = [
        {"name": "load", "track": {"files": str(landing)}, "sql": load},
        orders.SQL_TASK | {"after": "load"},
        {"name": "back", "after": "apply", "sql": "INSERT INTO prices SELECT item, 1 FROM stock WHERE id < 0"},
        {"name": "note", "after": "back", "create": True, "sql": "INSERT INTO notes SELECT 1 AS n"},
    ]
    client.put_workload("mixed", *(task | {"namespace": "shop"} for task in tasks))
    client.run("mixed")
    console.open_workload("mixed")
    expect_edges(
        console,
        f"{landing} feeds load",
        "shop.prices is read whole by load",
        "load writes shop.orders",
        "shop.orders feeds apply",
        "apply writes shop.stock",
        "shop.stock is read whole by back",
        "back writes shop.prices",
        "back runs before note",
        "note writes shop.notes",
    )
    expect_no_box_on_another(console)


def test_the_graph_has_a_delta_table_and_a_postgres_table(console, client, server, db):
    server.operator.call("PATCH", f"tenants/{client.tenant}", {"grants": {"connections": {"bank": {"uri": db.url}}}})
    products = client.folder / "warehouse/products"
    append(products, 1)
    join = f"CREATE OR REFRESH MATERIALIZED VIEW both AS SELECT id FROM delta.`{products}` JOIN mirror USING (id)"
    tasks = [db.mirror(postgres="bank"), {"name": "join", "after": "mirror", "sql": join}]
    client.put_workload("outside", *(task | {"namespace": "shop"} for task in tasks))
    client.run("outside")
    append(products, 2)
    console.open_workload("outside")
    expect(graph(console).locator(".behind title")).to_have_text([re.compile(r"products feeds join: 1 version unread")])
    boxes = ["PostgreSQL table accounts", "local.shop.mirror", re.compile("^Delta table .*/products$")]
    expect(graph(console).locator(".data title")).to_have_text([*boxes, "Materialized view local.shop.both"])
    expect(graph(console).locator(".edge")).to_have_count(5)
    expect_no_box_on_another(console)


def test_a_run_says_how_the_view_was_refreshed_and_why(console, client):
    client.put_workload("gold", SUM)
    client.run("gold")
    client.sql("UPDATE shop.prices SET price = 25 WHERE item = 'axe'")
    refresh = console.region("Refresh")

    def expect_strategy(strategy):
        console.expect_run("Succeeded")
        expect(fact(refresh, "Strategy")).to_have_text(strategy)
        reason = client.runs("gold")[-1]["tasks"][0]["refresh"]["reason"]
        expect(fact(refresh, "Reason")).to_have_text(reason, ignore_case=True)

    console.start("gold")
    expect_strategy("Incremental")
    sources = cells(console.region("Sources").get_by_role("table"))
    assert {name: start != end for name, start, end in sources} == {"shop.orders": False, "shop.prices": True}
    console.start("gold")
    expect_strategy("None")
    expect_counts(console.region("Rows"))

    console.open_workload("gold")
    console.button("Full refresh", console.region("Tasks")).click()
    expect(console.dialog).to_contain_text("computes all its rows again")
    expect(console.dialog).not_to_contain_text("are lost")
    console.button("Start full refresh").click()
    expect_strategy("Full")


def test_no_reset_and_no_replay_is_offered_even_for_a_broken_view(console, client):
    client.put_workload("mixed", SUM, orders.SQL_TASK)
    console.open_workload("mixed")
    console.button("Start with options").click()
    tasks = console.field("Task", console.dialog).locator("option")
    expect(tasks).to_have_text(["All tasks", "sum", "apply"])
    console.dialog.get_by_text("An old interval again").click()
    expect(tasks).to_have_text(["All tasks", "apply"])
    console.page.keyboard.press("Escape")

    client.put_workload("gold", SUM)
    client.sql("DROP TABLE shop.prices")
    console.open_workload("gold")
    expect(console.alert).to_contain_text("Task sum cannot go on")
    expect(console.region("Tasks").get_by_role("button")).to_have_text(["Full refresh"])
    console.button("Start with options").click()
    expect(console.dialog).to_contain_text("always reads all that is new")
    expect(console.dialog.get_by_role("radio")).to_have_count(0)


def test_the_form_drops_the_fields_that_a_view_has_no_use_for(console, client):
    client.put_workload("gold", orders.SQL_TASK)
    console.edit("gold")
    tracking = console.field("Track progress for a source table")
    console.fill({"Statement": SUM["sql"]})
    expect(console.field("Rejects table")).to_be_hidden()
    expect(console.field("Create the target if it is missing")).to_be_hidden()
    # It is set, and the server would refuse it.
    tracking.uncheck()
    console.fill({"Statement": f"-- {SUM['sql'].splitlines()[-1]}\n{orders.MERGE}"})
    expect(console.field("Rejects table")).to_be_visible()
    console.fill({"Statement": SUM["sql"]})
    expect(tracking).to_be_hidden()
    console.save("gold")
    assert client.get("workloads/gold")["spec"]["task"] == [SUM | {"name": "apply"}]


def test_a_views_page_shows_its_query_as_text_and_its_policy(console, client):
    query = f"SELECT id, '{MARKUP}' AS note\nFROM shop.orders"
    client.sql(f"CREATE MATERIALIZED VIEW shop.noted REFRESH POLICY FULL AS {query}")
    console.open_table("shop", "noted")
    view = console.region("Materialized view")
    assert view.locator("pre").text_content() == query
    expect(console.page.locator("img[src=x], em")).to_have_count(0)
    expect(fact(view, "Refresh policy")).to_contain_text("Full")
    expect(console.button("Import")).to_be_disabled()

    console.link("orders", console.tree).click()
    expect(console.heading).to_have_text("orders")
    expect(view).to_have_count(0)


def test_a_views_page_shows_its_sources_or_what_is_wrong_with_them(console, client):
    client.sql("USE shop", f"CREATE {TOTALS}", "DELETE FROM prices WHERE item = 'axe'")
    console.open_table("shop", "totals")
    view = console.region("Materialized view")
    unread = {row[0]: row[2] for row in cells(view.get_by_role("table"))}
    assert unread == {"shop.orders": "0 snapshots", "shop.prices": "1 snapshot"}

    client.sql("DROP TABLE shop.prices")
    console.button("Reload").click()
    expect(view.get_by_role("alert")).to_contain_text("prices")
    expect(view).to_contain_text(QUERY)


def test_the_editor_completes_a_refresh(console, client):
    client.sql("USE shop", f"CREATE {TOTALS}")
    console.field("SQL").click()
    for typed, shown in [("refr", "REFRESH"), (" mater", "MATERIALIZED"), (" VIEW shop.to", "totals table")]:
        console.page.keyboard.type(typed)
        console.page.get_by_role("listbox", name="Completions").get_by_role("option", name=shown).click()
    assert console.code("SQL") == "REFRESH MATERIALIZED VIEW shop.totals"
