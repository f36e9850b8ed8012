"""Upserting a pandas frame from a warm Python process: Serac's client against the libraries that do the same."""

import json
import signal
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..bench import Bench
from ..changes import SCATTERED, changes_to
from ..checks import checksum_of, require_equal
from ..datasets import Dataset, guests
from ..engines import ENGINES, duckdb_iceberg, ducklake
from ..engines.engine import Course, Engine
from ..markdown import at_least, duration, table, verdict
from ..race import load
from ..timing import CommandFailed, timed

TABLE_ROWS = [1_000_000, 10_000_000]
WARM_UP_ROWS = 20
SERAC = "serac-sql"
PYICEBERG = "pyiceberg"
OTHERS = ["delta-rs", "duckdb-iceberg", "ducklake"]
# For one upsert. PyIceberg gets only one batch, which keeps the suite short.
LIMIT_SECONDS = 60
TARGET_RATIO = 20


@dataclass(frozen=True)
class Upserts:
    rows: int
    changes: int
    # By engine, of each batch.
    seconds: dict[str, list[float]] = field(default_factory=dict)
    # The signal that ended a peer. SIGALRM is the limit's.
    ended_by: dict[str, str] = field(default_factory=dict)


def measure(bench: Bench) -> list[Upserts]:
    return [measure_table(bench, guests(bench.rows(rows))) for rows in TABLE_ROWS]


def measure_table(bench: Bench, dataset: Dataset) -> Upserts:
    result = Upserts(dataset.rows, bench.changes(SCATTERED.changes))
    with changes_to(dataset) as changes:
        # Among the newest rows, so that an engine which copies on write rewrites only one file for it.
        batches = [changes.next_batch(WARM_UP_ROWS, newest=0.05)]
        expected_after = {}
        for rounds in range(1, bench.rounds + 1):
            batches.append(changes.next_batch(result.changes))
            expected_after[rounds] = changes.expected(checksum_of(dataset))
        for name in [SERAC, *OTHERS, PYICEBERG]:
            engine = ENGINES[name](bench, Course("frames", dataset, SCATTERED))
            rounds = 1 if name == PYICEBERG else bench.rounds
            with bench.shelf.borrow(dataset.name, engine.writer, partial(load, engine)) as folder:
                try:
                    result.seconds[name] = upsert(name, engine, folder, batches[: 1 + rounds])
                except CommandFailed as failure:
                    if name == SERAC or not failure.signal:
                        raise
                    result.ended_by[name] = signal.Signals(failure.signal).name
                else:
                    require_equal(f"the rows of {engine.title}", engine.checksum(folder), expected_after[rounds])
            print(f"{dataset.name}, {name}: {cell(result, name)}", file=sys.stderr)
    return result


def upsert(name: str, engine: Engine, folder: Path, batches: list[Path]) -> list[float]:
    with opened(name, engine.bench, folder) as (library, settings):
        program = [sys.executable, "-P", "-m", "serac_bench.peers.frames"]
        arguments = [library, json.dumps(settings), LIMIT_SECONDS, *batches]
        _, output = timed([*program, *arguments], engine.bench.lake(folder).environment)
    return [float(line) for line in output.split()]


@contextmanager
def opened(name: str, bench: Bench, folder: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """The library that reaches an engine's table, and its settings."""
    if name == SERAC:
        yield "serac", {"binary": str(bench.binary), "home": str(folder)}
    elif name == PYICEBERG:
        yield name, {"uri": bench.lake(folder).keys["uri"]}
    elif name == "delta-rs":
        yield name, {"folder": str(folder)}
    elif name == "ducklake":
        yield "duckdb", {"extensions": [name], "attach": ducklake.attach_statement(folder), "target": "lake.target"}
    else:
        with duckdb_iceberg.served(folder) as keys:
            duckdb_iceberg.warm_up_catalog(keys, folder)
            access = "AUTHORIZATION_TYPE 'none', ACCESS_DELEGATION_MODE 'none'"
            attach = f"ATTACH '{keys['warehouse']}' AS lake (TYPE iceberg, ENDPOINT '{keys['uri']}', {access})"
            extensions = ["avro", "httpfs", "iceberg"]
            yield "duckdb", {"extensions": extensions, "attach": attach, "target": duckdb_iceberg.TARGET}


def cell(upserts: Upserts, name: str) -> str:
    if name in upserts.seconds:
        return duration(statistics.median(upserts.seconds[name]))
    if upserts.ended_by[name] == "SIGALRM":
        return f"Did not finish in {LIMIT_SECONDS} s"
    return f"Did not finish: {upserts.ended_by[name]}"


def against_pyiceberg(upserts: Upserts) -> str:
    """Of the one batch that both had."""
    own = upserts.seconds[SERAC][0]
    if PYICEBERG in upserts.seconds:
        return at_least(upserts.seconds[PYICEBERG][0] / own, TARGET_RATIO)
    if upserts.ended_by[PYICEBERG] == "SIGALRM":
        return "Over " + at_least(LIMIT_SECONDS / own, TARGET_RATIO)
    return ""


def against_others(upserts: Upserts) -> str:
    medians = {name: statistics.median(seconds) for name, seconds in upserts.seconds.items()}
    best = min((name for name in OTHERS if name in medians), key=medians.__getitem__)
    ratio = medians[best] / medians[SERAC]
    return verdict(f"{ratio:.2f}x {ENGINES[best].title}", "ahead", ratio > 1)


def tabulate(all_upserts: list[Upserts]) -> str:
    peers = [PYICEBERG, *OTHERS]
    titles = [ENGINES[name].title for name in peers]
    header = ["Table's rows", "Frame's rows", "Serac", *titles, "Against PyIceberg", "Against the best other"]
    rows = []
    for upserts in all_upserts:
        times = [cell(upserts, name) for name in [SERAC, *peers]]
        verdicts = [against_pyiceberg(upserts), against_others(upserts)]
        rows.append([f"{upserts.rows:,}", f"{upserts.changes:,}", *times, *verdicts])
    return table(header, rows)
