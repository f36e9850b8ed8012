"""Here a test's `lake` is on REST and S3, unless its module says otherwise."""

from uuid import uuid4

import pytest
from catalogs.conftest import rest_keys as rest_keys
from emulator import emulating
from runners import Runner, catalog_variables
from support.ledger import Ledger
from support.proxy import proxy


@pytest.fixture
def lake(make_lake, rest_keys):
    return make_lake(rest_keys)


@pytest.fixture
def ledger(lake):
    ledger = Ledger(lake)
    ledger.pay()
    return ledger


@pytest.fixture
def runner(lake, tmp_path):
    return Runner(lake, tmp_path / "runner")


@pytest.fixture
def upload(seaweed):
    """Writes an object under a prefix of the test's own, and returns its URL."""
    prefix, files = f"{seaweed.bucket}/{uuid4().hex}", seaweed.filesystem()

    def write(name: str, content: bytes) -> str:
        with files.open_output_stream(f"{prefix}/{name}") as stream:
            stream.write(content)
        return f"s3://{prefix}/{name}"

    return write


@pytest.fixture
def rest(lake, runner):
    """A proxy between the runner and the REST catalog."""
    with proxy(lake.keys["uri"]) as front:
        runner.environment |= catalog_variables({"uri": front.uri})
        yield front


@pytest.fixture
def s3(lake, runner):
    """A proxy between the runner and S3."""
    with proxy(lake.keys["s3.endpoint"]) as front:
        runner.environment |= catalog_variables({"s3.endpoint": front.uri})
        yield front


@pytest.fixture
def emulator(tmp_path):
    with emulating(tmp_path / "emulator") as started:
        yield started
