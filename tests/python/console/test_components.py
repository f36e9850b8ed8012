import hashlib

from playwright.sync_api import expect

from . import orders
from .browsing import fact


def upload(console, file):
    console.field("WebAssembly file").set_input_files(file)
    console.button("Upload", console.dialog).click()


def test_a_component_is_uploaded_tried_promoted_rolled_back_and_deleted(console, client, builtins):
    def version(number):
        return console.region("Versions").get_by_role("row").filter(has_text=f"Version {number}")

    def expect_promoted(number):
        expect(version(number)).to_contain_text("Promoted")
        assert client.get("components/mine")["promoted"] == number

    console.go("Components")
    console.button("Upload component").click()
    console.field("Component name").fill("mine")
    upload(console, {"name": "notes.wasm", "mimeType": "application/wasm", "buffer": b"not WebAssembly"})
    expect(console.dialog.get_by_role("alert")).to_contain_text("WebAssembly")
    upload(console, builtins / "scd2.wasm")
    expect(console.heading).to_have_text("mine")

    console.button("Upload version").click()
    upload(console, builtins / "upsert.wasm")
    digest = hashlib.sha256((builtins / "upsert.wasm").read_bytes()).hexdigest()
    expect(version(2)).to_contain_text(digest[:12])
    expect_promoted(1)
    console.button("Promote", version(2)).click()
    console.button("Promote", console.dialog).click()
    expect_promoted(2)

    orders.create_tables(client)
    client.put_workload("stock", orders.component_task("mine"))
    console.button("Roll back to version 1").click()
    console.button("Roll back", console.dialog).click()
    console.field("Go ahead all the same").check()
    console.button("Roll back", console.dialog).click()
    expect_promoted(1)

    # The promoted version cannot run on these tables, so only the one on trial can succeed.
    console.button("Dry run", version(2)).click()
    console.button("Start dry run").click()
    console.expect_run("Succeeded")
    expect(console.region("Component digest")).to_contain_text(digest)
    expect(fact(console.region("Limits used"), "memory")).to_contain_text("of 512 MiB")
    assert client.rows("SELECT * FROM shop.stock") == []

    client.delete("workloads/stock")
    console.link("mine@2").click()
    console.button("Delete version 2").click()
    console.button("Delete version", console.dialog).click()
    expect(version(2)).to_have_count(0)
    console.button("Delete").click()
    console.button("Delete component", console.dialog).click()
    expect(console.page.get_by_text("No components yet")).to_be_visible()
    assert client.items("components") == []
