"""Runs that race and are killed apply each transaction once, while the table is being written."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pytest
from support.postgres_source import Database, run
from support.seeds import seeds
from support.servers import wait_until

pytest_plugins = ["support.postgres_source"]


@contextmanager
def transfers(db: Database, seed: int) -> Iterator[None]:
    """Keeps moving amounts between accounts, so that only a whole transaction leaves the total as it was."""
    chance = random.Random(seed)
    is_over = threading.Event()
    failures = []

    def write():
        with db.session() as cursor:
            while not is_over.is_set():
                payer, payee = chance.sample(range(1, 6), 2)
                amount = chance.randrange(1, 100)
                cursor.execute(f"SET synchronous_commit = {chance.choice(['on', 'off'])}")
                cursor.execute(f"BEGIN; UPDATE accounts SET n = n - {amount} WHERE id = {payer}")
                time.sleep(chance.uniform(0, 0.05))
                cursor.execute(f"UPDATE accounts SET n = n + {amount} WHERE id = {payee}; COMMIT")

    def guarded():
        try:
            write()
        except Exception as failure:
            failures.append(failure)

    writer = threading.Thread(target=guarded)
    writer.start()
    try:
        yield
    finally:
        is_over.set()
        writer.join()
    assert not failures
    # A commit that waits for the disk takes the earlier ones there too.
    db.sql("UPDATE accounts SET n = n WHERE id = 1")


@pytest.mark.parametrize("seed", seeds(1))
def test_killed_and_racing_runs_add_each_amount_once(lake, db, seed):
    chance = random.Random(seed)
    workload = db.all_tasks(lake)
    with transfers(db, seed):
        for _ in range(2):
            for _ in range(3):
                with ExitStack() as runs:
                    for _ in range(2):
                        runs.enter_context(lake.started("run", workload))
                    time.sleep(chance.uniform(0, 2))
            with lake.started("run", workload) as rival:
                run(lake, workload)
                _, errors = rival.communicate()
                assert rival.returncode == 0, errors
            assert lake.select("SELECT sum(n) FROM sums", "SELECT sum(n) FROM mirror") == [[(150,)], [(150,)]]
    run(lake, workload)
    db.check_all(lake)


def test_a_transaction_that_is_open_when_a_copy_begins_counts_once(lake, db):
    workload = db.all_tasks(lake)
    run(lake, workload, "--task", "mirror")
    sessions = f"pg_stat_activity WHERE datname = '{db.name}' AND application_name = 'serac'"
    waiting = f"SELECT pid FROM {sessions} AND query LIKE '%pg_locks%'"
    with db.session() as writer:
        writer.execute("BEGIN; UPDATE accounts SET n = n + 1")
        with lake.started("run", workload, "--task", "sums") as copying:
            wait_until(lambda: db.sql(waiting) or copying.poll() is not None, "the copy to wait for the writer")
            writer.execute("COMMIT")
            assert copying.wait() == 0
    run(lake, workload)
    db.check_all(lake)


def test_transactions_come_in_the_order_of_their_commits(lake, db):
    workload = db.all_tasks(lake)
    run(lake, workload)
    with db.session() as slow:
        slow.execute("BEGIN; UPDATE accounts SET n = 1 WHERE id = 1")
        db.sql("UPDATE accounts SET n = 2 WHERE id = 2")
        run(lake, workload)
        db.check_all(lake)
        slow.execute("UPDATE accounts SET n = n + 1 WHERE id = 2; COMMIT")
    run(lake, workload)
    db.check_all(lake)
