"""Tokens are kept hashed, end at once when revoked, and give no more than their role."""

from datetime import UTC, datetime, timedelta

import shop
from shop import moment
from support.serving import Client, eventually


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


def test_a_token_ends_when_it_expires(server, tenant):
    lasting = tenant.post("tokens", {"role": "read", "expires_in": "30d"}, status=201)
    brief = tenant.post("tokens", {"role": "read", "expires_in": "1s"}, status=201)
    assert abs(moment(lasting["expires_at"]) - moment(lasting["created_at"]) - timedelta(30)) < timedelta(minutes=1)
    eventually(lambda: datetime.now(UTC) > moment(brief["expires_at"]), "the token's end")
    assert Client(server, brief["token"]).refusal("GET", "me")[:2] == (401, "unauthorized")
    assert Client(server, lasting["token"]).get("me")["role"] == "read"
    for expires_in in ("soon", "-1d", "", "9" * 30 + "d"):
        assert tenant.refusal("POST", "tokens", {"role": "read", "expires_in": expires_in}).status == 400, expires_in


def test_a_token_cannot_make_one_that_outlives_it(server, tenant):
    parent = tenant.post("tokens", {"role": "admin", "expires_in": "1h"}, status=201)
    admin = Client(server, parent["token"])
    for asked in ({}, {"expires_in": "30d"}):
        assert admin.post("tokens", {"role": "admin"} | asked, status=201)["expires_at"] == parent["expires_at"]
    sooner = admin.post("tokens", {"role": "admin", "expires_in": "1m"}, status=201)
    assert moment(sooner["expires_at"]) < moment(parent["expires_at"])


def test_a_token_shows_its_last_use(server, tenant):
    used = tenant.post("tokens", {"role": "read"}, status=201)
    unused = tenant.post("tokens", {"role": "read"}, status=201)
    assert (used["expires_at"], used["last_used_at"]) == (None, None)

    def last_use_of(made):
        return next(token["last_used_at"] for token in tenant.items("tokens") if token["id"] == made["id"])

    before = datetime.now(UTC)
    Client(server, used["token"]).get("me")
    last_use = moment(eventually(lambda: last_use_of(used), "the use to be noted"))
    assert before - timedelta(minutes=1) <= last_use <= datetime.now(UTC)
    assert last_use_of(unused) is None


def test_the_command_makes_tokens_for_one_job(server, client):
    def token_for(role):
        made = client.command("token", "add", "--role", role, "--expires-in", "30d")
        return Client(server, made.stdout.strip())

    assert token_for("push").push("balances", shop.FIRST_PAYMENTS_CSV)["rows"] == 2
    assert token_for("upload").upload("logic", shop.UPSERT)["version"] == 1
    expiring = [token["role"] for token in client.items("tokens") if token["expires_at"]]
    assert sorted(expiring) == ["push", "upload"]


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
