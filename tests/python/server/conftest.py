"""Most tests share one server, and each has tenants of its own."""

from contextlib import ExitStack
from uuid import uuid4

import pytest

pytest.register_assert_rewrite("shop", "remote", "wire")

import shop  # noqa: E402
from prefix import Prefix  # noqa: E402
from remote import remote_catalog  # noqa: E402
from support.serving import Server, serving  # noqa: E402

SETTINGS = """
[server]
watch_every = "200ms"

[compute.default]
slots = 8
threads = 2

[compute.single]
slots = 1
threads = 1

[compute.small]
slots = 2
threads = 1
memory = "256MB"
"""
STRICT_SETTINGS = """
[server]
max_push = "64KB"
stall_timeout = "2s"
"""


@pytest.fixture(scope="session")
def server(binary, compiled, tmp_path_factory):
    with serving(Server(binary, tmp_path_factory.mktemp("server"), compiled, SETTINGS)) as shared:
        yield shared


@pytest.fixture(scope="session")
def strict_server(binary, compiled, tmp_path_factory):
    """Its limits on clients are quick to reach."""
    with serving(Server(binary, tmp_path_factory.mktemp("strict"), compiled, STRICT_SETTINGS)) as shared:
        yield shared


@pytest.fixture
def add_tenant(server):
    with ExitStack() as stack:

        def add(*arguments, **options):
            client = server.add_tenant(*arguments, **options)
            stack.callback(shop.close, client)
            return client

        yield add


@pytest.fixture
def tenant(add_tenant):
    return add_tenant()


@pytest.fixture
def client(tenant):
    """A tenant with the shop's tables, and one commit of payments."""
    return shop.stocked(tenant)


@pytest.fixture
def with_guest(client, guest):
    client.upload("guest", guest)
    return client


@pytest.fixture
def remote(seaweed):
    with remote_catalog(seaweed) as catalog:
        yield catalog


@pytest.fixture
def bucket(seaweed):
    return Prefix(seaweed)


@pytest.fixture
def postgres_url(postgres):
    name = f"server_{uuid4().hex}"
    postgres.create_database(name)
    return postgres.uri(name, "postgresql")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The URL of a new database for a server, or None for its own SQLite file."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
