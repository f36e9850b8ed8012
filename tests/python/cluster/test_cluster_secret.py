"""Every port of a cluster checks its secret, and none opens off loopback without one."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest
import requests
from spread import BEFORE, TASK, stock
from support.cluster import SECRET
from support.servers import HOST, PATIENCE_SECONDS, free_ports

pytestmark = pytest.mark.slow

ROUTES = [
    "/serac/executors",
    "/serac/leases/00000000-0000-0000-0000-000000000000",
    "/ballista.protobuf.SchedulerGrpc/ExecuteQuery",
    "/ballista.protobuf.SchedulerGrpc/RegisterExecutor",
    "/ballista.protobuf.ExecutorGrpc/LaunchMultiTask",
    "/ballista.protobuf.ExecutorGrpc/StopExecutor",
    "/arrow.flight.protocol.FlightService/DoAction",
    "/no/such/route",
]
LISTENING = "0A"


def ports_of(pid: int) -> list[int]:
    sockets = set(re.findall(r"socket:\[(\d+)]", " ".join(map(os.path.realpath, Path(f"/proc/{pid}/fd").iterdir()))))
    tables = [path.read_text().splitlines()[1:] for path in Path(f"/proc/{pid}/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table]
    return [int(row[1].split(":")[1], 16) for row in rows if row[3] == LISTENING and row[9] in sockets]


def status_of(port: int, route: str, secret: str | None) -> int:
    headers = {} if secret is None else {"User-Agent": f"serac-cluster/{secret}"}
    return requests.get(f"http://{HOST}:{port}{route}", headers=headers, timeout=PATIENCE_SECONDS).status_code


@pytest.mark.skipif(sys.platform != "linux", reason="it finds a process's ports in /proc")
def test_every_port_refuses_a_caller_without_the_secret(shared_cluster):
    for member in shared_cluster.members:
        (port,) = ports_of(member.process.pid)
        wrong = [None, "", SECRET[:-1], f"{SECRET}x"]
        assert {status_of(port, route, secret) for route in ROUTES for secret in wrong} == {401}
        assert status_of(port, "/serac/executors", SECRET) == 200
        assert SECRET not in member.log.read_text()


@pytest.mark.parametrize("secret", ["", "another-secret-of-some-length"], ids=["none", "another"])
def test_a_machine_without_the_secret_neither_runs_a_job_nor_joins(lake, shared_cluster, secret):
    stock(lake)
    lake.environment["SERAC_CLUSTER_SECRET"] = secret
    error = lake.run_task(TASK, status=1)["error"]
    assert "SERAC_CLUSTER_SECRET must be the same" in error["message"]
    assert (error["retryable"], lake.pyiceberg_rows()) == (False, BEFORE)
    (port,) = free_ports(1)
    refusal = lake.call("cluster", "executor", f"--listen={HOST}:{port}", status=1).stderr
    assert ("SERAC_CLUSTER_SECRET must be the same" in refusal, shared_cluster.count()) == (True, 2)


@pytest.mark.parametrize("role", ["scheduler", "executor"])
def test_no_port_opens_off_loopback_without_a_secret(lake, role):
    def error_with(secret: str) -> str:
        lake.environment |= {"SERAC_CLUSTER_SECRET": secret, "SERAC_CLUSTER_SCRATCH": str(lake.folder / "scratch")}
        return lake.call("cluster", role, f"--listen={address}", f"--advertise={HOST}", status=1).stderr

    # While the port is taken on loopback, nothing can listen on it everywhere.
    with socket.create_server((HOST, 0)) as taken:
        address = f"0.0.0.0:{taken.getsockname()[1]}"
        assert "set SERAC_CLUSTER_SECRET" in error_with("")
        assert "at least 16" in error_with("short")
        assert f"cannot listen on {address}" in error_with(f"{SECRET}\n")
