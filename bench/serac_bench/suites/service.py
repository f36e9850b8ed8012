"""A server at work for its tenants: a gigabyte in and out, clients that stop reading, idle tenants, and a push's delay.

Memory and processor time are read from Linux's /proc.
"""

import http.client
import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from support.serving import Client, Server, eventually, serving

from ..bench import Bench
from ..checks import require_equal
from ..duck import shared, totals
from ..markdown import at_most, duration, memory, table, verdict
from ..timing import LAUNCHER, Run, measured, median, timed
from .files import CHECKSUM, ORDERS

ROUNDS = 3
# Just over 1 GB as CSV.
ROWS = 11_500_000
FORMATS = ("csv", "parquet")
STALLED_CLIENTS = 200
QUERIES_OF_A_TENANT = 4
IDLE_TENANTS = 200
IDLE_SECONDS = 60
# The server lists a tenant's storage once, a minute after its first write. A tenant is idle after that.
SETTLING_SECONDS = 80
PUSHES = 200
TARGET_RATIO = 1.5
TARGET_MEGABYTES = 200
TARGET_CORE_SHARE = 0.05
TARGET_DELAY_SECONDS = 0.5

# Each is far more than a socket holds. The second is the largest kind of answer that is not streamed.
STALLING_QUERIES = [
    ("text/csv", "SELECT id, repeat('x', 700) AS text FROM range(10000000)"),
    ("application/json", "SELECT id, repeat('x', 800) AS text FROM range(10000)"),
]
UPSERT = """MERGE INTO target t USING changes s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""


@dataclass(frozen=True)
class Transfers:
    megabytes: float
    # By what is done, and then by "local" or "server".
    runs: dict[str, dict[str, list[Run]]]
    server_megabytes: float


@dataclass(frozen=True)
class Figures:
    transfers: Transfers
    stalled_clients: int
    stalled_megabytes: float
    idle_tenants: int
    idle_core_share: float
    delays: list[float]


@contextmanager
def new_server(bench: Bench, settings: str = "") -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Server(bench.binary, Path(folder), bench.scratch / "compiled", settings)) as server,
    ):
        yield server


def process_file(server: Server, name: str) -> str:
    assert server.process
    return Path(f"/proc/{server.process.pid}/{name}").read_text()


def peak_megabytes(server: Server) -> float:
    return int(process_file(server, "status").split("VmHWM:")[1].split()[0]) / 1024


def cpu_seconds(server: Server) -> float:
    """With that of the workers that have ended."""
    ticks = process_file(server, "stat").rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def timed_export(bench: Bench, environment: Mapping[str, str], file: Path) -> Run:
    command = [*LAUNCHER, str(bench.binary), "sql", "--format", file.suffix[1:], "SELECT * FROM orders"]
    with file.open("wb") as output:
        done = subprocess.run(command, env=environment, stdout=output, stderr=subprocess.PIPE, text=True, check=True)
    return measured(done.stderr)


def checksum(file: Path) -> tuple[int, ...]:
    return totals(CHECKSUM.format(rows=f"SELECT * REPLACE (ordered_at::TIMESTAMP AS ordered_at) FROM '{file}'"))


def measure_transfers(bench: Bench, server: Server) -> Transfers:
    file = server.folder / "orders.csv"
    shared().execute(f"COPY ({ORDERS.format(rows=bench.rows(ROWS))}) TO '{file}'")
    expected = checksum(file)
    local = bench.lake(server.folder / "local").environment
    remote = local | {"SERAC_SERVER": server.url, "SERAC_TOKEN": server.add_tenant().token or ""}
    runs: dict[str, dict[str, list[Run]]] = {step: {"local": [], "server": []} for step in ("load", *FORMATS)}
    for round_number in range(ROUNDS):
        for place, environment in [("local", local), ("server", remote)]:
            runs["load"][place].append(timed([bench.binary, "load", "orders", file], environment)[0])
            for format_name in FORMATS:
                result = server.folder / f"result.{format_name}"
                runs[format_name][place].append(timed_export(bench, environment, result))
                if round_number == 0:
                    require_equal(f"the rows of {place}'s {format_name}", checksum(result), expected)
                result.unlink()
            timed([bench.binary, "sql", "DROP TABLE orders PURGE"], environment)
    return Transfers(file.stat().st_size / 2**20, runs, peak_megabytes(server))


def measure_stalled(server: Server, clients: int) -> float:
    """Each client reads its answer's headers, and no more."""
    with ExitStack() as stack:
        connections = []
        for number in range(clients):
            if number % QUERIES_OF_A_TENANT == 0:
                token = server.add_tenant().token
            media_type, query = STALLING_QUERIES[number % len(STALLING_QUERIES)]
            connection = stack.enter_context(closing(http.client.HTTPConnection(urlsplit(server.url).netloc)))
            headers = {"Authorization": f"Bearer {token}", "Accept": media_type}
            connection.request("POST", "/api/v1/sql", json.dumps({"sql": query}), headers)
            connections.append(connection)
        answers = [connection.getresponse() for connection in connections]
        require_equal("the statuses of the stalled answers", {answer.status for answer in answers}, {200})
        time.sleep(10)
        return peak_megabytes(server)


def following_tenant(server: Server) -> Client:
    client = server.add_tenant()
    client.sql("CREATE TABLE changes (id BIGINT, n BIGINT)", "CREATE TABLE target (id BIGINT, n BIGINT)")
    client.put_workload("follow", {"name": "merge", "track": {"table": "changes"}, "sql": UPSERT}, schedule="on-change")
    return client


def wait_for_rows(client: Client, count: int) -> None:
    eventually(lambda: client.rows("SELECT count(*) FROM target") == [(count,)], "the pushed rows")


def push(client: Client, ids: range) -> None:
    rows = "id,n\n" + "".join(f"{key},{key}\n" for key in ids)
    client.call("POST", "tables/changes/rows", rows, headers={"Content-Type": "text/csv"})


def measure_idle(server: Server, tenants: int, scale: float) -> float:
    for _ in range(tenants):
        client = following_tenant(server)
        push(client, range(10))
        wait_for_rows(client, 10)
    time.sleep(SETTLING_SECONDS * scale)
    began, used = time.perf_counter(), cpu_seconds(server)
    time.sleep(IDLE_SECONDS * scale)
    return (cpu_seconds(server) - used) / (time.perf_counter() - began)


def measure_delays(server: Server, pushes: int) -> list[float]:
    """From the start of a push of 100 rows to the end of the first query that counts them in the target."""
    client = following_tenant(server)
    delays = []
    for number in range(pushes):
        began = time.perf_counter()
        push(client, range(100 * number, 100 * (number + 1)))
        wait_for_rows(client, 100 * (number + 1))
        delays.append(time.perf_counter() - began)
    return delays


def measure(bench: Bench) -> Figures:
    clients, tenants = bench.changes(STALLED_CLIENTS), bench.changes(IDLE_TENANTS)
    with new_server(bench) as server:
        transfers = measure_transfers(bench, server)
    with new_server(bench) as server:
        stalled = measure_stalled(server, clients)
    with new_server(bench) as server:
        share = measure_idle(server, tenants, min(1, bench.scale))
        delays = measure_delays(server, bench.changes(PUSHES))
    return Figures(transfers, clients, stalled, tenants, share, delays)


def tabulate(figures: Figures) -> str:
    def transfer(name: str, runs: dict[str, list[Run]]) -> list[str]:
        local, remote = median(runs["local"]), median(runs["server"])
        return [name, duration(local), duration(remote), at_most(remote / local, TARGET_RATIO)]

    def held(megabytes: float) -> str:
        return verdict(memory(megabytes), f"under {memory(TARGET_MEGABYTES)}", megabytes < TARGET_MEGABYTES)

    def delay(share: float) -> float:
        return sorted(figures.delays)[math.ceil(share * len(figures.delays)) - 1]

    names = {"load": f"Loading {figures.transfers.megabytes:,.0f} MB of CSV"} | {
        it: f"Reading it as {it}" for it in FORMATS
    }
    transfers = [transfer(names[step], runs) for step, runs in figures.transfers.runs.items()]
    share = figures.idle_core_share
    others = [
        ["The server's memory, in those", held(figures.transfers.server_megabytes)],
        [f"The same with {figures.stalled_clients} clients that stop reading", held(figures.stalled_megabytes)],
        [
            f"A core's share for {figures.idle_tenants} idle tenants",
            verdict(f"{share:.1%}", f"under {TARGET_CORE_SHARE:.0%}", share < TARGET_CORE_SHARE),
        ],
        ["From a push to the target, p50", duration(delay(0.5))],
        [
            "The same, p95",
            verdict(duration(delay(0.95)), f"under {TARGET_DELAY_SECONDS} s", delay(0.95) < TARGET_DELAY_SECONDS),
        ],
    ]
    steps = table(["Step", "Local", "Through the server", "Ratio"], transfers)
    return f"{steps}\n\n{table(['Measure', 'Result'], others)}"
