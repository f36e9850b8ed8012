"""A disk that fills up, and then has room again. `test_full_disk.py` runs these where they may mount one."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import servers
from support.lake import sqlite_keys
from support.ledger import Ledger

PAGE = os.sysconf("SC_PAGESIZE")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    return folder


@contextmanager
def filled(disk: Path, free_pages: int):
    space = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(space.f_bavail * space.f_frsize - free_pages * PAGE))
    yield
    (disk / "filler").unlink()


def ledger_with_one_payment_pending(lake) -> Ledger:
    ledger = Ledger(lake)
    ledger.pay()
    ledger.catch_up()
    ledger.pay()
    return ledger


def test_sqlite(make_lake, disk):
    """With one more free page each time, every write of a run is the one that fails, up to the catalog's own."""
    ledger, kinds = ledger_with_one_payment_pending(make_lake(sqlite_keys(disk))), set()
    for free_pages in range(100):
        with filled(disk, free_pages):
            report = ledger.run(status=None)
        if report["status"] == "succeeded":
            break
        kinds.add(report["error"]["kind"])
        assert any(words in report["error"]["message"] for words in ("No space left", "disk is full"))
        assert report["error"]["retryable"]
        assert report["write_state"] in ("not-published", "unknown") and ledger.applied() == 1
    assert "storage" in kinds and kinds & {"catalog", "unknown-outcome"}
    assert ledger.applied() == 2
    ledger.pay()
    ledger.catch_up()


def test_rest(make_lake, disk):
    with servers.seaweedfs(data=disk) as seaweed:
        ledger = ledger_with_one_payment_pending(make_lake(seaweed.rest_keys | seaweed.s3_keys))
        with filled(disk, 0):
            report = ledger.run(status=1)
        assert (report["write_state"], report["error"]["kind"]) == ("not-published", "storage")
        assert report["error"]["retryable"] and "s3://lake/default/balances/" in report["error"]["message"]
        assert ledger.applied() == 1
        ledger.catch_up()
