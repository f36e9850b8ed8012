"""Two small tables, and tasks that keep one up to date with the other."""

from support.serving import Client

MERGE = "MERGE INTO stock t USING orders s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
TRACKING = {"name": "apply", "namespace": "shop", "track": {"table": "orders"}}
SQL_TASK = TRACKING | {"sql": MERGE}
ENDLESS_QUERY = "SELECT max(id % 7) FROM range(1000000000000000)"


def component_task(component: str) -> dict:
    return TRACKING | {"component": component, "target": "stock", "on": ["id"]}


def create_tables(client: Client) -> None:
    client.sql(
        "CREATE NAMESPACE shop",
        "CREATE TABLE shop.orders (id BIGINT, item STRING)",
        "CREATE TABLE shop.stock (id BIGINT, item STRING)",
        "INSERT INTO shop.orders VALUES (1, 'rope'), (2, 'axe')",
    )
