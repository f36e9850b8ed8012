"""Workloads."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import serac
from support.servers import PATIENCE_SECONDS, wait_until

from .steps import ENDLESS, command, fails, leftovers, rows


@pytest.fixture
def workload(db, place):
    """Given a task's query on `s`, gives what `run` takes."""
    db.sql("CREATE TABLE s AS SELECT 1L AS id; CREATE TABLE t (id BIGINT)")

    def make(query):
        task = f'name = "copy"\ntrack.table = "s"\nsql = "INSERT INTO t {query}"'
        Path("-w.toml").write_text(f'name = "w"\n[[task]]\n{task}\n')
        if place == "home":
            return Path("-w.toml")
        command("deploy", "./-w.toml")
        return "w"

    return make


def test_a_run_gives_its_report(db, workload):
    copy = workload("SELECT id FROM s")

    def outcome(**options):
        report = db.run(copy, **options)
        [task] = report["tasks"]
        return report["status"], task["write_state"], task["rows"]["inserted"]

    assert outcome(dry_run=True) == ("succeeded", "not-published", 1)
    assert outcome(task="copy", max_bytes="1GB", deadline="1h") == ("succeeded", "published", 1)
    assert outcome() == ("succeeded", "unchanged", 0)
    for number in [2, 3]:
        db.append("s", pa.table({"id": [number]}))
    assert outcome(max_snapshots=1) == ("succeeded", "published", 1)
    assert outcome(full_refresh=True) == ("succeeded", "published", 3)


def test_a_failed_run_raises_with_its_report(db, workload):
    failing = workload("SELECT id DIV (id - 1) FROM s")
    with fails("bad-value", "division by zero") as failure:
        db.run(failing)
    assert failure.value.report["tasks"][0]["write_state"] == "not-published"
    with pytest.raises(serac.Error, match="missing"):
        db.run("missing")
    with fails("invalid-input", "max-snapshots"):
        db.run(failing, max_snapshots=0)


def test_only_a_server_takes_a_key_for_a_run(db, place, workload):
    copy = workload("SELECT id FROM s")
    if place == "server":
        assert db.run(copy, idempotency_key="k")["id"] == db.run(copy, idempotency_key="k")["id"]
    else:
        with fails("invalid-input", "server"):
            db.run(copy, idempotency_key="k")


def test_a_run_takes_variables(local):
    task = 'name = "a"\ncreate = true\nsql = "INSERT INTO t SELECT :text AS text"'
    Path("w.toml").write_text(f'name = "w"\n[[task]]\n{task}\n')
    local.run("w.toml", variables={"text": "--a='b'"})
    assert rows(local, "TABLE t") == [("--a='b'",)]


@pytest.mark.parametrize("place", ["server"], indirect=True)
def test_ctrl_c_cancels_a_run_on_a_server(tenant, workload, scratch):
    name = workload(f"SELECT max(e.id % 7) FROM s, ({ENDLESS}) e")
    code = f"import serac; serac.connect().run({name!r})"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, process_group=0) as child:
        try:
            wait_until(lambda: tenant.runs(name), "the run to start")
            run = tenant.running(tenant.runs(name)[0])
            os.killpg(child.pid, signal.SIGINT)
            assert child.communicate(timeout=PATIENCE_SECONDS)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()
    tenant.finished(run, "cancelled")
    assert leftovers(scratch) == []
