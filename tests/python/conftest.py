import os
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import duckdb
import duckdb_extensions
import pytest

pytest.register_assert_rewrite("support", "views.steps")
sys.path.append(str(Path(__file__).parents[2] / "clients/python"))

from support import java, servers  # noqa: E402
from support.lake import Lake  # noqa: E402
from support.serving import Server, serving  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: run by `scripts/test --all` alone")
    # A shell's background job ignores Ctrl-C, and so would every process that a test sends it to.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process. So do all that need Spark or a browser, which are slow to start."""
    for item in items:
        folder = item.path.parent
        together = folder if folder.name in ("java", "console") else item.path
        item.add_marker(pytest.mark.xdist_group(together.stem))


def pytest_sessionstart():
    if not shutil.which(os.environ.get("SERAC", "")):
        raise pytest.UsageError("set SERAC to the path of the serac binary, such as target/debug/serac")


@pytest.fixture(scope="session", autouse=True)
def no_cloud():
    """Keeps every client from a developer's AWS account, and from a cloud's metadata address."""
    with pytest.MonkeyPatch.context() as patch, servers.dead_end() as nowhere:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://{nowhere}")
        patch.setenv("AWS_ACCESS_KEY_ID", "no-such-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "no-such-secret")
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        for name in ("NO_PROXY", "no_proxy"):
            patch.setenv(name, ",".join(filter(None, [os.environ.get(name), servers.HOST])))
        yield


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    with servers.seaweedfs() as server:
        yield server


@pytest.fixture(scope="session")
def java_rest():
    with java.java_rest() as server:
        yield server


@pytest.fixture
def java_keys(java_rest, tmp_path):
    """The keys of an empty REST catalog that Java's library runs."""
    return java_rest.keys(tmp_path / "java")


@pytest.fixture(scope="session")
def binary():
    return Path(shutil.which(os.environ["SERAC"])).absolute()


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The folder of compiled components, which all tests share."""
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "compiled"


@pytest.fixture(scope="session")
def guest():
    """The bytes of the component in guests/test-guest."""
    if "SERAC_TEST_GUEST" not in os.environ:
        pytest.fail("set SERAC_TEST_GUEST to the path that scripts/build-guests prints")
    return Path(os.environ["SERAC_TEST_GUEST"]).read_bytes()


@pytest.fixture
def make_server(binary, compiled, tmp_path):
    """Starts a server of the test's own, given the text of its serac.toml and its database's URL."""
    with ExitStack() as stack:

        def make(settings: str = "", database: str | None = None, **variables: str) -> Server:
            server = Server(binary, tmp_path / "server", compiled, settings, database, **variables)
            return stack.enter_context(serving(server))

        yield make


@pytest.fixture
def make_lake(binary, compiled, tmp_path):
    """Makes the test's lake, given the keys of its catalog or none."""
    with ExitStack() as stack:

        def make(keys: dict[str, str] | None = None) -> Lake:
            lake = Lake(binary, tmp_path, compiled, keys)
            stack.callback(lake.catalog.close)
            return lake

        yield make


@pytest.fixture
def lake(make_lake):
    return make_lake()


@pytest.fixture(scope="session")
def duckdb_iceberg(tmp_path_factory):
    """A DuckDB that reads Iceberg, with extensions from their packages and never from the network."""
    config = {"autoinstall_known_extensions": False, "extension_directory": str(tmp_path_factory.mktemp("duckdb"))}
    with duckdb.connect(config=config) as connection:
        for name in ("avro", "iceberg"):
            duckdb_extensions.import_extension(name, con=connection)
            connection.load_extension(name)
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture
def oracle():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture(params=["copy-on-write", "merge-on-read"])
def mode(request):
    return request.param


@pytest.fixture(params=[2, 3], ids=["v2", "v3"])
def version(request):
    return request.param
