import os
import shutil
from pathlib import Path

import duckdb
import duckdb_extensions
import pytest

pytest.register_assert_rewrite("support")

from support.lake import Lake  # noqa: E402


def pytest_sessionstart():
    if not shutil.which(os.environ.get("SERAC", "")):
        raise pytest.UsageError("set SERAC to the path of the serac binary, such as target/debug/serac")


@pytest.fixture
def lake(tmp_path, tmp_path_factory):
    binary = Path(shutil.which(os.environ["SERAC"])).absolute()
    lake = Lake(binary, tmp_path, compiled=tmp_path_factory.getbasetemp() / "compiled")
    yield lake
    lake.catalog.close()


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


@pytest.fixture(params=["copy-on-write", "merge-on-read"])
def mode(request):
    return request.param


@pytest.fixture(params=[2, 3], ids=["v2", "v3"])
def version(request):
    return request.param
