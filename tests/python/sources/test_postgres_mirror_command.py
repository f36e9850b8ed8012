"""`serac mirror` goes from a database to Iceberg tables in one command."""

import pytest
from support.postgres_source import run

pytest_plugins = ["support.postgres_source"]


@pytest.fixture
def shop(db):
    db.sql(
        'CREATE TABLE "Order Lines" (id int PRIMARY KEY); INSERT INTO "Order Lines" VALUES (1)',
        "CREATE TABLE events (id int PRIMARY KEY) PARTITION BY HASH (id)",
        "CREATE TABLE events_all PARTITION OF events FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        "CREATE VIEW seen AS SELECT 1",
        "CREATE SCHEMA staff; CREATE TABLE staff.accounts (id int PRIMARY KEY); INSERT INTO staff.accounts VALUES (7)",
    )
    return db


def tables(lake) -> list[str]:
    return sorted(name for _, name in lake.catalog.list_tables("shop"))


def test_it_mirrors_the_public_tables_and_can_be_given_again(lake, shop):
    lake.call("mirror", shop.url, "--into", "shop")
    assert tables(lake) == ["Order Lines", "accounts", "events"]
    assert len(shop.slots()) == 1
    shop.sql("UPDATE accounts SET n = 0", "INSERT INTO events VALUES (3)")
    lake.call("mirror", shop.url, "--into", "shop")
    shop.sql('INSERT INTO "Order Lines" VALUES (2)')
    lake.environment["PGPASSWORD"] = shop.server.password
    run(lake, "shop.toml")
    found = lake.select(*(f"SELECT * FROM shop.{name}" for name in ("accounts", "events", "`Order Lines`")))
    assert found == [shop.sql("SELECT * FROM accounts"), [(3,)], [(1,), (2,)]]


def test_tables_of_several_schemas_are_named_after_them(lake, shop):
    lake.call("mirror", shop.url, "--into", "shop", "--tables", "*.acc*,events", "--exclude", "ev?nts")
    assert tables(lake) == ["public_accounts", "staff_accounts"]
    assert lake.rows("SELECT * FROM shop.staff_accounts") == [(7,)]


def test_it_names_every_unfit_table_and_starts_nothing(lake, db):
    db.sql("CREATE TABLE keyless (id int)", "CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY)")
    message = lake.call("mirror", db.url, "--into", "shop", status=1).stderr
    assert all(words in message for words in ("public.keyless", "public.scratch", "--exclude"))
    assert "no table matches" in lake.call("mirror", db.url, "--into", "shop", "--tables", "x*", status=1).stderr
    assert (db.slots(), list(lake.folder.glob("*.toml"))) == ({}, [])
    lake.call("mirror", db.url, "--into", "shop", "--exclude", "keyless,scratch")
    assert tables(lake) == ["accounts"]


def test_it_never_replaces_an_edited_workload(lake, db):
    (lake.folder / "shop.toml").write_text("# mine\n")
    assert "exists and differs" in lake.call("mirror", db.url, "--into", "shop", status=1).stderr
    assert (lake.folder / "shop.toml").read_text() == "# mine\n"
