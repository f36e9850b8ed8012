"""What a small merge asks of S3, as the number of files that it does not touch grows."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support.servers import seaweedfs

from .. import duck
from ..bench import Bench
from ..changes import changes_to
from ..checks import require_equal
from ..datasets import guests, ids_below
from ..markdown import at_most, table
from ..timing import Run

FILE_COUNTS = (10, 100, 1_000)
ROWS_PER_FILE = 2_000
TOUCHED_FILES = 3
UPDATES = 100
# How much each count may grow. Bytes vary a little with the ids and times in metadata.
TARGET_GROWTH = {"requests": 1, "bytes_read": 1.1, "bytes_written": 1.1}


@dataclass(frozen=True)
class Figures:
    files: int
    first: Run
    later: Run


def measure(bench: Bench) -> list[Figures]:
    with seaweedfs() as server:
        return [
            measure_table(bench, files, server.s3_keys | {"warehouse": f"s3://{server.bucket}/{files:04}"})
            for files in FILE_COUNTS
        ]


def measure_table(bench: Bench, files: int, keys: Mapping[str, str]) -> Figures:
    rows_per_file = max(UPDATES, round(ROWS_PER_FILE * bench.scale))
    dataset = guests(files * rows_per_file)
    with tempfile.TemporaryDirectory() as home, changes_to(dataset) as changes:
        lake = bench.lake(Path(home))
        lake.configure(keys)
        # A partition for each file gives an exact number of files, which no run then folds.
        partitioning = f"PARTITIONED BY (truncate({rows_per_file}, id))"
        lake.sql(f"CREATE TABLE target {partitioning} AS {dataset.select(ids_below(dataset.rows))}")
        lake.query("SELECT count(*) FROM target.files", (files,))
        lake.create_empty("changes")
        lake.set_task(dataset, "sql")

        def merge(keep_cache: bool) -> Run:
            lake.load("changes", changes.write_batch(UPDATES, among=range(TOUCHED_FILES * rows_per_file), inserts=0))
            if not keep_cache and (cache := lake.home / "cache").exists():
                shutil.rmtree(cache)
            run = lake.run()
            require_equal("the rows updated", run.report["rows"]["updated"], UPDATES)
            return run

        # So that both measured runs find progress and delete files.
        merge(keep_cache=True)
        figures = Figures(files, first=merge(keep_cache=False), later=merge(keep_cache=True))
        duck.shared().register("stored", lake.catalog().load_table("default.target").scan().to_arrow())
        changes.require_applied("FROM stored")
    return figures


def tabulate(tables: list[Figures]) -> str:
    runs = {"A runner's first": [each.first for each in tables], "A later one": [each.later for each in tables]}
    rows = []
    for name, by_size in runs.items():
        for count, target in TARGET_GROWTH.items():
            values = [run.report["object_store"][count] for run in by_size]
            growth = at_most(values[-1] / values[0], target)
            rows.append([name, count.replace("_", " ").capitalize(), *(f"{value:,}" for value in values), growth])
    return table(["Run", "Count", *(f"{each.files:,} files" for each in tables), "Growth"], rows)
