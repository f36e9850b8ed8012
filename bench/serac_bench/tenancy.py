"""The tenants of a server: those that merge small changes, and one whose components misbehave."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from support.serving import OPEN_STATUSES, Server

from .bench import Bench
from .checks import aggregate, checksum_of, require_equal
from .datasets import Dataset, ids_below
from .lake import Logic, upsert_statement

UPDATES, INSERTS = 90, 10
# The loop is stopped often enough to be seen failing. The other guest takes all the memory that the server allows.
HOSTILE_LIMITS: dict[str, dict[str, str]] = {"loop": {"call_time": "4s"}, "allocate": {}}


def outcome_of(run: dict[str, Any]) -> str:
    """Its status, or if it failed the kind of its error."""
    errors = [part["error"]["kind"] for part in [run, *run["tasks"]] if part["error"]]
    return f"failed ({errors[0]})" if run["status"] == "failed" else str(run["status"])


class Merger:
    """A tenant that commits a batch to its source, and then asks for a run."""

    def __init__(self, server: Server, dataset: Dataset, logic: Logic) -> None:
        self.client, self.dataset, self.version = server.add_tenant(), dataset, 0
        self.failures: list[str] = []
        self.client.sql(
            f"CREATE TABLE target AS {dataset.select(ids_below(dataset.rows))}",
            "CREATE TABLE changes AS SELECT * FROM target WHERE false",
        )
        keys: dict[Logic, dict[str, object]] = {
            "sql": {"sql": upsert_statement(dataset, "id", "changes", "target")},
            "component": {
                "component": "builtin:upsert",
                "target": "target",
                "on": ["id"],
                "config": {"version_column": "version"},
            },
        }
        self.client.put_workload("merge", {"name": "upsert", "track": {"table": "changes"}, **keys[logic]})

    def changed_ids(self, first_version: int) -> str:
        """Of the batches from that one to the last. A batch's updates are spread over the whole table."""
        rows, stride = self.dataset.rows, self.dataset.rows // UPDATES
        updated, inserted = f"n * {stride} + version * 37 % {stride}", f"{rows} + version * {INSERTS} + n"
        batches = f"range({first_version}, {self.version + 1}) batches(version), range({UPDATES + INSERTS}) places(n)"
        return f"SELECT IF(n < {UPDATES}, {updated}, {inserted}) AS id, version FROM {batches}"

    def merge(self) -> float:
        """The seconds from the request for the run to its report. The commit to the source is not timed."""
        self.version += 1
        self.client.sql(f"INSERT INTO changes {self.dataset.select(self.changed_ids(self.version))}")
        began = time.perf_counter()
        run = self.client.post("workloads/merge/runs?wait=true")
        seconds = time.perf_counter() - began
        if run["status"] != "succeeded":
            self.failures.append(outcome_of(run))
        elif not self.failures:
            rows = run["tasks"][0]["rows"]
            require_equal("the rows updated and inserted", (rows["updated"], rows["inserted"]), (UPDATES, INSERTS))
        return seconds

    def require_applied(self, bench: Bench) -> None:
        if self.failures:
            self.client.run("merge")
        versions = f"{ids_below(self.dataset.rows)} UNION ALL {self.changed_ids(1)}"
        expected = self.dataset.select(f"SELECT id, max(version) AS version FROM ({versions}) GROUP BY id")
        stored, sums = bench.lake(self.client.folder).rows_for_duckdb(), checksum_of(self.dataset)
        require_equal(
            f"the count and checksum of {self.client.tenant}", aggregate(sums, stored), aggregate(sums, expected)
        )


class Hostile:
    """A tenant with a looping and an allocating component, which is as many runs as its quota lets it have at once."""

    def __init__(self, server: Server, dataset: Dataset, guest: bytes) -> None:
        self.client = server.add_tenant()
        self.outcomes: dict[str, Counter[str]] = {mode: Counter() for mode in HOSTILE_LIMITS}
        require_equal("the quota of runs", self.client.get("me")["quotas"]["concurrent_runs"], len(HOSTILE_LIMITS))
        self.client.upload("guest", guest)
        # Enough batches for an instance on each of a run's threads.
        self.client.sql(
            f"CREATE TABLE source AS {dataset.select(ids_below(dataset.rows))}",
            "CREATE TABLE target AS SELECT * FROM source WHERE false",
        )
        for mode, limits in HOSTILE_LIMITS.items():
            task = {"name": mode, "track": {"table": "source"}, "component": "guest", "target": "target"}
            self.client.put_workload(mode, {**task, "config": {"mode": mode}, "limits": limits})

    def keep_busy(self, mode: str, stop: threading.Event) -> None:
        """One run is always queued behind the one under way."""
        current, queued = self.client.start(mode), self.client.start(mode)
        while not stop.wait(0.2):
            current = self.client.refreshed(current)
            if current["status"] not in OPEN_STATUSES:
                self.outcomes[mode][outcome_of(current)] += 1
                current, queued = queued, self.client.start(mode)
        for run in (queued, current):
            self.client.post(f"runs/{run['id']}/cancel")
            ended = self.client.once(run, lambda _: False)
            if ended["started_at"]:
                self.outcomes[mode][outcome_of(ended)] += 1

    @contextmanager
    def at_work(self) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            workers = [pool.submit(self.keep_busy, mode, stop) for mode in HOSTILE_LIMITS]
            try:
                yield
            finally:
                stop.set()
            for worker in workers:
                worker.result()
