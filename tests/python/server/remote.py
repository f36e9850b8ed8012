"""A REST catalog behind a proxy, in which a test holds commits or stages an outage."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from support.lake import in_order, open_catalog
from support.proxy import Proxy, Reply, proxy
from support.servers import PATIENCE_SECONDS, Seaweed

# Serac sends a read this many times before an attempt fails.
TRIES_OF_A_READ = 4


class Remote:
    def __init__(self, seaweed: Seaweed, front: Proxy):
        direct = seaweed.rest_keys | seaweed.s3_keys
        self.front, self.catalog = front, open_catalog("local", direct)
        self.keys = direct | {"uri": front.uri}
        self.arrived, self.released = threading.Event(), threading.Event()

    def balances(self) -> list[tuple]:
        """As PyIceberg reads them, which needs no server."""
        return in_order(
            row.values() for row in self.catalog.load_table("default.balances").scan().to_arrow().to_pylist()
        )

    def hold_next_commit(self, fate: str) -> None:
        """The next commit to the balances `lands` before it is held, is `lost`, or is only `late`."""

        def handle(request):
            if not request.is_commit("balances"):
                return self.front.forward(request)
            self.front.handle = self.front.forward
            if fate == "lands":
                self.front.forward(request)
            self.arrived.set()
            self.released.wait(2 * PATIENCE_SECONDS)
            return self.front.forward(request) if fate == "late" else None

        self.front.handle = handle

    def wait_for_commit(self) -> None:
        assert self.arrived.wait(PATIENCE_SECONDS)

    def fail_attempts(self, attempts: int) -> None:
        """The catalog is down until this many attempts have given up on it."""
        numbers = count()

        def handle(request):
            return Reply.error(503) if next(numbers) < attempts * TRIES_OF_A_READ else self.front.forward(request)

        self.front.handle = handle


@contextmanager
def remote_catalog(seaweed: Seaweed) -> Iterator[Remote]:
    with proxy(seaweed.rest_keys["uri"]) as front:
        remote = Remote(seaweed, front)
        with remote.catalog as catalog:
            catalog.create_namespace("default")
            try:
                yield remote
            finally:
                remote.released.set()
                for table in catalog.list_tables("default"):
                    catalog.drop_table(table)
                catalog.drop_namespace("default")
