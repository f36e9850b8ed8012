"""A machine that dies leaves the right rows, or none."""

import json
import signal
import threading
from contextlib import ExitStack, contextmanager

import pytest
from spread import AFTER, BEFORE, TASK, UPSERT, on_one_machine, stock, strays
from support.servers import PATIENCE_SECONDS, dead_end, wait_until

pytestmark = pytest.mark.slow

IMPATIENT = "--executor-timeout=8s"
# What an executor has just written when it is stopped.
MOMENTS = {"source": ".scratch", "rows": ".parquet", "deletes": "-deletes.parquet"}


@contextmanager
def holding(s3, ending):
    """Stores the first file with this ending, and keeps its writer waiting. Gives a function that waits for that."""
    reached, released = threading.Event(), threading.Event()

    def handle(request):
        reply = s3.forward(request)
        if request.method == "PUT" and request.path.endswith(ending):
            reached.set()
            released.wait()
        return reply

    s3.handle = handle
    try:
        yield lambda: wait_until(reached.is_set, f"a file that ends in {ending}")
    finally:
        released.set()


def report_of(process):
    return json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])["tasks"][0]


@pytest.mark.parametrize("moment", MOMENTS)
def test_another_executor_does_the_piece_of_one_that_dies(lake, own_cluster, seaweed, s3, moment):
    stock(lake)
    # Two streams, so that each executor reads some of the source.
    twice = "(SELECT * FROM s WHERE id < 250 UNION ALL SELECT * FROM s WHERE id >= 250) s"
    task = f"track.table = 's'\nsql = 'MERGE INTO t USING {twice} ON t.id = s.id {UPSERT}'"
    cluster = own_cluster(IMPATIENT)
    cluster.add_executor(seaweed.s3_keys)
    victim = cluster.add_executor(s3.keys)
    with holding(s3, MOMENTS[moment]) as reached, lake.started("run", lake.write_workload(task), "--json") as run:
        reached()
        victim.kill()
        report = report_of(run)
    assert (report["write_state"], report["attempts"], lake.pyiceberg_rows()) == ("published", 1, AFTER)
    assert moment == "source" or any(path.endswith(MOMENTS[moment]) for path in strays(lake))
    assert cluster.scratch_files() == []


def test_a_piece_that_is_done_again_sees_the_same_random_source(lake, own_cluster, seaweed, s3):
    stock(lake)
    lake.sql("CREATE TABLE drawn (key STRING, id BIGINT)")
    cluster = own_cluster(IMPATIENT)
    cluster.add_executor(seaweed.s3_keys)
    victim = cluster.add_executor(s3.keys)
    # Were the keys drawn again, rows would change pieces, and some be lost and others doubled.
    merge = f"MERGE INTO drawn t USING (SELECT uuid() AS key, id FROM s) s ON t.key = s.key {UPSERT}"
    with holding(s3, ".parquet") as reached, lake.started("sql", merge) as run:
        reached()
        victim.kill()
        assert run.wait(PATIENCE_SECONDS) == 0, run.stderr.read()
    assert lake.rows("SELECT id FROM drawn") == lake.rows("SELECT id FROM s")


@pytest.mark.parametrize("victim", ["the only executor", "the scheduler"])
def test_a_run_that_loses_its_cluster_fails_and_the_next_repairs_it(lake, own_cluster, shared_cluster, s3, victim):
    stock(lake)
    cluster = own_cluster(IMPATIENT)
    cluster.add_executor(s3.keys)
    with holding(s3, ".parquet") as reached, lake.started("run", lake.write_workload(TASK), "--json") as run:
        reached()
        cluster.members[victim == "the only executor"].kill()
        report = report_of(run)
    assert (report["write_state"], report["error"]["kind"]) == ("not-published", "cluster")
    assert (report["error"]["retryable"], lake.pyiceberg_rows()) == (True, BEFORE)
    lake.environment["SERAC_CLUSTER"] = shared_cluster.url
    assert (lake.run_task(TASK)["write_state"], lake.pyiceberg_rows()) == ("published", AFTER)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_coordinator_that_ends_moves_nothing(lake, own_cluster, s3, stop):
    stock(lake)
    before, cluster = lake.table().metadata_location, own_cluster(IMPATIENT)
    cluster.add_executor(s3.keys)
    with holding(s3, "-deletes.parquet") as reached, lake.started("run", lake.write_workload(TASK)) as run:
        reached()
        assert cluster.scratch_files() != []
        run.send_signal(stop)
        run.wait(PATIENCE_SECONDS)
    wait_until(lambda: cluster.scratch_files() == [], "the sweep of its scratch files", pause=0.5)
    # The executor does one piece at a time, so after this it has finished with the first run.
    lake.sql("CREATE TABLE other AS SELECT 1 AS n")
    assert lake.table().metadata_location == before
    assert (lake.run_task(TASK)["write_state"], lake.pyiceberg_rows()) == ("published", AFTER)


def test_a_commit_that_comes_first_is_not_overwritten(lake, own_cluster, s3):
    stock(lake)
    own_cluster().add_executor(s3.keys)
    with ExitStack() as stack:
        with holding(s3, "-deletes.parquet") as reached:
            run = stack.enter_context(lake.started("run", lake.write_workload(TASK), "--json"))
            reached()
            with on_one_machine(lake):
                lake.sql("INSERT INTO t VALUES (498, -1)")
        assert report_of(run)["rows"]["updated"] == 201
    assert (lake.pyiceberg_rows(), strays(lake)) == (AFTER, set())


def test_an_executor_that_is_told_to_stop_leaves_the_cluster(own_cluster, seaweed):
    cluster = own_cluster("--executor-timeout=1h")
    executor = cluster.add_executor(seaweed.s3_keys)
    executor.process.terminate()
    assert executor.process.wait(PATIENCE_SECONDS) == 0
    wait_until(lambda: cluster.count() == 0, "the scheduler to forget it")


def test_an_executor_that_was_given_up_exits(own_cluster, seaweed):
    cluster = own_cluster("--executor-timeout=3s")
    executor = cluster.add_executor(seaweed.s3_keys)
    executor.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: cluster.count() == 0, "the scheduler to give it up")
    executor.process.send_signal(signal.SIGCONT)
    assert executor.process.wait(PATIENCE_SECONDS) == 1
    assert "the scheduler gave it up" in executor.log.read_text()


def test_a_cluster_that_is_not_there_is_named(lake, own_cluster):
    stock(lake)
    own_cluster()
    assert "has no executor" in lake.run_task(TASK, status=1)["error"]["message"]
    with dead_end() as nowhere:
        lake.environment["SERAC_CLUSTER"] = f"http://{nowhere}"
        assert f"cannot reach the cluster at http://{nowhere}" in lake.error_of("DELETE FROM t")
    assert "such as http://" in lake.call("sql", "--cluster=scheduler:50050", "SELECT 1", status=2).stderr
