"""A test's `db` is a connection to a local home, and then one to a server."""

import os
import tempfile

import pytest
import serac
from support.servers import ROOT
from support.serving import Server, serving


@pytest.fixture(scope="session")
def client_server(binary, compiled, tmp_path_factory):
    with serving(Server(binary, tmp_path_factory.mktemp("client-server"), compiled)) as shared:
        yield shared


@pytest.fixture
def tenant(client_server):
    return client_server.add_tenant()


@pytest.fixture(autouse=True)
def scratch(binary, compiled, monkeypatch, tmp_path):
    """The folder for temporary files, which must end empty. No setting of the developer's reaches a test."""
    for name in [name for name in os.environ if name.upper().startswith(("SERAC_", "PYICEBERG_"))]:
        if name != "SERAC_BUILD_DIR":
            monkeypatch.delenv(name)
    for name in ("scratch", "bin", "pyiceberg"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/serac").symlink_to(binary)
    (tmp_path / "pyiceberg/.pyiceberg.yaml").write_text("max-workers: 1\n")
    monkeypatch.setenv("PYICEBERG_HOME", str(tmp_path / "pyiceberg"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "clients/python"))
    monkeypatch.setenv("SERAC_COMPILED", str(compiled))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "scratch"
    assert list((tmp_path / "scratch").glob("serac-*")) == []


@pytest.fixture(params=["home", "server"])
def place(request, monkeypatch, tmp_path):
    """Sets the variables by which both the client and the command find the tables."""
    if request.param == "home":
        monkeypatch.setenv("SERAC_HOME", str(tmp_path / "home"))
    else:
        tenant = request.getfixturevalue("tenant")
        monkeypatch.setenv("SERAC_SERVER", tenant.server.url)
        monkeypatch.setenv("SERAC_TOKEN", tenant.token)
    return request.param


@pytest.fixture
def db(place):
    return serac.connect()


@pytest.fixture
def local():
    """For what the client settles by itself."""
    return serac.connect(home="home")
