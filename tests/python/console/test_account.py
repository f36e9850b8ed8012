"""The pages of tokens, secrets and usage."""

import re

from playwright.sync_api import expect
from support.serving import Client

from . import orders
from .browsing import cells, fact


def test_a_token_is_shown_once_and_its_use_expiry_and_revocation_show(console, client):
    console.go("Tokens")
    console.button("New token").click()
    console.field("Label").fill("till")
    console.field("Role").select_option("push")
    console.field("Expires").select_option(label="In 7 days")
    console.button("Make token").click()
    till = Client(client.server, console.field("Token").input_value())
    console.button("Close").click()
    row = console.page.get_by_role("row").filter(has_text="till")
    expect(row.get_by_role("cell")).to_contain_text(["till", "Push", "just now", "Never", re.compile("in [67] d")])
    assert till.token not in console.page.content()

    assert till.get("me")["role"] == "push"
    console.page.reload()
    expect(row.get_by_role("cell").nth(3).locator("time")).to_be_visible()
    console.button("Revoke", row).click()
    console.button("Revoke token").click()
    expect(row).to_have_count(0)
    assert till.refusal("GET", "me").status == 401


def test_a_secret_is_set_used_in_a_config_and_never_shown(console, client):
    client.sql(
        "CREATE NAMESPACE shop",
        "CREATE TABLE shop.orders (id BIGINT, hidden_rank INT)",
        "CREATE TABLE shop.stock (id BIGINT, hidden_rank INT)",
    )
    client.put_workload("stock", orders.component_task("builtin:upsert"))
    console.go("Secrets")
    console.button("New secret").click()
    console.fill({"Name": "rank", "Value": "no_such_column"})
    console.button("Save secret").click()
    expect(console.dialog).to_have_count(0)

    console.edit("stock")
    console.button("Use a secret").click()
    console.field("Config key").fill("version_column")
    console.button("Add to config").click()
    console.button("Validate").click()
    expect(console.alert).to_contain_text("***")
    assert "no_such_column" not in console.page.content()

    console.go("Secrets")
    console.button("Replace").click()
    console.field("Value").fill("hidden_rank")
    console.button("Save secret").click()
    expect(console.dialog).to_have_count(0)
    console.edit("stock")
    console.save("stock")
    assert client.get("workloads/stock")["spec"]["task"][0]["config"] == {"version_column": {"secret": "rank"}}

    console.go("Secrets")
    expect(console.link("stock")).to_be_visible()
    expect(console.button("Delete rank")).to_be_disabled()
    client.delete("workloads/stock")
    console.page.reload()
    console.button("Delete rank").click()
    console.button("Delete secret").click()
    expect(console.page.get_by_text("No secrets yet")).to_be_visible()
    assert client.items("secrets") == []


def test_usage_shows_what_is_stored_against_the_quota(console, server, client):
    orders.create_tables(client)
    server.set_quotas(client, stored_bytes=1 << 20)
    console.go("Usage")
    expect(fact(console.region("Now"), "Stored")).to_have_text(re.compile(r"^[\d.]+ KiB of 1 MiB$"))
    expect(fact(console.region("The last 30 days"), "Rows written")).to_have_text("2")
    assert ("Stored", "1 MiB") in cells(console.region("Quotas").get_by_role("table"))
