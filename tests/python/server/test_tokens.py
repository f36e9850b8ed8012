"""Tokens are kept hashed, end at once when revoked, and give no more than their role."""

import shop
from support.serving import Client


def test_no_file_or_list_holds_a_token(server, tenant):
    made = tenant.post("tokens", {"role": "write", "label": "a label to look for"}, status=201)
    secret = made.pop("token")
    assert made in tenant.items("tokens")
    assert Client(server, secret).get("me")["role"] == "write"
    stored = b"".join(file.read_bytes() for file in [*server.home.glob("server.db*"), server.log_file])
    assert b"a label to look for" in stored
    for token in (secret, tenant.token, server.operator.token):
        assert token[-20:].encode() not in stored


def test_a_revoked_token_is_refused_at_once(server, tenant):
    made = tenant.post("tokens", {"role": "read"}, status=201)
    reader = Client(server, made["token"])
    assert (reader.get("me")["tenant"], reader.get("me")["role"]) == (tenant.tenant, "read")
    tenant.delete(f"tokens/{made['id']}")
    assert reader.refusal("GET", "me")[:2] == (401, "unauthorized")
    assert tenant.refusal("DELETE", f"tokens/{made['id']}").status == 404
    assert [token["role"] for token in tenant.items("tokens")] == ["admin"]


def test_an_admin_reaches_neither_other_tenants_tokens_nor_the_operators(server, add_tenant):
    north, south = add_tenant(), add_tenant()
    for body in ({"role": "operator"}, {"role": "read", "tenant": south.tenant}):
        assert north.refusal("POST", "tokens", body)[:2] == (403, "forbidden")
    others = [token for token in server.operator.items("tokens") if token["tenant"] in (None, south.tenant)]
    assert {token["role"] for token in others} == {"operator", "admin"}
    for token in others:
        assert north.refusal("DELETE", f"tokens/{token['id']}").status == 404
    assert [token["tenant"] for token in north.items("tokens")] == [north.tenant]
    assert (south.get("me")["role"], server.operator.get("me")["role"]) == ("admin", "operator")


def test_the_operator_makes_and_revokes_any_token(server, tenant):
    for body in ({"role": "write", "tenant": tenant.tenant}, {"role": "operator", "tenant": None}):
        made = server.operator.post("tokens", body, status=201)
        holder = Client(server, made["token"])
        assert holder.get("me").items() >= body.items()
        server.operator.delete(f"tokens/{made['id']}")
        assert holder.refusal("GET", "me").status == 401
    assert server.operator.refusal("POST", "tokens", {"role": "read", "tenant": "nobody"}).status == 404
    for body in ({"role": "read"}, {"role": "operator", "tenant": tenant.tenant}):
        assert server.operator.refusal("POST", "tokens", body)[:2] == (400, "invalid-input")


def test_a_read_token_runs_only_statements_that_read(client):
    reader = client.with_role("read")
    reading = ["USE default", "SET spark.sql.caseSensitive = true", "SHOW TABLES", "DESCRIBE payments"]
    assert reader.rows(*reading, "SELECT * FROM payments ORDER BY id") == shop.FIRST_PAYMENTS
    files = sorted(client.folder.glob("warehouse/**/*"))
    for statement in [
        shop.payment((3, 30)),
        shop.ADD_UP["sql"],
        f"SELECT 1; {shop.payment((3, 30))}",
        "WITH s AS (SELECT 3, 30) INSERT INTO payments SELECT * FROM s",
        "EXPLAIN ANALYZE DELETE FROM payments",
        "UPDATE payments SET n = 0",
        "TRUNCATE TABLE payments",
        "CREATE TABLE more AS SELECT 1 AS id",
        "CREATE NAMESPACE more",
        "ALTER TABLE payments CREATE TAG kept",
        "DROP TABLE payments",
        "CALL system.expire_snapshots('default.payments')",
    ]:
        assert reader.sql_refusal(statement)[:2] == (403, "forbidden"), statement
    assert sorted(client.folder.glob("warehouse/**/*")) == files
    assert reader.rows("SELECT * FROM payments ORDER BY id") == shop.FIRST_PAYMENTS
