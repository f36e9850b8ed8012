"""On random histories that Serac and PyIceberg write, the change feed explains every snapshot."""

from collections import Counter
from itertools import pairwise
from random import Random

import pyarrow as pa
import pytest
from pyiceberg.expressions import GreaterThan, In, LessThan
from pyiceberg.schema import Schema
from pyiceberg.table.snapshots import ancestors_of
from support.bags import assert_same, bag
from support.kinds import BIGINT, BOOLEAN, DATE, DOUBLE, INT, NUMBERS, POINT, PRIMITIVES, STRING, Dialect
from support.lake import Counts, Lake
from support.random_sql import RandomSql
from support.random_table import IDS, MODES, RandomTable
from support.seeds import seeds
from support.statements import write_properties

STEPS = 10
REMOVING, ADDING = ("delete", "update_preimage"), ("insert", "update_postimage")


class History:
    """Makes random commits to `t`."""

    def __init__(self, lake: Lake, chance: Random, version: int, mode: str | None, records_updates: bool):
        self.lake, self.chance = lake, chance
        properties = write_properties(version, mode) | {"delta.enableChangeDataFeed": str(records_updates).lower()}
        # PyIceberg writes only v2, and cannot partition by every type.
        kinds = PRIMITIVES if version == 3 else (BOOLEAN, INT, BIGINT, DATE, STRING)
        self.table = RandomTable(chance, chance.sample(kinds, 2), properties)
        self.steps = [self.serac_writes] * 5 + [self.serac_overwrites, self.add_column, self.roll_back]
        if version == 2:
            self.steps += [self.pyiceberg_appends, self.pyiceberg_deletes, self.pyiceberg_overwrites]
        # What Serac said of its own commits, by sequence number.
        self.counts: dict[int, Counts] = {}
        lake.sql(*self.table.create(Dialect.SPARK), self._sql().insert(30).text)

    def _sql(self) -> RandomSql:
        return RandomSql(self.table, Dialect.SPARK, self.chance.random())

    def serac_writes(self):
        statement = self._sql().any_write(may_conflict=False)
        counts = self.lake.sql(*statement.preparation, statement.text).counts[-1]
        if any(counts):
            self.counts[self.lake.table().current_snapshot().sequence_number] = counts

    def serac_overwrites(self):
        self.lake.sql("INSERT OVERWRITE t SELECT * FROM t WHERE id % 5 <> 0 UNION ALL SELECT * FROM t WHERE id < 5")

    def add_column(self):
        name, kind = f"added{len(self.table.columns)}", self.chance.choice((STRING, DOUBLE, POINT, NUMBERS))
        self.table.columns[name] = kind
        self.lake.sql(f"ALTER TABLE t ADD COLUMN {name} {kind.spark}")

    def roll_back(self):
        table = self.lake.table()
        earlier = self.chance.choice(list(ancestors_of(table.current_snapshot(), table.metadata))[:3])
        if table.format_version == 2:
            print(f"-- PyIceberg rolls back to version {earlier.sequence_number}")
            table.manage_snapshots().rollback_to_snapshot(earlier.snapshot_id).commit()
        else:
            self.lake.sql(f"ALTER TABLE t REPLACE BRANCH main AS OF VERSION {earlier.snapshot_id}")

    def pyiceberg_appends(self):
        self.lake.table().append(self._arrow_rows())

    def pyiceberg_deletes(self):
        self.lake.table().delete(self._filter())

    def pyiceberg_overwrites(self):
        self.lake.table().overwrite(self._arrow_rows(), self._filter())

    def _arrow_rows(self) -> pa.Table:
        rows = self.table.rows(self.chance, 6)
        print(f"-- PyIceberg adds {rows}")
        return pa.Table.from_pylist(rows, self.lake.table().schema().as_arrow())

    def _filter(self):
        condition = self.chance.choice((In("id", self.chance.sample(IDS, 9)), LessThan("id", 3), GreaterThan("id", 36)))
        print(f"-- PyIceberg deletes {condition}")
        return condition


# PyIceberg warns of deletes that find no row, and of rewriting files where a table asks for merge-on-read.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", seeds(12))
def test_replaying_the_feed_of_a_random_history_rebuilds_each_snapshot(lake, seed):
    chance = Random(seed)
    records_updates = seed // 6 % 2 == 1
    history = History(lake, chance, 2 + seed % 2, MODES[seed % 3], records_updates)
    for _ in range(STEPS):
        chance.choice(history.steps)()

    table = lake.table()
    schema = table.schema()
    snapshots = list(ancestors_of(table.current_snapshot(), table.metadata))[::-1]
    versions = [snapshot.sequence_number for snapshot in snapshots]
    after = {s.sequence_number: bag(table.scan(snapshot_id=s.snapshot_id).to_arrow(), schema) for s in snapshots}
    before = {versions[0]: Counter()} | {later: after[earlier] for earlier, later in pairwise(versions)}
    ranges = [sorted(chance.choices(versions, k=2)) for _ in range(4)]
    travels = [f"SELECT * FROM t VERSION AS OF {chance.choice((s.snapshot_id, s.sequence_number))}" for s in snapshots]
    feeds = [f"SELECT * FROM table_changes('t', {version})" for version in versions]
    nets = [f"SELECT * FROM net_changes('t', {first}, {last})" for first, last in ranges]
    narrowed = "SELECT id, _change_type, _commit_version FROM table_changes('t', 1) WHERE id BETWEEN 8 AND 24"
    queries = [*travels, *feeds, *nets, narrowed]
    answers = dict(zip(queries, lake.sql(queries=queries).results, strict=True))

    for version, query in zip(versions, travels, strict=True):
        assert_same(bag(answers[query], schema), after[version], query)
    for place, query in enumerate(feeds):
        assert {row["_commit_version"] for row in answers[query]} <= set(versions[place:])
        rows = before[versions[place]]
        for version in versions[place:]:
            rows = replay(rows, of_commit(answers[query], version), schema)
            assert_same(rows, after[version], f"{query}, replayed to version {version}")
    for (first, last), query in zip(ranges, nets, strict=True):
        assert_is_difference(answers[query], before[first], after[last], schema, query)

    whole = answers[feeds[0]]
    for version in versions:
        changes = of_commit(whole, version)
        types = Counter(row["_change_type"] for row in changes)
        assert types["update_preimage"] == types["update_postimage"]
        if records_updates and version in history.counts:
            assert Counts(types["insert"], types["update_postimage"], types["delete"]) == history.counts[version]
        elif table.format_version == 2 and not records_updates:
            assert_is_difference(changes, before[version], after[version], schema, f"version {version}")
    wanted = [(r["id"], r["_change_type"], r["_commit_version"]) for r in whole if r["id"] in range(8, 25)]
    assert_same(Counter(tuple(row.values()) for row in answers[narrowed]), Counter(wanted), narrowed)


def of_commit(changes: list[dict], version: int) -> list[dict]:
    return [row for row in changes if row["_commit_version"] == version]


def of_types(changes: list[dict], types: tuple[str, ...], schema: Schema) -> Counter:
    return bag([row for row in changes if row["_change_type"] in types], schema)


def replay(rows: Counter, changes: list[dict], schema: Schema) -> Counter:
    removed = of_types(changes, REMOVING, schema)
    assert not removed - rows, "the feed removes rows that were not there"
    return rows - removed + of_types(changes, ADDING, schema)


def assert_is_difference(changes: list[dict], before: Counter, after: Counter, schema: Schema, what: str) -> None:
    """A row that is on both sides was only carried over, and is no change."""
    assert_same(of_types(changes, REMOVING, schema), before - after, f"{what}: removed rows")
    assert_same(of_types(changes, ADDING, schema), after - before, f"{what}: added rows")
