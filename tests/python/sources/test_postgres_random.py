"""Random histories of a PostgreSQL table, which a mirror, sums and a stored feed must all follow."""

import random

import pytest
from support.postgres_source import large, run
from support.seeds import seeds

pytest_plugins = ["support.postgres_source"]

KEYS = 12


class History:
    def __init__(self, seed: int):
        self.chance = random.Random(seed)
        self.added: list[str] = []

    def document(self) -> str:
        return self.chance.choice(["NULL", "''", "'short'", *[large(self.chance.randrange(1000))] * 3])

    def change(self) -> str:
        key = self.chance.randrange(KEYS)
        other = self.chance.randrange(KEYS)
        amount = self.chance.randrange(1, 100)
        insert = f"INSERT INTO accounts (id, n, doc) VALUES ({key}, {amount}, {self.document()})"
        is_free = f"NOT EXISTS (SELECT FROM accounts WHERE id = {other})"
        swap = [(key, -1), (other, key), (-1, other)]
        weights = {
            f"{insert} ON CONFLICT (id) DO UPDATE SET n = accounts.n + excluded.n": 10,
            f"DELETE FROM accounts WHERE id = {key}; {insert}": 2,
            f"UPDATE accounts SET n = n + {amount} WHERE id BETWEEN {key} AND {key + 4}": 6,
            f"UPDATE accounts SET doc = {self.document()} WHERE id = {key}": 3,
            f"UPDATE accounts SET n = n WHERE id = {key}": 1,
            f"UPDATE accounts SET id = {other} WHERE id = {key} AND {is_free}": 5,
            "; ".join(f"UPDATE accounts SET id = {new} WHERE id = {old}" for old, new in swap): 2,
            f"DELETE FROM accounts WHERE id = {key}": 3,
            "TRUNCATE accounts": 0.4,
        }
        if self.added:
            weights[f"UPDATE accounts SET {self.chance.choice(self.added)} = {amount} WHERE id <= {key}"] = 3
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def transaction(self) -> str:
        steps = []
        for _ in range(self.chance.choice([1, 1, 3, 8])):
            ending = self.chance.choice([None, None, None, "RELEASE s", "ROLLBACK TO s"])
            steps += ["SAVEPOINT s", self.change(), ending] if ending else [self.change()]
        return "; ".join(["BEGIN", *steps, "ROLLBACK" if self.chance.random() < 0.1 else "COMMIT"])

    def alteration(self) -> str:
        column = f"added_{len(self.added)}"
        choices = [
            f"ALTER TABLE accounts ADD {column} int",
            f"ALTER TABLE accounts ADD {column} int DEFAULT 7",
            f"ALTER TABLE accounts ADD {column} int DEFAULT (random() * 100)::int",
            "ALTER TABLE accounts ALTER n TYPE int USING n + id % 2",
            "ALTER TABLE accounts ALTER n TYPE bigint",
            f"ALTER TABLE accounts REPLICA IDENTITY {self.chance.choice(['FULL', 'DEFAULT'])}",
            "VACUUM FULL accounts",
        ]
        statement = self.chance.choice(choices)
        if column in statement:
            self.added.append(column)
        return statement

    def steps(self) -> list[str]:
        count = self.chance.randint(1, 6)
        return [self.alteration() if self.chance.random() < 0.12 else self.transaction() for _ in range(count)]


@pytest.mark.parametrize("seed", seeds(2))
def test_every_kind_of_task_follows_a_random_history(lake, db, seed):
    history = History(seed)
    workload = db.all_tasks(lake)
    run(lake, workload)
    for _ in range(4):
        db.sql(*history.steps())
        bound = ["--max-snapshots", str(history.chance.randint(1, 3))]
        run(lake, workload, *bound, *history.chance.choice([[], ["--task", "sums"], ["--task", "mirror"]]))
        db.sql(*history.steps())
        run(lake, workload)
        db.check_all(lake)
    # A mirror gets a new column with the next change of a row.
    db.sql("INSERT INTO accounts (id, n) VALUES (100, 0)")
    run(lake, workload)
    added = ", ".join(["id", *history.added])
    assert lake.rows(f"SELECT {added} FROM mirror") == db.sql(f"SELECT {added} FROM accounts")
