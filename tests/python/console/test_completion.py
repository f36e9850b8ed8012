from playwright.sync_api import expect


def test_the_editor_completes_each_level_of_a_name(console, client):
    client.sql("CREATE NAMESPACE shop", "CREATE TABLE shop.`big orders` (id BIGINT, `unit price` DOUBLE, `from` DATE)")
    keyboard = console.page.keyboard

    def complete(typed, shown):
        keyboard.type(typed)
        console.page.get_by_role("listbox", name="Completions").get_by_role("option", name=shown).click()

    console.field("SQL").click()
    complete("SELECT  FROM loc", "local catalog")
    complete(".", "shop namespace")
    complete(".`bi", "big orders table")
    complete(" o WHERE o.", "from date")
    complete(" IS NULL ORDER BY uni", "unit price double")
    keyboard.press("Home")
    for _ in "SELECT ":
        keyboard.press("ArrowRight")
    complete("i", "id bigint")
    expected = "SELECT id FROM local.shop.`big orders` o WHERE o.`from` IS NULL ORDER BY `unit price`"
    assert console.code("SQL") == expected
    console.button("Run").click()
    console.expect_done()

    # What a script creates is offered at once, and a name is looked up where USE has led.
    console.execute("USE shop; CREATE TABLE returns (reason STRING)")
    console.field("SQL").press("ControlOrMeta+a")
    complete("SELECT 1 FROM ret", "returns table")
    expect(console.field("SQL")).to_have_text("SELECT 1 FROM returns")
