"""Parts of the REST specification that SeaweedFS lacks, played by a proxy."""

import json
from dataclasses import replace
from urllib.parse import unquote

import pytest
from support.marks import on
from support.proxy import Reply
from support.servers import dead_end

pytestmark = on("rest")

CREATE = "CREATE TABLE t AS SELECT 1 AS id"


def serve_config(rest, **config):
    answer = Reply.of({"defaults": {}, "overrides": {}} | config)
    rest.handle = lambda request: answer if request.path == "/v1/config" else rest.forward(request)


@pytest.mark.parametrize(
    ("default", "own", "override"), [("lake", None, None), ("wrong", "lake", None), ("wrong", "wrong", "lake")]
)
def test_the_servers_defaults_yield_to_our_keys_and_those_to_its_overrides(
    lake, rest, reconfigure, default, own, override
):
    reconfigure({"prefix": own})
    serve_config(rest, defaults={"prefix": default}, overrides={"prefix": override} if override else {})
    lake.sql(CREATE)
    assert (rest.requests[0].path, rest.requests[0].query) == ("/v1/config", {"warehouse": "s3://lake"})
    assert lake.pyiceberg_rows() == [(1,)]


def test_the_server_can_move_the_catalog_set_storage_keys_and_send_unknown_ones(lake, rest, reconfigure):
    reconfigure({"s3.access-key-id": None, "s3.secret-access-key": None})
    serve_config(rest, defaults=lake.keys | {"clients": "4"}, overrides={"uri": lake.keys["uri"]})
    lake.sql(CREATE)
    assert [request.path for request in rest.requests] == ["/v1/config"]
    assert lake.pyiceberg_rows() == [(1,)]


@pytest.mark.parametrize("prefix", ["catalogs/123", "arn%3Aaws%3As3tables%3Abucket%2Flake"])
def test_a_base_path_and_a_prefix_are_sent_as_given(lake, rest, reconfigure, prefix):
    def handle(request):
        if request.path == "/iceberg/v1/config":
            return Reply.of({"defaults": {}, "overrides": {"prefix": prefix}})
        return rest.forward(replace(request, target=request.target.replace(f"/iceberg/v1/{prefix}/", "/v1/lake/")))

    reconfigure({"uri": f"{rest.uri}/iceberg/", "prefix": None})
    rest.handle = handle
    lake.sql(CREATE)
    assert lake.pyiceberg_rows() == [(1,)]


def test_listings_are_read_to_their_last_page(lake, rest):
    def handle(request):
        field = {"namespaces": "namespaces", "tables": "identifiers"}.get(request.path.rsplit("/")[-1])
        if not field:
            return rest.forward(request)
        items = json.loads(rest.forward(replace(request, target=request.path)).body)[field]
        pages = [items[:1], [], items[1:]]
        tokens = ["", "a+b/c=&d", "last", None]
        page = tokens.index(request.query.get("pageToken", ""))
        return Reply.of({field: pages[page], "next-page-token": tokens[page + 1]})

    lake.sql("CREATE NAMESPACE shop", *(f"CREATE TABLE {name} (id INT)" for name in "abc"))
    rest.handle = handle
    namespaces, tables = lake.select("SHOW NAMESPACES", "SHOW TABLES")
    assert namespaces == [("default",), ("shop",)]
    assert [row[1] for row in tables] == ["a", "b", "c"]


def test_odd_names_are_percent_encoded(lake, rest):
    aliases = {"é a/b\x1fc?d": "default", "50%25 #+": "t"}

    def handle(request):
        target = "/".join(aliases.get(unquote(part), part) for part in request.path.split("/"))
        return rest.forward(replace(request, target=target))

    lake.sql(CREATE)
    rest.handle = handle
    lake.sql("INSERT INTO local.`é a/b`.`c?d`.`50%25 #+` VALUES (2)")
    assert lake.pyiceberg_rows() == [(1,), (2,)]


def test_rename_register_and_drop_are_sent_as_specified(lake, rest):
    lake.sql(CREATE)
    location, sent = lake.table().metadata_location, []

    def handle(request):
        if request.method in ("GET", "HEAD"):
            return rest.forward(request)
        sent.append((request.path, json.loads(request.body or "null"), request.query.get("purgeRequested", "false")))
        if request.path.endswith("/register"):
            return rest.forward(replace(request, method="GET", target="/v1/lake/namespaces/default/tables/t"))
        return Reply(204)

    rest.handle = handle
    register = f"CALL system.register_table(table => 'default.u', metadata_file => '{location}')"
    lake.sql("ALTER TABLE t RENAME TO u", register, "DROP TABLE t")
    t, u = ({"namespace": ["default"], "name": name} for name in "tu")
    assert sent[0][:2] == ("/v1/lake/tables/rename", {"source": t, "destination": u})
    assert sent[1][0] == "/v1/lake/namespaces/default/register"
    assert sent[1][1].items() >= {"name": "u", "metadata-location": location}.items()
    assert sent[2:] == [("/v1/lake/namespaces/default/tables/t", None, "false")]


@pytest.mark.parametrize(
    ("keys", "delegation"), [({}, "vended-credentials"), ({"header.X-Iceberg-Access-Delegation": "none"}, "none")]
)
def test_configured_headers_are_sent_and_replace_our_own(lake, rest, reconfigure, keys, delegation):
    reconfigure(keys | {"header.X-Tenant": "blue"})
    lake.sql(CREATE, "SELECT * FROM t")
    assert {request.headers["X-Tenant"] for request in rest.requests} == {"blue"}
    loads = [request for request in rest.requests if request.method == "GET" and request.names_table()]
    assert {tuple(request.headers.get_all("X-Iceberg-Access-Delegation")) for request in loads} == {(delegation,)}


@pytest.mark.parametrize("field", ["config", "storage-credentials"])
def test_vended_credentials_serve_reads_and_writes(ledger, rest, reconfigure, seaweed, field):
    stale = seaweed.s3_keys | {"s3.access-key-id": "stale"}
    vended = {"config": seaweed.s3_keys}
    if field == "storage-credentials":
        # These come before `config`, and among them the longest prefix that fits decides.
        by_prefix = {"s3://": stale, "s3://lake/default": seaweed.s3_keys, "s3://lake/default/elsewhere": stale}
        vended = {"config": stale, field: [{"prefix": prefix, "config": keys} for prefix, keys in by_prefix.items()]}

    def handle(request):
        reply = rest.forward(request)
        # The answer to a commit has no credentials.
        vends = reply.status == 200 and b'"metadata"' in reply.body and not request.is_commit()
        return reply.with_fields(vended) if vends else reply

    rest.handle = handle
    with dead_end() as nowhere:
        reconfigure({"s3.access-key-id": None, "s3.secret-access-key": None, "s3.endpoint": f"http://{nowhere}"})
        ledger.pay()
        ledger.catch_up()
        ledger.lake.sql(CREATE)
    assert ledger.lake.pyiceberg_rows() == [(1,)]


@pytest.mark.parametrize("failure", [None, Reply.error(429), Reply.error(503)], ids=["dropped", "429", "503"])
def test_a_read_that_fails_once_is_tried_again(ledger, rest, failure):
    failures = [failure]
    rest.handle = lambda request: failures.pop() if failures and request.names_table() else rest.forward(request)
    ledger.pay()
    ledger.catch_up()
    assert not failures


def test_an_answer_that_is_not_json_is_an_error(ledger, rest):
    rest.handle = lambda _: Reply(200, b"<html>Please sign in</html>")
    assert ledger.run(status=1)["error"]["kind"] == "catalog"
