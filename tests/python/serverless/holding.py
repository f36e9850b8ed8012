"""Keeps a run at a chosen request, so that no test has to guess how long a run takes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from support.proxy import Proxy, Request
from support.servers import PATIENCE_SECONDS


def is_upload(request: Request) -> bool:
    return request.method == "PUT"


@contextmanager
def holding(front: Proxy, is_held: Callable[[Request], bool], then_drop: bool = False) -> Iterator[threading.Event]:
    """Such requests wait until the block ends. The event is set by the first."""
    arrived, released = threading.Event(), threading.Event()

    def handle(request):
        if is_held(request) and not released.is_set():
            arrived.set()
            released.wait(2 * PATIENCE_SECONDS)
            if then_drop:
                return None
        return front.forward(request)

    front.handle = handle
    try:
        yield arrived
    finally:
        released.set()


def commit_together(front: Proxy, table: str, count: int) -> None:
    """No commit to the table passes until so many have been sent, so all but one of those runs must lose."""
    passed = threading.Event()
    barrier = threading.Barrier(count, action=passed.set, timeout=PATIENCE_SECONDS)

    def handle(request):
        if request.is_commit(table) and not passed.is_set():
            barrier.wait()
        return front.forward(request)

    front.handle = handle
