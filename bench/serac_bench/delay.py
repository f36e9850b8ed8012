"""A proxy on loopback that makes a server seem far away, and records when each request was in flight."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from support.proxy import Proxy, Reply, Request, proxy

from .timing import Run


@dataclass(frozen=True)
class Span:
    start: float
    end: float


@dataclass(frozen=True)
class Traffic:
    run: Run
    requests: int
    in_sequence: int
    most_in_flight: int


class DelayingProxy:
    def __init__(self, front: Proxy, seconds: float) -> None:
        self.front = front
        self.seconds = seconds

    def observe(self, work: Callable[[], Run]) -> Traffic:
        """Requests are delayed only during the work, so that setting up is fast."""
        spans = []

        def forward_late(request: Request) -> Reply:
            start = time.monotonic()
            time.sleep(self.seconds)
            reply = self.front.forward(request)
            spans.append(Span(start, time.monotonic()))
            return reply

        self.front.handle = forward_late
        try:
            run = work()
        finally:
            self.front.handle = self.front.forward
        if not spans:
            raise RuntimeError("no request went through the proxy")
        return Traffic(run, len(spans), longest_chain(spans), most_in_flight(spans))


@contextmanager
def delaying_proxy(upstream: str, seconds: float) -> Iterator[DelayingProxy]:
    with proxy(upstream) as front:
        yield DelayingProxy(front, seconds)


def longest_chain(spans: list[Span]) -> int:
    """The most requests of which each began after the one before had ended. Not all of them need have waited."""
    chain: list[Span] = []
    for span in sorted(spans, key=lambda span: span.end):
        if not chain or span.start >= chain[-1].end:
            chain.append(span)
    return len(chain)


def most_in_flight(spans: list[Span]) -> int:
    steps = sorted([(span.start, 1) for span in spans] + [(span.end, -1) for span in spans])
    return max(accumulate(step for _, step in steps))
