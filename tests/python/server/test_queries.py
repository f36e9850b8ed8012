"""SQL, and the catalog as the API shows it."""

import shop
from support.lake import open_catalog, sqlite_keys

TABLES = "catalogs/local/namespaces/default/tables"


def test_an_answer_has_the_last_statements_columns_types_and_rows(tenant):
    query = "SELECT 1 AS a, 'x<y' AS b, CAST(NULL AS DOUBLE) AS c, DATE '2026-01-31' AS d, array(1, 2) AS a"
    answer = tenant.sql("SELECT 0", query)
    assert answer["columns"] == ["a", "b", "c", "d", "a"]
    assert [name.upper() for name in answer["types"]] == ["INT", "STRING", "DOUBLE", "DATE", "ARRAY<INT>"]
    assert answer["rows"] == [[1, "x<y", None, "2026-01-31", [1, 2]]]
    assert (answer["truncated"], answer["changed"]) == (False, None)


def test_numbers_keep_all_their_digits(tenant):
    whole, decimal = "9223372036854775807", "12345678901234567890.123456789"
    answer = tenant.request("POST", "sql", {"sql": f"SELECT {whole}, CAST('{decimal}' AS DECIMAL(38, 9))"})
    assert f"[[{whole},{decimal}]]" in answer.text


def test_a_write_gives_its_counts(client):
    assert client.sql(shop.ADD_UP["sql"])["changed"] == shop.counts(read=2, inserted=2)
    assert client.sql("DELETE FROM balances WHERE id = 1")["changed"]["deleted"] == 1
    assert shop.balances(client) == [(2, 20)]


def test_a_script_stops_at_its_first_error_and_a_syntax_error_stops_it_before(client):
    add = "INSERT INTO balances VALUES (1, 1)"
    assert client.sql_refusal(add, "SELECT (1")[:2] == (422, "invalid-input")
    assert client.sql_refusal(add, "SELECT * FROM missing", add)[:2] == (422, "not-found")
    assert shop.balances(client) == [(1, 1)]


def test_a_request_names_its_namespace_and_leaves_no_session(tenant):
    tenant.sql("CREATE NAMESPACE shop", "USE shop", "CREATE TABLE t AS SELECT 1 AS id")
    assert tenant.rows("SELECT * FROM t", catalog="local", namespace="shop") == [(1,)]
    assert tenant.sql_refusal("SELECT * FROM t")[:2] == (422, "not-found")


def test_the_catalog_is_browsed_down_to_snapshots(client):
    client.sql("CREATE NAMESPACE a", "CREATE NAMESPACE a.b", shop.payment((3, 30)), shop.payment((4, 40)))
    assert client.names("catalogs/local/namespaces") == ["a", "a.b", "default"]
    assert client.names("catalogs/local/namespaces?parent=a") == ["a.b"]
    assert client.pages(f"{TABLES}?limit=1") == [[{"name": "balances"}], [{"name": "payments"}]]
    with open_catalog("local", sqlite_keys(client.folder)) as catalog:
        stored = catalog.load_table("default.payments")
    ids = [str(snapshot.snapshot_id) for snapshot in sorted(stored.snapshots(), key=lambda s: s.sequence_number)]
    table = client.get(f"{TABLES}/payments")
    assert (table["location"], table["current_snapshot"], table["format_version"]) == (stored.location(), ids[2], 2)
    assert [(column["name"], column["required"]) for column in table["columns"]] == [("id", False), ("n", False)]
    pages = client.pages(f"{TABLES}/payments/snapshots?limit=2")
    found = [[(s["id"], s["parent"], s["version"], s["summary"]["total-records"]) for s in page] for page in pages]
    assert found == [[(ids[2], ids[1], 3, "4"), (ids[1], ids[0], 2, "3")], [(ids[0], None, 1, "2")]]
    for path in ("catalogs/other/namespaces", f"{TABLES}/missing", f"{TABLES}/missing/snapshots"):
        assert client.refusal("GET", path)[:2] == (404, "not-found")


def test_a_table_shows_each_workloads_position_on_it(client):
    client.put_workload("w", shop.ADD_UP)
    task = shop.only_task(client.run("w"))
    client.sql(shop.payment((3, 30)))
    for table, role, snapshot in [
        ("payments", "source", task["source"]["to_snapshot"]),
        ("balances", "target", task["snapshot"]),
    ]:
        [position] = client.get(f"{TABLES}/{table}")["positions"]
        expected = {"workload": "w", "task": "add", "role": role, "snapshot": snapshot, "pending_snapshots": 1}
        assert position.items() >= expected.items()
