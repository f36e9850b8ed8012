"""A test's `lake` and its `spark` share a new REST catalog on Java's library."""

import pytest

pytest.register_assert_rewrite("java.turns", "java.steps")

from support.proxy import proxy  # noqa: E402
from support.spark import Spark, spark_session  # noqa: E402


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    """A process can start Spark only once."""
    with spark_session(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture
def lake(make_lake, java_keys):
    return make_lake(java_keys)


@pytest.fixture
def spark(session, lake):
    return Spark(session, lake.keys)


@pytest.fixture
def before_commit(lake):
    """Takes what is to happen just before Serac's next commit reaches the catalog, and whether its answer is lost."""
    waiting = []
    with proxy(lake.keys["uri"]) as front:

        def handle(request):
            if not (request.is_commit() and waiting):
                return front.forward(request)
            action, loses_answer = waiting.pop()
            action()
            reply = front.forward(request)
            return None if loses_answer else reply

        front.handle = handle
        lake.configure(local=lake.keys | {"uri": front.uri})
        yield lambda action, loses_answer=False: waiting.append((action, loses_answer))
    assert not waiting
