"""Files into tables, and rows out to files."""

import json

import pyarrow.parquet
from playwright.sync_api import expect

from . import orders
from .browsing import cells


def choose_file(console, name, text):
    console.field("File").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def export(console, format):
    console.button("Export").click()
    console.field("Format").select_option(label=format)
    with console.page.expect_download() as download:
        console.button("Export", console.dialog).click()
    expect(console.dialog).to_have_count(0)
    return download.value.path()


def test_from_a_csv_file_to_a_scheduled_merge_and_an_export(console):
    console.go("Tables")
    console.button("Import a file").click()
    choose_file(console, "Orders.csv", "id,item,placed\n1,rope,01/02/2026\n2,axe,03/02/2026\n")
    console.button("Import", console.dialog).click()
    expect(console.alert).to_contain_text("set “Date order” to “Day first” for the first")
    console.field("Date order").select_option(label="Day first")
    console.button("Import", console.dialog).click()
    expect(console.heading).to_have_text("orders")
    expect(console.page.get_by_text("Imported 2 rows into default.orders.")).to_be_visible()

    console.go("Workloads")
    console.button("New workload").click()
    console.field("On a schedule").check()
    console.field("Track progress for a source table").check()
    console.field("Create the target if it is missing").check()
    console.fill({"Name": "stock", "Cron line": "*/2 * * * * *", "Task name": "merge"})
    console.fill({"Source table": "orders", "Statement": orders.MERGE})
    console.button("Create").click()
    runs = console.region("Runs").get_by_role("row").filter(has_text="Schedule")
    expect(runs.filter(has_text="2 inserted")).to_contain_text("Published")

    console.link("default.orders").click()
    console.button("Import").click()
    choose_file(console, "more.csv", "id,item,placed\n2,ice axe,2026-02-04\n3,tent,2026-02-05\n")
    console.button("Import", console.dialog).click()
    expect(console.region("Snapshots").get_by_role("listitem")).to_have_count(2)
    console.open_workload("stock")
    expect(runs.filter(has_text="1 inserted, 1 updated")).to_contain_text("Published")
    console.button("Pause").click()

    console.link("default.stock").click()
    header, *rows = export(console, "CSV for a program").read_text().splitlines()
    assert header == "id,item,placed"
    assert sorted(rows) == ["1,rope,2026-02-01", "2,ice axe,2026-02-04", "3,tent,2026-02-05"]


def test_an_import_whose_answer_is_lost_lands_once(console, client):
    table = "it's/a `name`"
    console.button("Import a file").click()
    choose_file(console, "numbers.csv", "n\n1\n2\n")
    console.fill({"Namespace": "new one", "Table": table}, console.dialog)
    with console.losing_the_answer("**/rows?*"):
        console.button("Import", console.dialog).click()
        expect(console.alert).to_contain_text("The import may not have landed")
    console.button("Import", console.dialog).click()
    expect(console.page.get_by_text("The earlier attempt had already imported 2 rows")).to_be_visible()
    assert client.rows("SELECT count(*) FROM `new one`.`it's/a ``name```") == [(2,)]


def test_an_export_has_all_rows_and_its_text_stays_text(console):
    console.execute("SELECT id, '=1+1' AS `=sum`, ' edge ' AS padded FROM range(20000) ORDER BY id")
    expect(console.results).to_contain_text("More rows were left out")

    lines = export(console, "CSV for a spreadsheet").read_text().splitlines()
    assert lines == ["\ufeffid,'=sum,padded", *(f'{number},\'=1+1," edge "' for number in range(20000))]
    rows = [{"id": number, "=sum": "=1+1", "padded": " edge "} for number in range(20000)]
    assert [json.loads(line) for line in export(console, "JSON Lines").read_text().splitlines()] == rows
    assert pyarrow.parquet.read_table(export(console, "Parquet")).to_pylist() == rows


def test_an_export_never_runs_a_write_again(console, client):
    orders.create_tables(client)
    console.execute(
        "USE shop; INSERT INTO orders VALUES (3, 'it\\'s; SELECT 1'); -- a remark; and more\n"
        "CREATE TEMPORARY VIEW late AS SELECT * FROM orders WHERE id > 2;\n"
        "/* last; */ SELECT id FROM late"
    )
    assert cells(console.rows_shown) == [("3",)]
    assert export(console, "CSV for a program").read_text() == "id\n3\n"
    assert client.rows("SELECT count(*) FROM shop.orders") == [(3,)]

    console.execute("CALL system.rewrite_manifests('shop.orders')")
    expect(console.button("Export")).to_be_disabled()


def test_an_export_that_fails_on_the_way_saves_nothing(console):
    downloads = []
    console.page.on("download", lambda download: downloads.append(download))
    console.execute("SELECT id DIV (id - 199999) FROM (SELECT id FROM range(200000) ORDER BY id LIMIT 200000)")
    console.button("Export").click()
    with console.expecting_a_broken_connection():
        console.button("Export", console.dialog).click()
        expect(console.alert).to_contain_text("The download broke off, so nothing was saved")
    assert downloads == []
