"""SIGKILL at any moment of a run. After each, the target holds whole commits of the source, each once."""

import os
import random
import signal
import threading
import time
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from support.marks import on
from support.seeds import seeds
from support.servers import PATIENCE_SECONDS


def count_files(folder: Path) -> int:
    return sum(len(files) for _, _, files in os.walk(folder))


@on("sqlite")
@pytest.mark.parametrize("seed", seeds(1))
def test_kills_while_files_are_written(ledger, seed):
    chance, kills = random.Random(seed), 0
    folder = Path(ledger.lake.table("balances").location().removeprefix("file://"))
    for _ in range(25):
        ledger.pay()
        before = ledger.applied()
        # A run writes about six files, and commits straight after the last.
        enough, delay = count_files(folder) + chance.randrange(7), chance.choice([0, 0.001, 0.004]) * chance.random()
        with ledger.lake.started(*ledger.command) as run:
            while run.poll() is None and count_files(folder) < enough:
                time.sleep(0.0002)
            time.sleep(delay)
        assert run.returncode in (0, -signal.SIGKILL)
        kills += run.returncode != 0
        assert ledger.applied() in (before, ledger.paid)
    assert kills
    ledger.catch_up()


def run_until_write(ledger, proxies, nth: int, delivered: bool) -> int:
    """Kills a run at its nth write to a server, which gets that write or not. Returns the run's exit status."""
    lock, writes = threading.Lock(), count(1)

    def handle(front, request):
        if request.method in ("GET", "HEAD"):
            return front.forward(request)
        with lock:
            number = next(writes)
            if number < nth:
                return front.forward(request)
            if number == nth and delivered:
                front.forward(request)
            run.kill()

    with ExitStack() as stack:
        with lock:
            for front in proxies:
                front.handle = partial(handle, front)
                stack.callback(setattr, front, "handle", front.forward)
            run = stack.enter_context(ledger.lake.started(*ledger.command))
        return run.wait(PATIENCE_SECONDS)


@on("rest")
@pytest.mark.parametrize("seed", seeds(1))
def test_kills_before_and_after_each_write(ledger, rest, s3, seed):
    chance, outcomes = random.Random(seed), set()
    for nth in count(1):
        for delivered in (False, True):
            ledger.pay()
            before = ledger.applied()
            status = run_until_write(ledger, [rest, s3], nth, delivered)
            applied = ledger.applied()
            assert status in (0, -signal.SIGKILL) and applied in (before, ledger.paid)
            outcomes.add((status, applied == ledger.paid))
            if chance.random() < 0.3:
                ledger.catch_up()
        if status == 0:
            break
    assert outcomes == {(-signal.SIGKILL, False), (-signal.SIGKILL, True), (0, True)}
    ledger.catch_up()
