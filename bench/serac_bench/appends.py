"""Many small commits to `changes`, which one process makes, and the rows that `target` must hold after them."""

import pyarrow as pa

from . import duck
from .checks import aggregate, checksum_of, require_equal
from .datasets import Dataset, ids_below
from .lake import Lake


class Appends:
    def __init__(self, lake: Lake, dataset: Dataset) -> None:
        """Creates both tables."""
        self.lake = lake
        self.dataset = dataset
        self.version = 0
        self.version_by_id: dict[int, int] = {}
        lake.sql(f"CREATE TABLE target AS {dataset.select(ids_below(dataset.rows))}")
        lake.create_empty("changes")

    def commit(self, commits: int, rows_each: int) -> None:
        """Each holds updates that are spread over the table. Ids repeat only once all have been updated."""
        self.lake.sql_script(self.next_insert(rows_each) for _ in range(commits))

    def next_insert(self, rows: int) -> str:
        self.version += 1
        step = self.dataset.rows // rows
        ids = range(self.version % step, step * rows, step)
        self.version_by_id |= dict.fromkeys(ids, self.version)
        numbers = f"range({ids.start}, {ids.stop}, {ids.step}) numbers(id)"
        versions = f"SELECT id, CAST({self.version} AS BIGINT) AS version FROM {numbers}"
        return f"INSERT INTO changes {self.dataset.select(versions)}"

    def merge_one_by_one(self, commits: int, rows_each: int) -> None:
        """Makes the commits, and has the workload apply each in a run of its own."""
        # A first run takes the source as it stands, however many commits it has.
        self.commit(1, rows_each)
        self.lake.run()
        self.commit(commits - 1, rows_each)
        for _ in range(commits - 1):
            report = self.lake.run("--max-snapshots=1").report
            require_equal("the rows that one commit updated", report["rows"]["updated"], rows_each)

    def require_applied(self) -> None:
        duck.shared().register("stored", self.lake.catalog().load_table("default.target").scan().to_arrow())
        updated = pa.table({"id": [*self.version_by_id], "version": [*self.version_by_id.values()]})
        duck.shared().register("updated", updated)
        numbers = f"range({self.dataset.rows}) numbers(id)"
        versions = f"SELECT id, coalesce(version, 0) AS version FROM {numbers} LEFT JOIN updated USING (id)"
        sums = checksum_of(self.dataset)
        expected = aggregate(sums, self.dataset.select(versions))
        require_equal(f"the count and checksum of {self.dataset.name}", aggregate(sums, "FROM stored"), expected)
