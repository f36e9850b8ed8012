"""`serac serve` on loopback, and clients of it."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import requests

from support.servers import HOST, PATIENCE_SECONDS, wait_until

OPEN_STATUSES = ("queued", "running")
# So that only a test of the request rate meets it.
ROOMY_QUOTAS = {"requests_per_second": 10_000}
SERIAL_NUMBERS = count(1)


class Refusal(NamedTuple):
    status: int
    kind: str
    message: str


def segment(name: str) -> str:
    return quote(name, safe="")


def eventually(look: Callable[[], Any], what: str) -> Any:
    """The first true value that `look` returns."""
    found = None

    def is_there():
        nonlocal found
        found = look()
        return found

    wait_until(is_there, what, pause=0.05)
    return found


def refusal_in(answer: requests.Response) -> Refusal:
    """Also checks that the error has the one shape that all must have."""
    assert answer.status_code >= 400, f"{answer.status_code} {answer.text[:2000]}"
    body = answer.json()
    siblings = {"statements"} if answer.request.path_url == "/api/v1/sql" else set()
    assert set(body) - siblings == {"error"}
    assert set(body["error"]) == {"kind", "message", "retryable"}
    return Refusal(answer.status_code, body["error"]["kind"], body["error"]["message"])


def keyed(key: str | None) -> dict[str, str]:
    return {} if key is None else {"Idempotency-Key": key}


class Client:
    """One token at one server. A path with no leading slash is under /api/v1."""

    def __init__(self, server: "Server", token: str | None, tenant: str | None = None):
        self.server, self.token, self.tenant = server, token, tenant

    def at(self, server: "Server") -> "Client":
        return Client(server, self.token, self.tenant)

    def with_role(self, role: str) -> "Client":
        return Client(self.server, self.post("tokens", {"role": role}, status=201)["token"], self.tenant)

    @property
    def folder(self) -> Path:
        """Where the tenant's own catalog `local` is."""
        return self.server.home / "tenants" / self.tenant

    def request(self, method: str, path: str, body: Any = None, headers: dict | None = None) -> requests.Response:
        """Text and bytes are sent as they are, and any other body as JSON."""
        url = self.server.url + (path if path.startswith("/") else f"/api/v1/{path}")
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | (headers or {})
        body = body.encode() if isinstance(body, str) else body
        content = {"data" if isinstance(body, bytes) else "json": body}
        with requests.Session() as session:
            session.trust_env = False
            session.verify = self.server.authority or True
            return session.request(method, url, headers=headers, timeout=5 * PATIENCE_SECONDS, **content)

    def call(self, method: str, path: str, body: Any = None, status: int = 200, headers: dict | None = None) -> Any:
        answer = self.request(method, path, body, headers)
        assert answer.status_code == status, f"{method} {path}: {answer.status_code} {answer.text[:2000]}"
        return answer.json() if answer.content else None

    def refusal(self, method: str, path: str, body: Any = None, headers: dict | None = None) -> Refusal:
        return refusal_in(self.request(method, path, body, headers))

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def post(self, path: str, body: Any = None, status: int = 200) -> Any:
        return self.call("POST", path, body, status)

    def delete(self, path: str) -> None:
        self.call("DELETE", path, status=204)

    def pages(self, path: str) -> list[list[dict]]:
        found = [self.get(path)]
        while (cursor := found[-1]["next"]) is not None:
            found.append(self.get(f"{path}{'&' if '?' in path else '?'}after={segment(cursor)}"))
        return [page["items"] for page in found]

    def items(self, path: str) -> list[dict]:
        return [item for page in self.pages(path) for item in page]

    def names(self, path: str) -> list[str]:
        return [item["name"] for item in self.items(path)]

    def sql(self, *statements: str, **options: Any) -> dict:
        """The answer, which is that of the last statement."""
        return self.post("sql", {"sql": ";\n".join(statements)} | options)

    def rows(self, *statements: str, **options: Any) -> list[tuple]:
        return [tuple(row) for row in self.sql(*statements, **options)["rows"]]

    def sql_refusal(self, *statements: str) -> Refusal:
        return self.refusal("POST", "sql", {"sql": ";\n".join(statements)})

    def send_rows(
        self, table: str, body: str | bytes, media_type: str = "text/csv", key: str | None = None, **options: str
    ) -> requests.Response:
        path = f"tables/{segment(table)}/rows?{urlencode(options)}"
        return self.request("POST", path, body, {"Content-Type": media_type} | keyed(key))

    def push(self, table: str, body: str | bytes, *arguments: str, **options: str) -> dict:
        """As `send_rows`, but it must succeed."""
        answer = self.send_rows(table, body, *arguments, **options)
        assert answer.status_code == 200, f"{answer.status_code} {answer.text[:2000]}"
        return answer.json()

    def set_secret(self, name: str, value: str) -> dict:
        return self.call("PUT", f"secrets/{name}", value)

    def put_workload(self, name: str, *tasks: dict, status: int = 201, **keys: Any) -> dict:
        return self.call("PUT", f"workloads/{segment(name)}", {"name": name, "task": list(tasks)} | keys, status)

    def upload(self, name: str, component: bytes, status: int = 201) -> dict:
        return self.call("PUT", f"components/{name}", component, status)

    def start(self, workload: str, **options: Any) -> dict:
        """The run, which may not have finished."""
        answer = self.request("POST", f"workloads/{segment(workload)}/runs", options or None)
        assert answer.status_code in (200, 202), f"{answer.status_code} {answer.text[:2000]}"
        return answer.json()

    def run(self, workload: str, expected: str = "succeeded", **options: Any) -> dict:
        return self.finished(self.start(workload, **options), expected)

    def runs(self, workload: str) -> list[dict]:
        """Oldest first."""
        return self.items(f"runs?workload={segment(workload)}")[::-1]

    def refreshed(self, run: dict) -> dict:
        return self.get(f"runs/{run['id']}")

    def once(self, run: dict, is_ready: Callable[[dict], Any]) -> dict:
        """The run as it first is when it is ready, or has finished."""

        def look():
            now = self.refreshed(run)
            return (is_ready(now) or now["status"] not in OPEN_STATUSES) and now

        return eventually(look, f"a run of {run['workload']}")

    def running(self, run: dict) -> dict:
        """Waits until one of its tasks is under way."""
        run = self.once(run, lambda now: any(task["status"] == "running" for task in now["tasks"]))
        assert run["status"] == "running", json.dumps(run, indent=1)
        return run

    def finished(self, run: dict, expected: str = "succeeded") -> dict:
        run = self.once(run, lambda _: False)
        assert run["status"] == expected, json.dumps(run, indent=1)
        return run

    def cancel(self, run: dict) -> dict:
        return self.finished(self.post(f"runs/{run['id']}/cancel"), "cancelled")

    def command(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess:
        """Runs Serac as a client of the server."""
        return self.server.command(*arguments, SERAC_SERVER=self.server.url, SERAC_TOKEN=self.token, **options)


class Server:
    """A home and a database, and the process that serves them between `start` and `stop` or `kill`."""

    def __init__(
        self,
        binary: Path,
        folder: Path,
        compiled: Path,
        settings: str = "",
        database: str | None = None,
        **variables: str,
    ):
        """`settings` is the text of serac.toml. Servers that are given one folder share a home, and so its key."""
        self.binary = binary
        self.folder = folder
        self.home = folder / "home"
        self.compiled = compiled
        self.home.mkdir(parents=True, exist_ok=True)
        self.configure(settings)
        # A developer's own SERAC_* settings must not send a test to a real catalog, database or server.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SERAC_")}
        self.environment = inherited | {"SERAC_HOME": str(self.home), "SERAC_COMPILED": str(compiled)}
        self.environment |= {"SERAC_DATABASE": database} if database else {}
        self.environment |= variables
        self.log_file = folder / f"server-{next(SERIAL_NUMBERS)}.log"
        self.log_file.touch()
        self.process: subprocess.Popen | None = None
        self.url = ""
        # The file of certificates that clients trust, if it speaks TLS.
        self.authority: str | None = None
        self.operator = Client(self, self.command("token", "add", "--operator").stdout.strip())

    def configure(self, settings: str) -> None:
        """Takes effect at the next start."""
        (self.home / "serac.toml").write_text(settings)

    def command(
        self, *arguments: str, status: int | None = 0, stdin: str = "", **variables: str
    ) -> subprocess.CompletedProcess:
        """Runs Serac in the server's home. It must end with `status`, unless that is None."""
        done = subprocess.run(
            [self.binary, *arguments],
            env=self.environment | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=5 * PATIENCE_SECONDS,
        )
        assert status is None or done.returncode == status, done.stderr or done.stdout
        assert "panicked" not in done.stderr
        return done

    def log(self) -> list[dict]:
        """The whole lines so far, of every start. Each must be JSON."""
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def start(self, *flags: str) -> None:
        earlier = len(self.log())
        with self.log_file.open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            command = [self.binary, "serve", "--listen", f"{HOST}:0", *flags]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, **streams)

        def address():
            assert self.process.poll() is None, self.log_file.read_text()[-4000:]
            return next((line["address"] for line in self.log()[earlier:] if line.get("message") == "listening"), None)

        scheme = "https" if "--tls-cert" in flags else "http"
        self.url = f"{scheme}://" + eventually(address, "the server to listen").removeprefix(f"{scheme}://")

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def add_tenant(
        self, name: str | None = None, catalogs: dict | None = None, grants: dict | None = None, **quotas: int
    ) -> Client:
        """Returns a client with the tenant's admin token."""
        name = name or f"tenant-{next(SERIAL_NUMBERS)}"
        self.share_machine_code(name)
        body = {"name": name, "quotas": ROOMY_QUOTAS | quotas}
        body |= {"catalogs": catalogs} if catalogs else {}
        body |= {"grants": grants} if grants else {}
        return Client(self, self.operator.post("tenants", body, status=201)["token"], name)

    def share_machine_code(self, tenant: str) -> None:
        """Or each tenant would compile the same components again."""
        own = self.compiled / "tenants" / tenant
        own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            own.symlink_to(self.compiled)

    def change_tenant(self, client: Client, **fields: Any) -> dict:
        return self.operator.call("PATCH", f"tenants/{client.tenant}", fields)

    def set_quotas(self, client: Client, **quotas: int) -> dict:
        return self.change_tenant(client, quotas=quotas)


@contextmanager
def serving(server: Server) -> Iterator[Server]:
    """Starts the server, and kills it on the way out."""
    try:
        server.start()
        yield server
    finally:
        server.kill()
    assert "panicked" not in server.log_file.read_text()
