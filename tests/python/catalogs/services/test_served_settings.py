"""Settings that a catalog serves, with its configuration or with a table."""

import base64
from urllib.parse import parse_qsl

import pytest
from playing import CREATE, EXPIRE, REMOVE_ORPHANS, drops, refuse, serve_with_catalog, serve_with_tables
from support.cluster import cluster
from support.memory_s3 import is_deletion
from support.proxy import Reply, proxy

ENCRYPTION = "x-amz-server-side-encryption"
KMS_KEY = "arn:aws:kms:eu-west-3:123456789012:key/4f1c"
KMS = {"s3.sse.type": "kms", "s3.sse.key": KMS_KEY}
CUSTOMER_KEY = base64.b64encode(bytes(range(32))).decode()


@pytest.fixture(params=["catalog", "table"])
def serve(request, rest):
    if request.param == "catalog":
        return lambda keys: serve_with_catalog(rest, defaults=keys)
    return lambda keys: serve_with_tables(rest, {"config": keys})


def encryption_of_writes(s3) -> set[tuple]:
    writes = [request.headers for request in s3.requests if request.method == "PUT"]
    return {(headers[ENCRYPTION], headers[f"{ENCRYPTION}-aws-kms-key-id"]) for headers in writes}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (KMS, ("aws:kms", KMS_KEY)),
        (KMS | {"s3.sse.type": "dsse-kms"}, ("aws:kms:dsse", KMS_KEY)),
        ({"s3.sse.type": "kms"}, ("aws:kms", None)),
        ({"s3.sse.type": "s3"}, ("AES256", None)),
    ],
)
def test_every_file_is_encrypted_as_served(lake, s3, serve, keys, expected):
    serve(keys)
    lake.sql(CREATE)
    assert encryption_of_writes(s3) == {expected}


@pytest.mark.slow
def test_an_executor_encrypts_as_served(lake, s3, rest, binary, compiled, tmp_path):
    serve_with_tables(rest, {"config": KMS})
    keys = {key: value for key, value in lake.keys.items() if key.startswith("s3.")} | {"s3.endpoint": s3.uri}
    with cluster(binary, tmp_path / "cluster", compiled) as started:
        executor = started.add_executor(keys)
        lake.environment["SERAC_CLUSTER"] = started.url
        lake.sql(CREATE)
        assert executor.pieces() > 0
    assert encryption_of_writes(s3) == {("aws:kms", KMS_KEY)}


def test_a_customers_key_goes_with_reads_too_and_into_no_message(lake, s3, serve):
    serve({"s3.sse.type": "custom", "s3.sse.key": CUSTOMER_KEY})
    lake.sql(CREATE, "SELECT * FROM t")
    sent = {(request.method, request.headers[f"{ENCRYPTION}-customer-key"]) for request in s3.requests}
    assert {("PUT", CUSTOMER_KEY), ("GET", CUSTOMER_KEY)} <= sent and not {("PUT", None), ("GET", None)} & sent
    s3.handle = lambda _: Reply(400, f"wrong key {CUSTOMER_KEY}".encode())
    assert "wrong key ***" in lake.error_of("INSERT INTO t VALUES (2)")


def test_an_unknown_encryption_writes_nothing(lake, store, serve):
    serve({"s3.sse.type": "quantum"})
    assert "s3.sse.type" in lake.error_of(CREATE)
    assert store.objects == {}


def test_no_file_is_deleted_where_the_catalog_forbids_it(lake, rest, s3, store, serve):
    serve({"s3.delete-enabled": "false"})
    lake.sql(CREATE, "INSERT OVERWRITE t VALUES (2)")
    orphan = f"{lake.table().location()}/data/orphan.parquet"
    store.objects[orphan] = b"orphan"
    notice = lake.call("sql", EXPIRE).stderr
    assert "no file was deleted" in notice and "s3.delete-enabled" in notice
    assert len(lake.table().snapshots()) == 1
    assert "s3.delete-enabled" in lake.error_of(REMOVE_ORPHANS)
    assert (orphan,) in lake.rows(REMOVE_ORPHANS.replace(")", ", dry_run => true)"))
    assert "could not be deleted" not in lake.call("sql", "DROP TABLE t PURGE").stderr
    assert drops(rest) == ["true"]
    assert not any(map(is_deletion, s3.requests))


def test_row_filters_and_masks_are_not_passed_over(lake, rest):
    lake.sql(CREATE)
    serve_with_tables(rest, {"read-restrictions": {"required-column-projections": []}})
    assert lake.rows("SELECT * FROM t") == [(1,)]
    serve_with_tables(rest, {"read-restrictions": {"required-row-filter": {"type": "eq", "term": "id", "value": 2}}})
    assert "read-restrictions" in lake.error_of("SELECT * FROM t")


def tokens_after_config(rest) -> set[str]:
    return {request.headers["Authorization"] for request in rest.requests if "/namespaces" in request.path}


def issue(request) -> Reply:
    """A token that names the client and its scope."""
    form = dict(parse_qsl(request.body.decode()))
    return Reply.of({"access_token": f"for-{form['client_id']}-{form['scope']}"})


def test_a_served_token_is_sent(lake, rest, reconfigure):
    reconfigure({"token": "first-token"})
    serve_with_catalog(rest, overrides={"token": "served-token"})
    lake.sql(CREATE)
    assert tokens_after_config(rest) == {"Bearer served-token"}


def test_a_served_credential_scope_and_token_server_are_used(lake, rest):
    refuse(rest, lambda request: issue(request) if request.path == "/realm/token" else None)
    served = {"credential": "guest:guest-secret", "scope": "lake", "oauth2-server-uri": "realm/token"}
    serve_with_catalog(rest, defaults=served)
    lake.sql(CREATE)
    assert tokens_after_config(rest) == {"Bearer for-guest-lake"}


def test_the_users_secret_goes_only_to_the_users_token_server(lake, rest, reconfigure):
    with proxy("") as issuer:
        issuer.handle = issue
        reconfigure({"credential": "me:own-secret", "oauth2-server-uri": issuer.uri})
        serve_with_catalog(rest, overrides={"oauth2-server-uri": f"{rest.uri}/token", "scope": "lake"})
        lake.sql(CREATE)
    assert tokens_after_config(rest) == {"Bearer for-me-lake"}
    assert not [request for request in rest.requests if b"own-secret" in request.body]


@pytest.mark.parametrize("switch", [{"rest.sigv4-enabled": "true"}, {"rest.auth.type": "sigv4"}])
def test_served_sigv4_settings_sign_requests(lake, rest, reconfigure, switch):
    reconfigure({"client.access-key-id": "signer", "client.secret-access-key": "signing-key"})
    serve_with_catalog(rest, defaults=switch | {"rest.signing-name": "glue", "rest.signing-region": "eu-north-1"})
    lake.sql(CREATE)
    assert {"/eu-north-1/glue/aws4_request" in token for token in tokens_after_config(rest)} == {True}
