"""A source's rows pass through the cluster's scratch folder alone, and do not stay there."""

import socket
import stat
from uuid import uuid4

import pytest
from spread import AFTER, TASK, on_one_machine, stock
from support.cluster import cluster
from support.lake import Lake
from support.servers import HOST

pytestmark = pytest.mark.slow

PRIVATE = "only-the-source-has-this"


def writes(s3) -> list:
    return [request for request in s3.requests if request.method not in ("GET", "HEAD")]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]], ids=["run", "dry run"])
def test_no_source_row_is_put_in_the_target_s_folder(lake, own_cluster, s3, flags):
    with on_one_machine(lake):
        lake.sql(
            f"CREATE TABLE s AS SELECT id, concat('{PRIVATE}', id) AS v FROM range(20)",
            "CREATE TABLE t AS SELECT 1L AS id, 0 AS n",
        )
    started = own_cluster()
    started.add_executor(s3.keys)
    lake.configure(local=lake.keys | s3.keys)
    clauses = "WHEN MATCHED THEN UPDATE SET n = length(v) WHEN NOT MATCHED THEN INSERT VALUES (s.id, length(v))"
    workload = lake.write_workload(f"track.table = 's'\nsql = 'MERGE INTO t USING s ON t.id = s.id {clauses}'")
    lake.call("run", workload, *flags)

    def is_in(request, location: str) -> bool:
        return request.path.startswith(location.removeprefix("s3:/") + "/")

    with_rows = [request for request in writes(s3) if PRIVATE.encode() in request.body]
    assert with_rows and all(is_in(request, started.scratch) for request in with_rows)
    assert any(is_in(request, lake.table().location()) for request in writes(s3)) == (flags == [])
    assert started.scratch_files() == []


def test_a_job_that_fails_leaves_no_scratch_file(lake, own_cluster, s3):
    stock(lake)
    started = own_cluster()
    started.add_executor(s3.keys)
    twice = "(SELECT * FROM s UNION ALL SELECT * FROM s) s"
    assert "multiple source" in lake.error_of(
        f"MERGE INTO t USING {twice} ON t.id = s.id WHEN MATCHED THEN UPDATE SET *"
    )
    assert any(request.path.endswith(".scratch") for request in writes(s3))
    assert started.scratch_files() == []


def test_scratch_within_the_target_is_refused(lake, own_cluster, seaweed):
    stock(lake)
    executor = own_cluster(scratch=f"{lake.table().location()}/metadata").add_executor(seaweed.s3_keys)
    assert "another --scratch" in lake.run_task(TASK, status=1)["error"]["message"]
    assert executor.pieces() == 0


def test_a_scheduler_off_loopback_needs_scratch_to_be_named(lake):
    # While the port is taken on loopback, nothing can listen on it everywhere.
    with socket.create_server((HOST, 0)) as taken:
        listen = f"--listen=0.0.0.0:{taken.getsockname()[1]}"
        assert "needs --scratch" in lake.call("cluster", "scheduler", listen, f"--advertise={HOST}", status=1).stderr


def test_on_one_machine_scratch_is_private_and_only_its_own_files_are_swept(binary, compiled, tmp_path):
    lake = Lake(binary, tmp_path, compiled)
    with lake.catalog, cluster(binary, tmp_path / "cluster", compiled) as started:
        started.add_executor({})
        (folder,) = (started.members[0].log.parent / "scratch").iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        for name in ["notes.scratch", f"{uuid4()}_{uuid4()}.scratch", f"{uuid4()}_{uuid4()}.scratch#1"]:
            (folder / name).write_text("left behind")
        lake.environment["SERAC_CLUSTER"] = started.url
        stock(lake)
        assert lake.run_task(TASK)["cluster"]["bytes_shuffled"] > 0
        assert ([file.name for file in folder.iterdir()], lake.pyiceberg_rows()) == (["notes.scratch"], AFTER)
