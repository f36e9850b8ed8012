"""How many requests wait for each other when S3 is far away, and nothing is cached. The catalog is on the disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.servers import Seaweed, seaweedfs

from ..appends import Appends
from ..bench import Bench
from ..checks import TOTALS_OF_GUESTS, aggregate, require_equal
from ..datasets import guests, ids_below
from ..delay import DelayingProxy, Traffic, delaying_proxy
from ..lake import Lake
from ..markdown import duration, table

DELAY_SECONDS = 0.03
ROWS = 1_000_000
EARLIER_MERGES = 100
CHANGES_A_MERGE = 100
BACKLOG = 300
FILES = 200
ROWS_PER_FILE = 100

FEED = {"table": "target", "reads": "changes", "start": "now"}
AUDIT = "INSERT INTO audit SELECT id, version FROM target"


def measure(bench: Bench) -> dict[str, Traffic]:
    with seaweedfs() as server, delaying_proxy(server.s3_keys["s3.endpoint"], DELAY_SECONDS) as proxy:
        with lake_behind(bench, server, proxy, "tasks") as lake:
            tasks = measure_tasks(bench, lake, proxy)
        with lake_behind(bench, server, proxy, "files") as lake:
            return tasks | measure_files(bench, lake, proxy)


@contextmanager
def lake_behind(bench: Bench, server: Seaweed, proxy: DelayingProxy, name: str) -> Iterator[Lake]:
    with tempfile.TemporaryDirectory() as home:
        lake = bench.lake(Path(home))
        lake.configure(server.s3_keys | {"s3.endpoint": proxy.front.uri, "warehouse": f"s3://{server.bucket}/{name}"})
        lake.environment["SERAC_CACHE_SIZE"] = "0"
        yield lake


def measure_tasks(bench: Bench, lake: Lake, proxy: DelayingProxy) -> dict[str, Traffic]:
    dataset = guests(bench.rows(ROWS))
    earlier = bench.changes(EARLIER_MERGES)
    appends = Appends(lake, dataset)
    lake.create_empty("audit", "id, version")
    lake.set_sql_task("audit", FEED, AUDIT)
    lake.run()

    lake.set_task(dataset, "sql")
    appends.merge_one_by_one(earlier, CHANGES_A_MERGE)
    appends.commit(1, CHANGES_A_MERGE)
    merge = proxy.observe(lake.run)
    require_equal("the rows updated", merge.run.report["rows"]["updated"], CHANGES_A_MERGE)

    lake.set_sql_task("audit", FEED, AUDIT)
    feed = proxy.observe(lake.run)
    require_audited(lake, appends)

    commits = bench.changes(BACKLOG)
    lake.set_task(dataset, "sql")
    appends.commit(commits, rows_each=1)
    backlog = proxy.observe(lake.run)
    appends.require_applied()
    return {
        f"A merge of {CHANGES_A_MERGE} rows into {dataset.rows:,}, after {earlier} others": merge,
        f"A task that reads the change feed of {earlier + 1} merges": feed,
        f"A backlog of {commits} appends": backlog,
    }


def require_audited(lake: Lake, appends: Appends) -> None:
    """Each update gives two images, and the later one has the merge's version."""
    latest = "SELECT id, max(version) AS version, count(*) AS images FROM audit GROUP BY id"
    checksum = sum(key * version for key, version in appends.version_by_id.items())
    expected = (2 * CHANGES_A_MERGE * appends.version, checksum)
    lake.query(f"SELECT sum(images), sum(id * version) FROM ({latest})", expected)


def measure_files(bench: Bench, lake: Lake, proxy: DelayingProxy) -> dict[str, Traffic]:
    files = bench.changes(FILES)
    dataset = guests(files * ROWS_PER_FILE)
    rows = dataset.select(ids_below(dataset.rows))
    lake.sql(f"CREATE TABLE target {dataset.definition} PARTITIONED BY (truncate({ROWS_PER_FILE}, id))")
    write = proxy.observe(lambda: lake.timed_sql(f"INSERT INTO target {rows}"))
    lake.query("SELECT count(*) FROM target.files", (files,))
    totals = aggregate(TOTALS_OF_GUESTS, rows)
    scan = proxy.observe(lambda: lake.query(f"SELECT {TOTALS_OF_GUESTS} FROM target", totals))
    return {f"A scan of {files} small files": scan, f"A write of {files} small files, one a partition": write}


def tabulate(figures: dict[str, Traffic]) -> str:
    header = [f"With {DELAY_SECONDS * 1000:g} ms a request", "Time", "Requests", "In sequence", "Most in flight"]
    rows = [
        [name, duration(each.run.seconds), f"{each.requests:,}", f"{each.in_sequence:,}", f"{each.most_in_flight:,}"]
        for name, each in figures.items()
    ]
    return table(header, rows)
