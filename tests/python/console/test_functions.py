from playwright.sync_api import expect
from support.functions import digest_of

from . import orders
from .browsing import cells, fact

MARKUP = "<img src=x onerror=alert(1)>"
COPY = orders.TRACKING | {"sql": "INSERT INTO stock SELECT id, shout(item) FROM orders"}


def test_the_form_keeps_and_edits_functions(console, client, guest):
    orders.create_tables(client)
    client.upload("texts", guest)
    functions = {"add": {"component": "texts@1"}, "say": "texts", "shout": "texts"}
    spec = client.put_workload("stock", COPY, functions=functions)["spec"]
    card = console.region("Functions")

    console.edit("stock")
    console.field("Retries").fill("1")
    console.save("stock")
    assert client.get("workloads/stock")["spec"] == spec | {"retries": 1}

    console.edit("stock")
    console.button("Remove function", card).nth(1).click()
    console.button("Add function").click()
    name = console.field("Function name").last
    name.fill("ADD")
    assert name.evaluate("input => input.validationMessage") == "Another function has this name."
    name.fill("loud")
    console.field("Component", card).last.fill("texts")
    console.field("Name in the component").last.fill("shout")
    console.button("Add limit", card).last.click()
    console.fill({"Limit": "memory", "Limit value": "plenty"}, card)
    console.page.reload()
    console.button("Save").click()
    console.button("Go to Limits", console.alert).click()
    expect(console.field("Limit", card)).to_be_focused()
    console.field("Limit value", card).fill("32MB")
    console.save("stock")
    loud = {"component": "texts", "function": "shout", "limits": {"memory": "32MB"}}
    expected = {"add": {"component": "texts@1"}, "shout": "texts", "loud": loud}
    assert client.get("workloads/stock")["spec"]["functions"] == expected

    console.go("Components")
    expect(console.page.get_by_role("row").filter(has_text="texts")).to_contain_text("1 workload")
    console.link("texts").click()
    assert sorted(cells(console.region("Used by").get_by_role("table"))) == [
        ("stock", "Function add", "Version 1, pinned"),
        ("stock", "Function loud", "The promoted version"),
        ("stock", "Function shout", "The promoted version"),
    ]
    expect(console.button("Delete")).to_be_disabled()

    console.edit("stock")
    for _ in expected:
        console.button("Remove function").first.click()
    console.fill({"Statement": orders.MERGE})
    console.save("stock")
    assert "functions" not in client.get("workloads/stock")["spec"]


def test_a_run_shows_counters_and_functions(console, client, guest):
    orders.create_tables(client)
    client.upload("guest", guest)
    config = {"mode": "count", "counters": {"large": str(2**53 + 1)}}
    source = f"SELECT add(id, 1) AS id, say('{MARKUP}' || item) AS item FROM orders"
    functions = {name: {"component": "guest", "limits": {"memory": "32MB"}} for name in ("add", "say")}
    client.put_workload(
        "stock", orders.component_task("guest") | {"config": config, "source": source}, functions=functions
    )
    console.start("stock")

    counters = cells(console.region("Counters").get_by_role("table"))
    assert counters == [("large", "9,007,199,254,740,993"), ("unmatched", "2")]
    shown = console.region("Functions add, say")
    expect(shown.locator("pre")).to_contain_text(f"{MARKUP}rope")
    expect(fact(shown, "memory")).to_contain_text("of 32 MiB")
    expect(fact(shown, "Component digest")).to_have_text(digest_of(guest).removeprefix("sha256:")[:12])
