"""Random writes and maintenance. After each step every retained snapshot, the feed and lineage are as they were."""

from random import Random

import pyarrow as pa
import pytest
from pyiceberg.expressions import In
from pyiceberg.table.snapshots import ancestors_of
from support.audit import assert_totals_match_manifests
from support.lake import Lake, in_order
from support.random_table import MODES
from support.seeds import seeds
from support.statements import properties_clause, upsert, write_properties
from support.upkeep import (
    ANY_AGE,
    EVERY_FILE,
    age_files,
    lineage,
    needed_files,
    procedure,
    remove_orphans,
    stored_files,
)

STEPS, KEYS = 24, range(30)
MERGE = """track = { table = "s" }
sql = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
"""
LOG = """track = { table = "t", reads = "changes" }
sql = "INSERT INTO log SELECT id, v, IF(_change_type IN ('insert', 'update_postimage'), 1, -1) FROM t"
"""


class History:
    """Changes `t`, and knows what it should hold. No value is written twice, so an update always shows."""

    def __init__(self, lake: Lake, chance: Random, version: int, mode: str | None):
        self.lake, self.chance, self.version = lake, chance, version
        self.rows: dict[int, str] = {}
        self.rows_at: dict[int, dict[int, str]] = {}
        self.fields: set[str] = set()
        self.values = (f"v{n}" for n in range(1000))
        # The last snapshot that the feed's reader has seen. A rollback past it would stop that task.
        self.read_up_to = 0
        properties = write_properties(version, mode) | {
            "delta.enableChangeDataFeed": chance.choice(("true", "false")),
            "commit.manifest.min-count-to-merge": chance.choice(("2", "4", "100")),
            "serac.maintenance.max-small-files": chance.choice(("2", "4")),
            "serac.maintenance.max-delete-files": "2",
            "write.metadata.previous-versions-max": "3",
        }
        lake.sql(
            f"CREATE TABLE t (id BIGINT, v STRING) {properties_clause(properties)}",
            "CREATE TABLE s (id BIGINT, v STRING)",
            "CREATE TABLE log (id BIGINT, v STRING, sign INT)",
        )

    def steps(self) -> list:
        writes = [self.merge, self.merge, self.run, self.run, self.delete, self.evolve, self.tag, self.read_feed]
        foreign = [self.pyiceberg_appends, self.pyiceberg_deletes] if self.version == 2 else []
        upkeep = [self.rewrite, self.rewrite_manifests, self.expire, self.expire, self.remove_orphans, self.roll_back]
        return writes + foreign + upkeep

    def _new_values(self) -> str:
        rows = dict.fromkeys(self.chance.sample(KEYS, 8), next(self.values))
        self.rows |= rows
        return ", ".join(map(str, rows.items()))

    def _doomed_keys(self) -> list[int]:
        keys = self.chance.sample(KEYS, 6)
        self.rows = {key: value for key, value in self.rows.items() if key not in keys}
        return keys

    def merge(self):
        self.lake.sql(upsert(self._new_values()))

    def run(self):
        self.lake.sql(f"INSERT INTO s VALUES {self._new_values()}")
        assert self.lake.run_task(f'id = "merge"\n{MERGE}')["rows"]["read"] == 8

    def delete(self):
        self.lake.sql(f"DELETE FROM t WHERE id IN {tuple(self._doomed_keys())}")

    def pyiceberg_appends(self):
        key, value = max([*self.rows, *KEYS]) + 1, next(self.values)
        print(f"-- PyIceberg adds {key, value}")
        self.rows[key] = value
        self.lake.table().append(pa.table({"id": [key], "v": [value]}))

    def pyiceberg_deletes(self):
        keys = self._doomed_keys()
        print(f"-- PyIceberg deletes {keys}")
        self.lake.table().delete(In("id", keys))

    def evolve(self):
        field = self.chance.choice(("bucket(2, id)", "truncate(2, v)"))
        change = f"{'DROP' if field in self.fields else 'ADD'} PARTITION FIELD {field}"
        self.fields ^= {field}
        self.lake.sql(f"ALTER TABLE t {change}", f"ALTER TABLE t WRITE ORDERED BY {self.chance.choice(('id', 'v'))}")

    def tag(self):
        self.lake.sql(f"ALTER TABLE t CREATE OR REPLACE {self.chance.choice(('TAG marked', 'BRANCH side'))}")

    def read_feed(self):
        self.lake.run_task(f'id = "log"\n{LOG}')
        self.read_up_to = self.lake.table().current_snapshot().sequence_number
        net = self.lake.rows("SELECT id, v, sum(sign) FROM log GROUP BY id, v HAVING sum(sign) <> 0")
        assert net == in_order((key, value, 1) for key, value in self.rows.items())

    def rewrite(self):
        options = self.chance.choice(([], [EVERY_FILE], ["options => map('min-input-files', '2')"]))
        self.lake.sql(procedure("rewrite_data_files", *options))

    def rewrite_manifests(self):
        self.lake.sql(procedure("rewrite_manifests"))

    def expire(self):
        retained = f"retain_last => {self.chance.randint(1, 3)}"
        self.lake.sql(*(procedure("expire_snapshots", ANY_AGE, retained, table=name) for name in ("t", "s", "log")))

    def remove_orphans(self):
        age_files(*stored_files(self.lake.table()), days=9)
        remove_orphans(self.lake)

    def roll_back(self):
        """Stops at the last run, whose source rows would otherwise come again."""
        table, choices = self.lake.table(), []
        for snapshot in ancestors_of(table.current_snapshot(), table.metadata):
            choices.append(snapshot)
            if "serac.run" in snapshot.summary.additional_properties or snapshot.sequence_number <= self.read_up_to:
                break
        chosen = self.chance.choice(choices).snapshot_id
        self.lake.sql(procedure("rollback_to_snapshot", f"snapshot_id => {chosen}"))
        self.rows = dict(self.rows_at[chosen])


def check_snapshots(history: History) -> None:
    table = history.lake.table()
    assert needed_files(table) <= stored_files(table)
    for snapshot in table.snapshots():
        expected = history.rows_at.setdefault(snapshot.snapshot_id, dict(history.rows))
        found = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().to_pylist()
        assert in_order(row.values() for row in found) == in_order(expected.items()), snapshot.sequence_number
    assert history.rows_at[table.current_snapshot().snapshot_id] == history.rows
    assert_totals_match_manifests(table)


def check_feed(history: History) -> None:
    """Covers each commit whose parent is retained."""
    table = history.lake.table()
    line, expected = list(ancestors_of(table.current_snapshot(), table.metadata)), []
    for snapshot in line[:-1]:
        before, after = (history.rows_at[n].items() for n in (snapshot.parent_snapshot_id, snapshot.snapshot_id))
        expected += [(snapshot.sequence_number, False, *row) for row in before - after]
        expected += [(snapshot.sequence_number, True, *row) for row in after - before]
    assert history.lake.rows("SELECT * FROM t") == in_order(history.rows.items())
    if len(line) > 1:
        columns = "_commit_version, _change_type IN ('insert', 'update_postimage'), id, v"
        query = f"SELECT {columns} FROM table_changes('t', {line[-2].sequence_number})"
        assert history.lake.rows(query) == in_order(expected)


# PyIceberg warns of deletes that find no row, and of rewriting files where a table asks for merge-on-read.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", seeds(6))
def test_maintenance_among_random_writes_changes_nothing_that_can_be_read(lake, duckdb_iceberg, seed):
    chance = Random(seed)
    history = History(lake, chance, 2 + seed % 2, MODES[seed % 3])
    lineage_of: dict[tuple[int, str], tuple[int, int]] = {}
    for step in [history.merge, *chance.choices(history.steps(), k=STEPS), history.read_feed]:
        step()
        check_snapshots(history)
        check_feed(history)
        if history.version == 3:
            for key, found in lineage(duckdb_iceberg, lake.table()).items():
                assert lineage_of.setdefault((key, history.rows[key]), found) == found, f"lineage of {key}"
