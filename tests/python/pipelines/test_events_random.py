"""Any order, repetition and division of the same events gives the model's table, whatever befalls the runs."""

import json
import os
import signal
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from random import Random

import pytest
from support.bags import assert_same, bag
from support.seeds import seeds
from support.upkeep import EVERY_FILE, age_files, procedure

from pipelines.erasure import SECRET, erase, traces
from pipelines.event_model import Event, Rules
from pipelines.events import age_log

ROUNDS = 6


def some_seeds(quick: int, of: int) -> list:
    return [pytest.param(seed, marks=[pytest.mark.slow] * (index >= quick)) for index, seed in enumerate(seeds(of))]


class Pipeline:
    """One or two workloads, each with a source of its own, that write `t`."""

    def __init__(self, lake, rules: Rules, chance: Random, **keys):
        print(rules)
        self.lake, self.rules, self.chance = lake, rules, chance
        self.sources = ["s1", "s2"][: chance.choice([1, 1, 2])]
        self.sent: list[Event] = []
        lake.sql(*map(rules.create_source, self.sources))
        for source in self.sources:
            text = f'name = "{source}"\n[[task]]\nname = "apply"\n{rules.task(source, **keys)}\n'
            (lake.folder / f"{source}.toml").write_text(text)
            print(text)

    def batches(self, disorder: float) -> list[list[Event]]:
        """`disorder` is by how many places an event may move."""
        events = self.rules.events(self.chance.randint(15, 50), self.chance)
        copies = [*enumerate(events), *self.chance.choices(list(enumerate(events)), k=len(events) // 3)]
        moved = [event for _, event in sorted(copies, key=lambda it: it[0] + self.chance.random() * disorder)]
        cuts = [0, *sorted(self.chance.sample(range(1, len(moved)), ROUNDS - 1)), len(moved)]
        return [moved[start:end] for start, end in pairwise(cuts)]

    def send(self, events: list[Event]) -> None:
        cut = self.chance.randrange(len(events))
        parts = filter(None, [events[:cut], events[cut:]])
        self.lake.sql(*(self.rules.insert(self.chance.choice(self.sources), part) for part in parts))
        self.sent += events

    def catch_up(self) -> None:
        for source in self.sources:
            self.lake.call("run", f"{source}.toml")

    def run_a_little(self) -> None:
        self.lake.call("run", f"{self.chance.choice(self.sources)}.toml", "--max-snapshots", "1")

    def race(self, kills: bool = False) -> None:
        def count_files() -> int:
            return sum(len(names) for _, _, names in os.walk(self.lake.home / "warehouse"))

        enough = count_files() + self.chance.randrange(18)
        with ExitStack() as stack:
            sources = (self.sources * 2)[: self.chance.randint(2 - kills, 2)]
            runs = [stack.enter_context(self.lake.started("run", f"{source}.toml")) for source in sources]
            while kills and any(run.poll() is None for run in runs) and count_files() < enough:
                time.sleep(0.0005)
            for run in runs if kills else []:
                run.kill()
            for run in runs:
                _, errors = run.communicate()
                assert run.returncode in (0, -signal.SIGKILL), errors

    def kill(self) -> None:
        self.race(kills=True)

    def roll_back(self) -> None:
        table = self.lake.table()
        snapshot = table.current_snapshot()
        for _ in range(self.chance.randint(1, 2)):
            snapshot = table.snapshot_by_id(snapshot.parent_snapshot_id) or snapshot
        self.lake.sql(f"CALL system.rollback_to_snapshot('t', {snapshot.snapshot_id})")

    def compact(self) -> None:
        self.lake.sql(procedure("rewrite_data_files", EVERY_FILE))

    def expire(self) -> None:
        self.lake.call("maintain", "t", "--expire-after", "0s", "--keep-snapshots", str(self.chance.randint(1, 3)))

    def check(self, events: set[Event]) -> None:
        schema = self.lake.table().schema()
        [rows] = self.lake.sql(queries=["SELECT * FROM t"]).results
        assert_same(bag(rows, schema), bag(self.rules.table(events), schema), "the target")

    def check_from_outside(self, events: set[Event], duckdb) -> None:
        table = self.lake.table()
        rows = duckdb.execute(f"SELECT * FROM iceberg_scan('{table.metadata_location}')").to_arrow_table()
        assert_same(bag(rows, table.schema()), bag(self.rules.table(events), table.schema()), "DuckDB's rows")


@pytest.mark.parametrize("seed", some_seeds(2, of=14))
def test_events_in_any_order(lake, duckdb_iceberg, seed):
    chance = Random(seed)
    line = Pipeline(lake, Rules.of(seed, chance), chance)
    for batch in line.batches(chance.choice([8, 1000, 1000])):
        line.send(batch)
        chance.choice([line.kill, line.kill, line.race, line.run_a_little])()
        line.catch_up()
        line.check(set(line.sent))
        for upset in chance.sample([line.roll_back, line.compact, line.expire], chance.choice([0, 0, 1, 2])):
            upset()
    line.catch_up()
    line.check_from_outside(set(line.sent), duckdb_iceberg)


@pytest.mark.parametrize("seed", some_seeds(1, of=6))
def test_an_event_counts_or_is_rejected_while_the_log_is_pruned(lake, duckdb_iceberg, seed):
    chance = Random(seed)
    keep = chance.choice(["1ms", "1s", "3s"])
    line = Pipeline(lake, Rules.of(seed, chance), chance, keep_events=keep, rejects="late")
    counted = set()
    for batch in line.batches(chance.choice([5, 15, 30])):
        highest = max((event.number for event in line.sent), default=-1)
        line.send(batch)
        chance.choice([line.kill, line.race, line.catch_up])()
        line.catch_up()
        rows = [json.loads(row) for (row,) in lake.rows("SELECT row FROM late")]
        rejected = Counter((row["number"], row.get("id"), row.get("region")) for row in rows)
        sent = Counter((event.number, *event.key) for event in line.sent)
        assert rejected <= sent
        counted = {event for event in line.sent if (event.number, *event.key) in sent - rejected}
        if len(line.sources) == 1:
            assert {event for event in batch if event.number > highest} <= counted
        line.check(counted)
        if chance.random() < 0.3:
            chance.choice([line.compact, line.expire])()
    line.check_from_outside(counted, duckdb_iceberg)


@pytest.mark.parametrize("seed", some_seeds(1, of=6))
def test_events_in_any_order_while_superseded_ones_are_pruned(lake, duckdb_iceberg, seed):
    chance = Random(seed)
    line = Pipeline(lake, Rules.of(seed * 2 + (seed % 5 == 4), chance), chance, keep_events="forever")
    for batch in line.batches(chance.choice([15, 1000])):
        line.send(batch)
        line.catch_up()
        line.check(set(line.sent))
        if chance.random() < 0.7:
            age_log(lake)
    line.check_from_outside(set(line.sent), duckdb_iceberg)


@pytest.mark.parametrize("seed", some_seeds(0, of=4))
def test_an_erasure_that_races_with_runs_takes_no_other_keys_events(lake, duckdb_iceberg, seed):
    chance = Random(seed)
    line = Pipeline(lake, Rules.of(seed, chance), chance)
    for batch in line.batches(1000):
        line.send([Event(1000 + len(line.sent), "put", (99, "north"), (SECRET, 1, None))])
        line.catch_up()
        line.send(batch)
        with lake.started("erase", "t", "--where", "id = 99") as erasure:
            line.race()
            _, errors = erasure.communicate()
        # The files of a run that is under way may hold it back.
        assert erasure.returncode == 0 or "not complete" in errors, errors
        line.check({event for event in line.sent if event.key[0] != 99})
    age_files(*(lake.home / "warehouse").rglob("*"), days=2)
    erase(lake, "id = 99")
    assert [name for name in traces(lake) if "/t" in name] == []
    line.check_from_outside({event for event in line.sent if event.key[0] != 99}, duckdb_iceberg)
