"""A task that adds payments to balances, so that a payment applied twice, or never, shows."""

import json
import random
from collections import Counter

import pyarrow as pa

from support.lake import Lake

TASK = """
track = { table = "payments" }
sql = '''
MERGE INTO balances t USING (SELECT account, sum(amount) AS amount FROM payments GROUP BY account) s
ON t.account = s.account
WHEN MATCHED THEN UPDATE SET amount = t.amount + s.amount
WHEN NOT MATCHED THEN INSERT *
'''
"""
SCHEMA = pa.schema({"account": pa.int64(), "amount": pa.int64()})


class Ledger:
    """PyIceberg writes the payments and reads the balances."""

    def __init__(self, lake: Lake):
        self.lake, self.random = lake, random.Random(0)
        for name in ("payments", "balances"):
            lake.catalog.create_table(("default", name), SCHEMA)
        self.command = ("run", lake.write_workload(TASK), "--json")
        self.history = [Counter()]

    @property
    def paid(self) -> int:
        """The number of commits to the source."""
        return len(self.history) - 1

    def pay(self) -> None:
        amounts = {account: self.random.randrange(1, 10**9) for account in self.random.sample(range(8), 5)}
        self.lake.table("payments").append(pa.table([list(amounts), list(amounts.values())], schema=SCHEMA))
        self.history.append(self.history[-1] + Counter(amounts))

    def applied(self) -> int:
        """How many of the source's commits the balances hold. They must be its first ones, each whole and once."""
        balances = self.lake.pyiceberg_rows("balances")
        possible = [sorted(totals.items()) for totals in self.history]
        assert balances in possible
        return possible.index(balances)

    def run(self, status: int | None = 0) -> dict:
        """Returns the task's report."""
        return json.loads(self.lake.call(*self.command, status=status).stdout)["tasks"][0]

    def catch_up(self) -> None:
        self.run()
        assert self.applied() == self.paid
