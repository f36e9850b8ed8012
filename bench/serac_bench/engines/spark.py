"""Spark with Iceberg, merging on read, in a catalog on the disk. One session takes all batches, and then ends."""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
from support.java import iceberg_runtime, jars_of, java_home
from support.servers import HOST

from ..checks import require_equal
from ..duck import iceberg_rows
from ..lake import upsert_statement
from ..timing import Run, timed
from .engine import Engine

TARGET = "lake.default.target"
REHEARSALS = 2
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": HOST,
    "spark.driver.bindAddress": HOST,
    "spark.driver.memory": "6g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # The default of 200 is for a cluster.
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "hadoop",
}


class Spark(Engine):
    title = "Spark"

    def load(self, folder: Path, parts: list[Path]) -> None:
        properties = "TBLPROPERTIES ('write.merge.mode' = 'merge-on-read')"
        inserts = (f"INSERT INTO {TARGET} SELECT * FROM {readable(part, folder)}" for part in parts)
        run_session(folder, [f"CREATE TABLE {TARGET} {self.dataset.definition} {properties}", *inserts])

    def apply(self, folder: Path, batches: list[Path]) -> list[Run]:
        """The session warms up on the first batch, which it rolls back. Each run has the session's peak memory."""
        merges = [upsert_statement(self.dataset, self.course.key, readable(batch, folder), TARGET) for batch in batches]
        loaded = json.loads(metadata_file(folder).read_text())["current-snapshot-id"]
        rollback = f"CALL lake.system.rollback_to_snapshot('default.target', {loaded}L)"
        runs = run_session(folder, [merges[0], rollback] * REHEARSALS + merges)
        # A merge of rows that a rehearsal had left would do less work, and still give the right checksum.
        first_timed = json.loads(metadata_file(folder).read_text())["snapshots"][-len(merges)]
        require_equal("the snapshot before Spark's first timed merge", first_timed["parent-snapshot-id"], loaded)
        return runs[-len(merges) :]

    def checksum(self, folder: Path) -> tuple[int, ...]:
        return self.checksum_rows(iceberg_rows(str(metadata_file(folder))))


def readable(file: Path, folder: Path) -> str:
    """A copy's name in SQL. DuckDB pads bit-packed runs beyond a page's values, and Spark refuses such a file."""
    copy = folder / file.name
    pq.write_table(pq.ParquetFile(file).read(), copy, compression="zstd")
    return f"parquet.`{copy}`"


def metadata_file(folder: Path) -> Path:
    metadata = folder / "default/target/metadata"
    version = int((metadata / "version-hint.text").read_text())
    return metadata / f"v{version}.metadata.json"


def run_session(folder: Path, statements: list[str]) -> list[Run]:
    """A run for each statement."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = SETTINGS | {
            "spark.sql.catalog.lake.warehouse": str(folder),
            "spark.sql.warehouse.dir": scratch,
            "spark.driver.extraClassPath": str(iceberg_runtime()),
            "spark.driver.extraJavaOptions": f"-Djava.io.tmpdir={scratch}",
        }
        environment = os.environ | {
            "JAVA_HOME": str(java_home()),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            # Not a developer's own Spark, nor its settings.
            "SPARK_HOME": str(jars_of("pyspark").parent),
            "SPARK_CONF_DIR": scratch,
        }
        peer = [sys.executable, "-P", "-m", "serac_bench.peers.spark"]
        session, output = timed([*peer, json.dumps(settings), *statements], environment)
    return [replace(session, seconds=seconds) for seconds in json.loads(output)]
