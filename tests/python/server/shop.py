"""Payments that are added to balances, so that one applied twice, or never, shows."""

import hashlib
import json
import zlib
from datetime import datetime
from pathlib import Path

from support.servers import ROOT
from support.serving import OPEN_STATUSES, Client, segment

TABLES = ("CREATE TABLE payments (id BIGINT, n BIGINT)", "CREATE TABLE balances (id BIGINT, n BIGINT)")
FIRST_PAYMENTS = [(1, 10), (2, 20)]
ADD_UP = {
    "name": "add",
    "track": {"table": "payments"},
    "sql": """MERGE INTO balances t USING (SELECT id, sum(n) AS n FROM payments GROUP BY id) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *""",
}
UNTRACKED = {"name": "copy", "sql": "INSERT INTO balances SELECT * FROM payments"}
FAILING = {
    "name": "divide",
    "track": {"table": "payments"},
    "sql": "INSERT INTO balances SELECT id, n DIV (n - n) FROM payments",
}
FIRST_PAYMENTS_CSV = "id,n\n1,10\n2,20\n"
ENDLESS_QUERY = "SELECT max(id % 7), 1 FROM range(1000000000000000)"
UPSERT = (ROOT / "host/sandbox/builtins/upsert.wasm").read_bytes()
# With an empty custom section, it has another digest and does the same.
UPSERT_AGAIN = UPSERT + b"\x00\x06\x05again"


def component_task(component: str, **keys) -> dict:
    task = {"name": "apply", "track": {"table": "payments"}, "component": component, "target": "balances", "on": ["id"]}
    return task | keys


def guest_task(mode: str, amount: int | None = None, **keys) -> dict:
    return component_task("guest", config={"mode": mode} | ({} if amount is None else {"amount": amount}), **keys)


# It uses no processor, and ends only when it is told to.
STUCK = guest_task("sleep", name="stuck", limits={"call_time": "10m"}, track={"table": "payments", "start": "all"})


# It keeps a processor busy until it is told to end.
BUSY = STUCK | {"config": {"mode": "loop"}}


def as_toml(name: str, *tasks: dict, **keys) -> str:
    def inline(value) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(f'{key} = {inline(inner)}' for key, inner in value.items())} }}"
        return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)

    return "".join(f"{key} = {inline(value)}\n" for key, value in ({"name": name, "task": [*tasks]} | keys).items())


def payment(*rows: tuple[int, int]) -> str:
    return f"INSERT INTO payments VALUES {', '.join(map(str, rows))}"


def stocked(client: Client) -> Client:
    client.sql(*TABLES, payment(*FIRST_PAYMENTS))
    return client


def balances(client: Client) -> list[tuple]:
    return client.rows("SELECT id, n FROM balances ORDER BY id, n")


def snapshots(client: Client, table: str) -> list[dict]:
    """Oldest first."""
    return client.items(f"catalogs/local/namespaces/default/tables/{table}/snapshots")[::-1]


def tables(client: Client) -> list[str]:
    return client.names("catalogs/local/namespaces/default/tables")


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def json_lines(text: str) -> list[dict]:
    return [json.loads(line) for line in text.splitlines()]


def counts(read: int = 0, inserted: int = 0, updated: int = 0, deleted: int = 0, rejected: int = 0) -> dict[str, int]:
    return {"read": read, "inserted": inserted, "updated": updated, "deleted": deleted, "rejected": rejected}


def states(run: dict) -> dict[str, tuple[str, str]]:
    return {task["name"]: (task["status"], task["write_state"]) for task in run["tasks"]}


def only_task(run: dict) -> dict:
    [task] = run["tasks"]
    return task


def failure_of(run: dict) -> dict:
    """The run's own error, or else that of its first task to have one."""
    return next(part["error"] for part in [run, *run["tasks"]] if part["error"])


def sha256(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def is_sound_batch(content: bytes) -> bool:
    """A saved batch has a mark at its start, and a checksum at its end."""
    return content.startswith(b"SERAC-BATCH\n") and zlib.crc32(content[:-4]).to_bytes(4, "little") == content[-4:]


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


def close(client: Client) -> None:
    """Leaves a shared server nothing to run or watch for this tenant."""
    client.server.operator.post(f"tenants/{client.tenant}/resume")
    client.server.set_quotas(client, requests_per_second=10_000)
    token = client.server.operator.post("tokens", {"tenant": client.tenant, "role": "admin"}, status=201)["token"]
    client = Client(client.server, token, client.tenant)
    workloads = [f"workloads/{segment(name)}" for name in client.names("workloads")]
    for path in workloads:
        client.post(f"{path}/pause")
    for status in OPEN_STATUSES:
        for run in client.items(f"runs?status={status}"):
            client.request("POST", f"runs/{run['id']}/cancel")
            client.once(run, lambda _: False)
    for path in workloads:
        client.delete(path)
