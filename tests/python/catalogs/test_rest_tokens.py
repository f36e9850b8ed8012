"""Bearer tokens and OAuth2 client credentials."""

import time
from urllib.parse import parse_qsl

import pytest
from support.marks import on
from support.proxy import Reply, proxy

pytestmark = on("rest")

CREATE = "CREATE TABLE t AS SELECT 1 AS id"


class Authority:
    """Issues tokens to one client, and guards the catalog with them."""

    def __init__(self, rest):
        self.rest, self.lifetime = rest, 3600
        self.forms, self.valid, self.refused = [], set(), 0
        rest.handle = self.guard

    def issue(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if (form["client_id"], form["client_secret"]) != ("serac", "s3cr:t&+"):
            return Reply.of({"error": "invalid_client", "error_description": "unknown client"}, 401)
        self.forms.append(form)
        token = f"issued-token-{len(self.forms)}"
        self.valid.add(f"Bearer {token}")
        return Reply.of({"access_token": token, "token_type": "bearer", "expires_in": self.lifetime})

    def guard(self, request):
        if request.path == "/v1/oauth/tokens":
            return self.issue(request)
        if request.headers["Authorization"] not in self.valid:
            self.refused += 1
            return Reply.error(401, "NotAuthorizedException", "bad token")
        return self.rest.forward(request)


@pytest.fixture
def authority(rest, reconfigure):
    reconfigure({"credential": "serac:s3cr:t&+"})
    return Authority(rest)


def test_a_bearer_token_goes_to_the_catalog_and_not_to_storage(lake, rest, s3, reconfigure):
    reconfigure({"token": "fixed-token"})
    lake.sql(CREATE)
    assert {request.headers["Authorization"] for request in rest.requests} == {"Bearer fixed-token"}
    assert s3.requests and not any("fixed-token" in str(request.headers) for request in s3.requests)


def test_a_refused_token_fails_in_the_servers_words(lake, authority, reconfigure):
    reconfigure({"credential": None, "token": "fixed-token"})
    assert "bad token" in lake.error_of(CREATE)


def test_one_token_serves_while_it_lasts(lake, authority):
    lake.sql(CREATE, "INSERT INTO t VALUES (2)")
    assert [(form["grant_type"], form["scope"]) for form in authority.forms] == [("client_credentials", "catalog")]
    assert authority.refused == 0


def test_a_separate_server_gets_the_scope_audience_and_resource(lake, rest, authority, reconfigure):
    asked = {"scope": "read write", "audience": "lake", "resource": "urn:lake"}
    with proxy(rest.upstream) as issuer:
        issuer.handle = authority.issue
        reconfigure(asked | {"oauth2-server-uri": f"{issuer.uri}/realm/token"})
        lake.sql(CREATE)
    assert [request.path for request in issuer.requests] == ["/realm/token"]
    assert authority.forms[0].items() >= asked.items()


def test_a_token_is_renewed_before_it_is_sent_expired(lake, rest, authority):
    def outlast_the_first_token(request):
        if request.path == "/v1/config":
            time.sleep(1.1)
        return authority.guard(request)

    authority.lifetime, rest.handle = 1, outlast_the_first_token
    lake.sql(CREATE)
    tokens = {request.headers["Authorization"] for request in rest.requests if "/namespaces" in request.path}
    assert tokens and "Bearer issued-token-1" not in tokens


@pytest.mark.parametrize("method", ["GET", "POST"], ids=["at a load", "at the commit"])
def test_a_revoked_token_is_replaced(ledger, rest, authority, method):
    def revoke(request):
        if request.method == method and request.names_table("balances"):
            authority.valid.discard("Bearer issued-token-1")
        return authority.guard(request)

    rest.handle = revoke
    ledger.pay()
    ledger.catch_up()
    assert len(authority.forms) == 2


def test_a_wrong_client_secret_fails_in_the_servers_words(lake, authority, reconfigure):
    reconfigure({"credential": "serac:wrong-secret"})
    assert "unknown client" in lake.error_of(CREATE)


def test_a_catalog_that_refuses_every_new_token_is_given_up(lake, rest, authority):
    rest.handle = lambda request: authority.issue(request) if "oauth" in request.path else Reply.error(401)
    assert "401" in lake.error_of(CREATE)
    assert len(authority.forms) < 10
