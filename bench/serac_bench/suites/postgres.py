"""A mirror of a PostgreSQL table: its first copy, a backlog, one large transaction, and the delay under `--follow`.

The server shares the machine's cores. Every run has the default memory setting.
"""

import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psycopg2
from support.servers import Postgres, postgres

from ..bench import Bench
from ..lake import Lake
from ..markdown import duration, memory_under, table, verdict
from ..timing import Run, call

ROWS = 10_000_000
SMALL_TRANSACTIONS = 200_000
LARGE_TRANSACTION_ROWS = 5_000_000
FOLLOWED_SECONDS = 30
FOLLOWED_PAUSE_SECONDS = 0.01
TARGET_ROWS_A_SECOND = 500_000
TARGET_CHANGES_A_SECOND = 60_000
TARGET_SHARE_OF_DECODING = 0.8
TARGET_MEGABYTES = 500
TARGET_DELAY_SECONDS = 2

ORDERS = """
    SELECT i AS id, hashint8(i) % 1000000 AS customer,
           (abs(hashint8(i + 1)) % 100000 / 100.0)::numeric(10, 2) AS amount,
           (ARRAY['new', 'paid', 'shipped', 'returned'])[1 + i % 4] AS status,
           timestamptz '2026-01-01' + i * interval '1 second' AS ordered_at, left(md5(i::text), 16) AS code
      FROM generate_series({first}::bigint, {last}) i"""
CHECKSUM = "SELECT count(*), CAST(sum(amount * 100 * (id % 7)) AS BIGINT), sum(length(status)) FROM orders"


@dataclass(frozen=True)
class Work:
    changes: int
    run: Run
    # How long the server takes to decode them for nobody.
    decoding_seconds: float | None = None


@dataclass(frozen=True)
class Figures:
    copy: Work
    backlog: Work
    large_transaction: Work
    delays: list[float]


@dataclass(frozen=True)
class Mirror:
    server: Postgres
    lake: Lake
    rows: int

    def check(self) -> None:
        self.lake.query(CHECKSUM, self.server.execute(CHECKSUM)[0])

    def applied(self, changes: int, decoding_seconds: float | None = None) -> Work:
        run = self.lake.run()
        self.check()
        return Work(changes, run, decoding_seconds)

    def decoding_seconds(self) -> float:
        began = time.perf_counter()
        self.server.execute(
            """SELECT count(*) FROM pg_replication_slots, pg_logical_slot_peek_binary_changes(
                   slot_name, NULL, NULL, 'proto_version', '1', 'publication_names', slot_name)"""
        )
        return time.perf_counter() - began

    def backlog(self, transactions: int) -> Work:
        """Each transaction inserts a row, and updates two that are scattered over the table."""
        update = (
            f"UPDATE orders SET amount = amount + 1, status = 'paid' WHERE id = 1 + abs(hashint8({{}})) % {self.rows}"
        )
        insert = f"INSERT INTO orders {ORDERS.format(first=f'({self.rows} + n)', last=f'{self.rows} + n')}"
        body = f"{insert}; {update.format('n')}; {update.format('-n - 7777777777')}; COMMIT"
        self.server.execute(f"DO $$ BEGIN FOR n IN 1..{transactions} LOOP {body}; END LOOP; END $$")
        return self.applied(3 * transactions, self.decoding_seconds())

    def large_transaction(self, rows: int) -> Work:
        self.server.execute(f"UPDATE orders SET amount = amount + 1 WHERE id <= {rows}")
        return self.applied(rows, self.decoding_seconds())

    def commit_steadily(self, seconds: float) -> list[tuple[int, float]]:
        """For each transaction, a position within it, and when it committed."""
        commits: list[tuple[int, float]] = []
        statement = "UPDATE orders SET amount = amount + 1 WHERE id = %s RETURNING pg_current_wal_insert_lsn() - '0/0'"
        with closing(psycopg2.connect(self.server.uri(scheme="postgresql"))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                cursor.execute(statement, [1 + len(commits) * 7919 % self.rows])
                commits.append((int(cursor.fetchall()[0][0]), time.monotonic()))
                time.sleep(FOLLOWED_PAUSE_SECONDS)
        return commits

    def delays(self, seconds: float) -> list[float]:
        """From each commit to the report of the run that published it."""
        published: list[tuple[int, float]] = []
        command: list[str | Path] = [self.lake.binary, "run", self.lake.workload, "--follow", "--json"]
        with subprocess.Popen(command, env=self.lake.environment, stdout=subprocess.PIPE, text=True) as follower:

            def listen() -> None:
                for line in follower.stdout or []:
                    task = json.loads(line)["tasks"][0]
                    if task["write_state"] == "published":
                        published.append((int(task["source"]["to_snapshot"]), time.monotonic()))

            listener = threading.Thread(target=listen)
            listener.start()
            commits = self.commit_steadily(seconds)
            while follower.poll() is None and not (published and published[-1][0] > commits[-1][0]):
                time.sleep(0.1)
            follower.terminate()
            listener.join()
        self.check()
        return [next(seen for reached, seen in published if reached > position) - at for position, at in commits]

    def settle(self) -> None:
        """The server lets go of a large transaction's log only after a checkpoint and further runs."""
        for _ in range(2):
            self.server.execute("CHECKPOINT")
            self.server.execute("UPDATE orders SET amount = amount + 1 WHERE id = 1")
            self.lake.run()


def measure(bench: Bench) -> Figures:
    rows = bench.rows(ROWS)
    # The server may run as another user, in a folder below this one.
    bench.scratch.chmod(0o711)
    with tempfile.TemporaryDirectory() as home, postgres() as server:
        lake = bench.lake(Path(home))
        server.execute(
            f"CREATE TABLE orders AS {ORDERS.format(first=1, last=rows)}; ALTER TABLE orders ADD PRIMARY KEY (id)"
        )
        server.execute("VACUUM FREEZE orders")
        track = f"track = {{ postgres = '{server.uri(scheme='postgresql')}', table = 'orders' }}"
        task = f"name = 'orders'\n{track}\ncomponent = 'builtin:cdc'\ntarget = 'orders'\ncreate = true"
        lake.workload.write_text(f"name = 'bench'\n[[task]]\n{task}\n")
        # This compiles the component.
        call([lake.binary, "validate", lake.workload], lake.environment)
        mirror = Mirror(server, lake, rows)
        copy = mirror.applied(rows)
        backlog = mirror.backlog(bench.changes(SMALL_TRANSACTIONS))
        mirror.settle()
        delays = mirror.delays(FOLLOWED_SECONDS * min(bench.scale, 1))
        return Figures(copy, backlog, mirror.large_transaction(bench.rows(LARGE_TRANSACTION_ROWS)), delays)


def row_of(name: str, work: Work, target: int | None) -> Sequence[str]:
    rate = work.changes / work.run.seconds
    share = work.decoding_seconds / work.run.seconds if work.decoding_seconds else 0
    shown = f"{rate:,.0f}"
    if target:
        shown = verdict(shown, f"at least {target:,}", rate >= target or share >= TARGET_SHARE_OF_DECODING)
    decoding = f"{work.changes / work.decoding_seconds:,.0f}" if work.decoding_seconds else ""
    return [
        name,
        f"{work.changes:,}",
        duration(work.run.seconds),
        shown,
        decoding,
        memory_under([work.run], TARGET_MEGABYTES),
    ]


def tabulate(figures: Figures) -> str:
    header = ["Work", "Rows", "Time", "Rows a second", "The server decodes", "Peak memory"]
    rows = [
        row_of("A first copy", figures.copy, TARGET_ROWS_A_SECOND),
        row_of("A backlog of small transactions", figures.backlog, TARGET_CHANGES_A_SECOND),
        row_of("One transaction", figures.large_transaction, None),
    ]
    late = statistics.quantiles(figures.delays, n=20)[-1]
    held = verdict(duration(late), f"under {TARGET_DELAY_SECONDS} s", late < TARGET_DELAY_SECONDS)
    delays = [f"{len(figures.delays):,}", duration(statistics.median(figures.delays)), held]
    return f"{table(header, rows)}\n\n{table(['Followed transactions', 'Median delay', '95th percentile'], [delays])}"
