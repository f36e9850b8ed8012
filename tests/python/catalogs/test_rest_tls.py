"""A REST catalog behind TLS, with a private certificate authority."""

import ssl
from contextlib import ExitStack

import pytest
import trustme
from support.marks import on
from support.proxy import proxy
from support.servers import HOST

pytestmark = on("rest")

CREATE = "CREATE TABLE t AS SELECT 1 AS id"
OURS, ANOTHER = trustme.CA(), trustme.CA()


@pytest.fixture
def serve(lake, reconfigure):
    """Serves the catalog under our authority's certificate for `name`, to a Serac that trusts those given."""
    with ExitStack() as stack:

        def start(name: str, trusted: list[trustme.CA]):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            OURS.issue_cert(name).configure_cert(context)
            front = stack.enter_context(proxy(lake.keys["uri"], context))
            bundle = lake.folder / "bundle.pem"
            bundle.write_bytes(b"".join(authority.cert_pem.bytes() for authority in trusted))
            reconfigure({"uri": front.uri, "ssl.cabundle": str(bundle) if trusted else None})
            return front

        yield start


def test_any_authority_in_the_bundle_is_trusted(lake, serve):
    serve(HOST, [ANOTHER, OURS])
    lake.sql(CREATE)
    assert lake.pyiceberg_rows() == [(1,)]


@pytest.mark.parametrize(
    ("name", "trusted"),
    [(HOST, []), (HOST, [ANOTHER]), ("catalog.invalid", [OURS])],
    ids=["no bundle", "another authority", "another name"],
)
def test_an_untrusted_server_gets_no_request(lake, serve, name, trusted):
    front = serve(name, trusted)
    assert "certificate" in lake.error_of(CREATE)
    assert front.requests == []


def test_a_missing_bundle_is_named(lake, serve, reconfigure):
    serve(HOST, [])
    reconfigure({"ssl.cabundle": "absent.pem"})
    assert "absent.pem" in lake.error_of(CREATE)
