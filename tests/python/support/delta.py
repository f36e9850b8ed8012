"""Delta tables that delta-rs writes and reads."""

import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from support.tasks import COPY, adding, task

CHANGE_FILES = {"delta.enableChangeDataFeed": "true"}
ADDS_ROW = ("insert", "update_postimage")
ADD_CHANGES = adding(f"if(_change_type IN {ADDS_ROW}, n, -n)")
PARTITIONS = [None, "plain", "a b", "x/y=z", "50%25+", "zoë:#?"]
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "part": pa.string(),
        "n": pa.int64(),
        "place": pa.struct({"city": pa.string(), "codes": pa.list_(pa.int32())}),
    }
)


def load(folder: Path | str, **track) -> str:
    """A task that copies appends."""
    return task(track={"delta": str(folder)} | track, create=True, sql=COPY)


def mirror(folder: Path | str, **keys) -> str:
    track = {"delta": str(folder), "reads": "changes"}
    return task(track=track, component="builtin:cdc", target="t", on="id", create=True, **keys)


def append(folder: Path, *ids: int, n: int = 0, **options) -> None:
    """One version with one file."""
    write_deltalake(folder, pa.table({"id": ids, "n": [n] * len(ids)}), mode="append", **options)


def rows_of(folder: Path, version: int | None = None) -> list[dict]:
    query = QueryBuilder().register("t", DeltaTable(folder, version=version))
    return pa.table(query.execute("SELECT * FROM t").read_all()).to_pylist()


def bag(rows: list[dict]) -> Counter:
    """Without NULLs, so that a row from before a column was added equals the same row after."""
    return Counter(repr(sorted(item for item in row.items() if item[1] is not None)) for row in rows)


def net_changes(feed: list[dict]) -> Counter:
    """How many more there are of each row after the changes."""
    net = Counter()
    for change in feed:
        row = {name: value for name, value in change.items() if not name.startswith("_")}
        if change["_change_type"] in ADDS_ROW:
            net.update(bag([row]))
        else:
            net.subtract(bag([row]))
    return net


class RandomHistory:
    """A table in which `id` is unique."""

    def __init__(self, folder: Path, seed: int, has_change_files: bool):
        self.folder = folder
        self.chance = random.Random(seed)
        self.schema = SCHEMA
        self.next_id = 0
        # A restore to an earlier version would take a column away.
        self.last_widened = 0
        partitions = ["part"] if seed % 2 == 0 else None
        configuration = CHANGE_FILES if has_change_files else None
        write_deltalake(folder, self.rows(self.new_ids(12)), partition_by=partitions, configuration=configuration)

    @property
    def table(self) -> DeltaTable:
        return DeltaTable(self.folder)

    def steps(self) -> list:
        """Every kind of step, in a random order."""
        steps = [self.append, self.merge, self.delete, self.update, self.shift_keys, self.overwrite]
        steps += [self.delete_partition, self.compact, self.checkpoint, self.restore, self.add_column]
        return self.chance.sample(steps, len(steps))

    def new_ids(self, count: int) -> list[int]:
        self.next_id += count
        return list(range(self.next_id - count, self.next_id))

    def some_ids(self) -> list[int]:
        return self.chance.sample(range(self.next_id), 6) + self.new_ids(3)

    def rows(self, ids: list[int]) -> pa.Table:
        places = [None, {"city": None, "codes": []}, {"city": "Oslo", "codes": [1, None]}, {"city": "", "codes": None}]
        rows = [{"id": n, "part": self.chance.choice(PARTITIONS), "place": self.chance.choice(places)} for n in ids]
        for row in rows:
            row |= {name: self.chance.randrange(10**6) for name in self.schema.names if name not in row}
        return pa.Table.from_pylist(rows, self.schema)

    def append(self) -> None:
        write_deltalake(self.folder, self.rows(self.new_ids(5)), mode="append")

    def merge(self) -> None:
        merge = self.table.merge(self.rows(self.some_ids()), "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_delete("s.n % 4 = 0").when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self) -> None:
        self.table.delete(f"id % 4 = {self.chance.randrange(4)}")

    def delete_partition(self) -> None:
        self.table.delete("part = 'a b'")

    def update(self) -> None:
        self.table.update({"n": "n + 1"}, predicate=f"id % 3 = {self.chance.randrange(3)}")

    def shift_keys(self) -> None:
        """Each row takes the key that another gives up."""
        self.table.update({"id": "id + 1"})
        self.next_id += 1

    def overwrite(self) -> None:
        write_deltalake(self.folder, self.rows(self.some_ids()), mode="overwrite")

    def compact(self) -> None:
        self.append()
        self.table.optimize.compact()

    def checkpoint(self) -> None:
        self.table.create_checkpoint()

    def restore(self) -> None:
        self.append()
        self.table.restore(self.chance.randrange(self.last_widened, self.table.version()))

    def add_column(self) -> None:
        self.schema = self.schema.append(pa.field(f"added{len(self.schema)}", pa.int64()))
        write_deltalake(self.folder, self.rows(self.new_ids(2)), mode="append", schema_mode="merge")
        self.last_widened = self.table.version()
