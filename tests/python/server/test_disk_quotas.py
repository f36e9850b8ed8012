"""The quotas on a tenant's stored bytes, and on a worker's temporary files."""

import gzip
import hashlib

import shop
from shop import FIRST_PAYMENTS
from support.bodies import PARQUET
from support.serving import eventually, refusal_in

KIB = 2**10
MIB = 2**20
QUOTA = (429, "quota")


def digests(count: int) -> str:
    """A query of rows that take at least 32 bytes each, however they are compressed."""
    return f"SELECT sha2(CAST(id AS STRING), 256) AS v FROM range({count})"


def bytes_in(client) -> int:
    return sum(map(len, shop.files_in(client.folder / "warehouse").values()))


def test_storage_is_the_size_of_all_files_under_the_tenants_own_roots(add_tenant, bucket, tmp_path):
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/granted.csv").write_bytes(b"x" * MIB)
    bucket.put("far/stray.csv", b"x" * 1000)
    grants = {"prefixes": {"landing": {"root": str(tmp_path / "landing")}}}
    client = shop.stocked(add_tenant(None, {"far": bucket.catalog("far", tmp_path)}, grants, stored_bytes=5 * MIB))
    client.sql("CREATE TABLE far.default.t AS TABLE payments")
    storage = client.get("storage")
    assert storage["bytes"] == bytes_in(client) + sum(bucket.sizes("far").values())
    assert storage["quota"] == 5 * MIB
    assert shop.moment(storage["measured_at"]) >= shop.moment(client.items("tokens")[0]["created_at"])


def test_no_kind_of_write_passes_the_quota(add_tenant):
    client = add_tenant(stored_bytes=200 * KIB)
    client.sql("CREATE TABLE t (v STRING)")
    too_much = f"INSERT INTO t {digests(10_000)}"
    refusal = client.sql_refusal(too_much)
    assert refusal[:2] == QUOTA and "stored_bytes" in refusal.message
    assert client.sql_refusal(f"CREATE TABLE more AS {digests(10_000)}")[:2] == QUOTA
    lines = "".join(f"x{hashlib.sha256(bytes(n)).hexdigest()}\n" for n in range(10_000))
    assert refusal_in(client.send_rows("t", f"v\n{lines}"))[:2] == QUOTA
    client.put_workload("w", {"name": "fill", "sql": too_much})
    task = shop.only_task(client.run("w", "failed"))
    assert (task["error"]["kind"], task["write_state"]) == ("quota", "not-published")
    assert (shop.tables(client), shop.snapshots(client, "t")) == (["t"], [])
    assert bytes_in(client) <= 200 * KIB

    client.sql(f"INSERT INTO t {digests(100)}")
    client.server.set_quotas(client, stored_bytes=2 * MIB)
    client.run("w")


def test_small_writes_add_up_and_a_purge_frees_room_at_once(add_tenant):
    client = add_tenant(stored_bytes=500 * KIB)
    answers = [client.request("POST", "sql", {"sql": f"CREATE TABLE t{n} AS {digests(3000)}"}) for n in range(6)]
    assert answers[0].ok and refusal_in(answers[-1])[:2] == QUOTA
    assert bytes_in(client) <= 520 * KIB
    client.sql("DROP TABLE t0 PURGE")
    client.sql(f"CREATE TABLE t0 AS {digests(3000)}")


def test_a_tenant_over_its_quota_can_still_read_and_expire(server, client):
    client.sql(f"CREATE TABLE t AS {digests(10_000)}", "DELETE FROM t")
    server.set_quotas(client, stored_bytes=200 * KIB)
    assert client.sql_refusal(shop.payment((3, 30)))[:2] == QUOTA
    assert client.rows("SELECT * FROM payments ORDER BY id") == FIRST_PAYMENTS
    client.sql("CALL system.maintain('t', keep_snapshots => 1)")
    client.sql(shop.payment((3, 30)))


def test_names_and_properties_in_the_tenants_own_catalog_count_too(tenant):
    for number in range(8):
        tenant.sql(f"CREATE NAMESPACE n{number} WITH PROPERTIES ('filler' = '{'x' * 250 * KIB}')")
    eventually(lambda: tenant.get("storage")["bytes"] > MIB // 2, "the catalog to be counted")


def test_the_count_survives_a_kill(make_server):
    server = make_server()
    client = server.add_tenant(stored_bytes=500 * KIB)
    client.sql(f"CREATE TABLE t AS {digests(8000)}")
    server.kill()
    server.start()
    assert client.sql_refusal(f"INSERT INTO t {digests(8000)}")[:2] == QUOTA
    eventually(lambda: client.get("storage")["bytes"] == bytes_in(client), "the count to be right")


def test_a_pushed_body_counts_as_temporary_also_once_it_is_unpacked(add_tenant):
    client = add_tenant(temporary_bytes=2 * MIB)
    # A worker looks at its files only now and then, so this unpacks to far more than the quota.
    packed = gzip.compress(b"PAR1") + gzip.compress(bytes(8 * MIB)) * 128
    assert len(packed) < 2 * MIB
    for body in (bytes(2 * MIB + 1), packed):
        refusal = refusal_in(client.send_rows("t", body, PARQUET))
        assert refusal.kind == "limit" and "temporary" in refusal.message
    assert shop.tables(client) == []
    assert client.push("t", b"id\n" + b"1\n" * 10 * KIB)["rows"] == 10 * KIB


def test_a_query_that_spills_too_much_fails_alone(add_tenant):
    client = add_tenant(memory_bytes=256 * MIB, temporary_bytes=100 * KIB)
    refusal = client.sql_refusal("CREATE TABLE t AS SELECT id, repeat('x', 1000) AS v FROM range(400000) ORDER BY -id")
    assert refusal.kind == "limit" and "temporary" in refusal.message
    assert client.rows("SHOW TABLES") == []
