"""Catalogs from serac.toml and from the environment."""

import os

import pyarrow as pa
import pytest
from support.lake import open_catalog, sqlite_keys
from support.marks import on
from support.servers import dead_end

CREATE = ("CREATE NAMESPACE other.shop", "CREATE TABLE other.shop.t AS SELECT 1 AS id")


def as_variables(name: str, keys: dict[str, str]) -> dict[str, str]:
    return {
        f"SERAC_CATALOG__{name}__{key}".upper().replace(".", "__").replace("-", "_"): value
        for key, value in keys.items()
    }


def shop_rows(keys: dict[str, str]) -> list[dict]:
    with open_catalog("other", keys) as catalog:
        return catalog.load_table("shop.t").scan().to_arrow().to_pylist()


@pytest.fixture
def lake(make_lake):
    return make_lake()


@pytest.fixture
def other(backend, tmp_path, request):
    """The keys of a second catalog, which nothing has opened yet."""
    return sqlite_keys(tmp_path) if backend == "sqlite" else request.getfixturevalue(f"{backend}_keys")


def test_the_environment_alone_names_a_catalog_whose_type_follows_from_its_uri(lake, other):
    lake.environment |= as_variables("other", {key: value for key, value in other.items() if key != "type"})
    lake.sql(*CREATE)
    assert shop_rows(other) == [{"id": 1}]


@on("postgres", "rest")
def test_the_environment_overrides_the_file(lake, other):
    lake.configure(other=other | {"s3.access-key-id": "stale"})
    lake.environment |= as_variables("other", {"s3.access-key-id": other["s3.access-key-id"]})
    lake.sql(*CREATE)
    assert shop_rows(other) == [{"id": 1}]


@on("postgres")
@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg"])
def test_postgresql_is_reached_by_each_spelling(lake, other, scheme):
    lake.configure(other=other | {"uri": other["uri"].replace("postgresql+psycopg2", scheme)})
    lake.sql(*CREATE)
    assert shop_rows(other) == [{"id": 1}]


@on("postgres")
def test_a_jdbc_uri_has_its_user_and_password_in_the_query(lake, other, postgres):
    uri = f"jdbc:postgresql://{other['uri'].split('@')[1]}?user={postgres.user}&password={postgres.password}"
    lake.configure(other=other | {"uri": uri})
    lake.sql(*CREATE)
    assert shop_rows(other) == [{"id": 1}]


@on("postgres")
def test_two_catalogs_in_one_database_keep_apart(lake, other):
    lake.configure(other=other, third=other)
    lake.sql(*CREATE)
    assert "shop" in lake.error_of("SELECT * FROM third.shop.t")


@on("postgres", "rest")
def test_tasks_carry_rows_from_one_catalog_to_another_and_back(lake, other):
    lake.configure(other=other)
    tables = ("t", "other.shop.t", "back")
    lake.sql("CREATE NAMESPACE other.shop", *(f"CREATE TABLE {name} (id BIGINT)" for name in tables))
    workload = lake.write_workload(
        'track = { table = "t" }\nsql = "INSERT INTO other.shop.t SELECT * FROM t"',
        'after = ["task0"]\ntrack = { table = "other.shop.t" }\nsql = "INSERT INTO back SELECT * FROM other.shop.t"',
    )
    for n in (1, 2):
        lake.table().append(pa.table({"id": [n]}))
        lake.call("run", workload)
    assert sorted(row["id"] for row in shop_rows(other)) == [1, 2]
    assert lake.pyiceberg_rows("back") == [(1,), (2,)]


@on("postgres")
def test_two_catalogs_use_their_own_keys_for_one_bucket(lake, other):
    lake.configure(other=other, third=other | {"s3.access-key-id": "stale"})
    message = lake.error_of(*CREATE, "CREATE NAMESPACE third.shop", "CREATE TABLE third.shop.u AS SELECT 1 AS id")
    assert "403" in message
    assert shop_rows(other) == [{"id": 1}]


@pytest.mark.parametrize("uri", ["http://{}", "postgresql://user@{}/db"], ids=["rest", "postgres"])
def test_a_catalog_that_is_down_is_named_and_stops_no_other(lake, uri, tmp_path):
    with dead_end() as nowhere:
        lake.configure(other={"uri": uri.format(nowhere), "warehouse": f"file://{tmp_path}"})
        lake.sql("CREATE TABLE t AS SELECT 1 AS id")
        report = lake.run_task('sql = "INSERT INTO t SELECT * FROM other.shop.t"', status=1)
    assert (report["error"]["kind"], report["error"]["retryable"]) == ("catalog", True)
    assert "other" in report["error"]["message"]


def test_an_unknown_key_is_refused_by_name(lake, tmp_path):
    lake.configure(other=sqlite_keys(tmp_path) | {"s3.endpiont": "x"})
    assert "s3.endpiont" in lake.error_of(*CREATE)


@on("postgres")
def test_rejects_go_to_their_own_catalogs_storage(lake, other):
    lake.configure(other=other)
    lake.sql(
        "CREATE NAMESPACE other.shop",
        "CREATE TABLE s AS SELECT -1 AS id, -1L AS n",
        "CREATE TABLE t (id INT, n BIGINT)",
    )
    guest = f'component = "{os.environ["SERAC_TEST_GUEST"]}"\nconfig.mode = "reject-negative"'
    lake.run_task(f'track.table = "s"\n{guest}\ntarget = "t"\non = "id"\nrejects = "other.shop.t"')
    assert [row["reason"] for row in shop_rows(other)] == ["n is negative: -1"]
