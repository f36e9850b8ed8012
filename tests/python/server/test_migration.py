"""A database of the first schema, which kept catalogs' settings in the clear."""

import hashlib
import json

import shop
from records import all_stored, cursor_in
from support.servers import ROOT
from support.serving import Client

TOKEN = f"serac_{'5d' * 32}"
TIME = "2026-01-31T12:00:00.000Z"
COMPONENT = {
    "name": "logic",
    "last_version": 1,
    "promotions": [1],
    "versions": [
        {
            "version": 1,
            "digest": shop.sha256(shop.UPSERT),
            "bytes": len(shop.UPSERT),
            "interface_version": None,
            "created_at": TIME,
        }
    ],
}
WORKLOAD = {
    "name": "w",
    "id": "w",
    "revision": 3,
    "paused": False,
    "spec": {"name": "w", "task": [shop.component_task("logic")]},
    "created_at": TIME,
    "updated_at": TIME,
    "next_run_at": None,
    "watch": "for-lag",
    "lag": None,
    "started_by": None,
}


def fill(home, database: str | None, catalog: dict[str, str]) -> None:
    schema = (ROOT / "host/server/migrations/1.sql").read_text()
    tenant = {"name": "shop", "created_at": TIME, "quotas": {"workloads": 7}, "catalogs": {"local": catalog}}
    token = {"id": "a1", "tenant": "shop", "role": "admin", "label": "", "created_at": TIME}
    rows = [
        ("serac_schema", 1),
        ("serac_tenants", "shop", json.dumps(tenant)),
        ("serac_tokens", "a1", "shop", hashlib.sha256(TOKEN.encode()).hexdigest(), json.dumps(token)),
        ("serac_components", "shop", "logic", 1, json.dumps(COMPONENT)),
        ("serac_component_files", shop.sha256(shop.UPSERT), "shop", shop.UPSERT),
        ("serac_workloads", "shop", "w", None, 1, json.dumps(WORKLOAD)),
        ("serac_usage", "shop", "2026-01-31", json.dumps({"queries": 5})),
    ]
    with cursor_in(home, database) as cursor:
        if database:
            cursor.execute(schema.replace("BLOB", "BYTEA"))
        else:
            cursor.executescript(schema)
        cursor.execute("CREATE TABLE serac_schema (version BIGINT PRIMARY KEY)")
        for table, *values in rows:
            marks = ", ".join(["%s" if database else "?"] * len(values))
            cursor.execute(f"INSERT INTO {table} VALUES ({marks})", values)


def test_it_is_encrypted_when_it_is_first_opened_and_all_in_it_works(make_server, database, bucket, tmp_path):
    home = tmp_path / "server/home"
    (home / "tenants/shop").mkdir(parents=True)
    fill(home, database, bucket.catalog("shop", tmp_path))
    password = bucket.keys["s3.secret-access-key"].encode()
    assert password in all_stored(home, database)

    server = make_server("", database)
    assert password not in all_stored(home, database)
    server.share_machine_code("shop")
    client = shop.stocked(Client(server, TOKEN, "shop"))
    assert client.run("w")["revision"] == 3
    assert shop.balances(client) == shop.FIRST_PAYMENTS
    assert client.get("me")["quotas"].items() >= {"workloads": 7, "stored_bytes": 2**40}.items()
    assert client.items("usage?to=2026-01-31")[0]["queries"] == 5

    client.put_workload("w", shop.UNTRACKED, status=200)
    assert client.post("workloads/w/rollback")["spec"] == WORKLOAD["spec"]
