"""The tests share a server and a browser. Each has its own tenant and its own tab."""

import pytest
from playwright.sync_api import expect, sync_playwright

pytest.register_assert_rewrite("console.browsing")

from support.servers import PATIENCE_SECONDS, ROOT, installed_by  # noqa: E402
from support.serving import Server, serving  # noqa: E402

from .browsing import Console  # noqa: E402

SETTINGS = """
[server]
webhooks = ["http://127.0.0.1:9/hooks/"]

[compute.small]
slots = 1
threads = 1
"""
NO_BACKGROUND_TRAFFIC = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def server(binary, compiled, tmp_path_factory):
    with serving(Server(binary, tmp_path_factory.mktemp("console"), compiled, SETTINGS)) as shared:
        yield shared


@pytest.fixture(scope="package")
def browser():
    path = installed_by("browser")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=NO_BACKGROUND_TRAFFIC)
        yield chromium
        chromium.close()


@pytest.fixture
def client(server):
    return server.add_tenant()


@pytest.fixture
def signed_out(browser, server):
    """Fails any test whose page asks another origin, breaks its content policy, or has a script error."""
    with browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        console = Console(context.new_page(), server.url)
        yield console
        assert console.faults == []


@pytest.fixture
def console(signed_out, client):
    signed_out.sign_in(client.token)
    expect(signed_out.heading).to_have_text("Workbench")
    return signed_out


@pytest.fixture
def builtins():
    """The folder of two components that are fit to upload."""
    return ROOT / "host/sandbox/builtins"
