"""One small merge by a process that starts with nothing, from its start to its exit.

Serac runs from a bundle, with an empty home and so no cache of its own. Python's time includes its imports, from
compiled bytecode. Both find their files in the system's page cache, except in the run under a memory cap.
"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..bench import Bench
from ..bundles import GUESTS, Bundle, make_bundle
from ..cgroups import NoCgroup, evict, memory_cap
from ..changes import TRICKLE, changes_to
from ..checks import checksum_of, require_equal
from ..datasets import guests
from ..engines.delta_rs import DeltaRs
from ..engines.engine import Course, Engine
from ..engines.serac import SeracComponent
from ..markdown import at_most, duration, memory, table, verdict
from ..race import load
from ..timing import Run, call, median, peak, timed

TARGET_ROWS = (1_000_000, 10_000)
ROUNDS = 9
PEER = "Python with delta-rs"
MEGABYTE = 2**20
CAP_MEGABYTES = 128
TARGET_RATIO = 0.2
TARGET_PEAK_MEGABYTES = 100
TARGET_BINARY_MEGABYTES = 100
TARGET_ZIP_MEGABYTES = 50


@dataclass(frozen=True)
class Starts:
    rows: int
    changes: int
    peer: list[Run]
    # These are by the guest's language. Under the cap, a text says why there is no run.
    runs: dict[str, list[Run]]
    capped: dict[str, Run | str]


@dataclass(frozen=True)
class Figures:
    binary_megabytes: float
    zip_megabytes: dict[str, float]
    starts: list[Starts]


@dataclass(frozen=True)
class Merge:
    """One batch, which every run applies to the same table."""

    bench: Bench
    course: Course
    batch: Path
    expected: tuple[int, ...]

    @contextmanager
    def checked_table(self, kind: type[Engine]) -> Iterator[Path]:
        engine = kind(self.bench, self.course)
        with self.bench.shelf.borrow(engine.dataset.name, engine.writer, partial(load, engine)) as folder:
            yield folder
            require_equal(f"the count and checksum of {engine.title}", engine.checksum(folder), self.expected)

    def by_peer(self) -> Run:
        dataset, peer = self.course.dataset, [sys.executable, "-P", "-m", "serac_bench.peers.delta_rs"]
        with self.checked_table(DeltaRs) as folder:
            return timed([*peer, folder, self.batch, dataset.key, *dataset.updated_columns])[0]

    def by_bundle(self, bundle: Bundle, cap: Sequence[str] = ()) -> Run:
        with self.checked_table(SeracComponent) as folder, tempfile.TemporaryDirectory() as home:
            lake = self.bench.lake(folder)
            lake.load("changes", self.batch)
            catalog = {f"SERAC_CATALOG__LOCAL__{key.upper()}": value for key, value in lake.keys.items()}
            if cap:
                evict(bundle.unpacked)
                evict(folder)
            environment = catalog | {"SERAC_HOME": home, "TMPDIR": home}
            run, output = timed([*cap, bundle.unpacked / "serac", "run", "--json"], environment)
        report = json.loads(output)
        if cap:
            is_seen = report["resources"]["memory_bytes"] < CAP_MEGABYTES * MEGABYTE
            require_equal("whether the run found itself under the cap", is_seen, True)
        return replace(run, report=report["tasks"][0])

    def under_cap(self, bundle: Bundle) -> Run | str:
        try:
            with memory_cap(CAP_MEGABYTES * MEGABYTE) as cap:
                return self.by_bundle(bundle, cap)
        except NoCgroup as cause:
            return f"Only the peak was measured: no cgroup could be made ({cause})"
        except RuntimeError as failure:
            print(failure, file=sys.stderr)
            return "Did not complete (**missed**)"


def measure_starts(bench: Bench, rows: int, bundles: dict[str, Bundle]) -> Starts:
    dataset, count = guests(rows), bench.changes(TRICKLE.changes)
    peer: list[Run] = []
    runs: dict[str, list[Run]] = {language: [] for language in bundles}
    with changes_to(dataset) as changes:
        batch = changes.next_batch(count)
        merge = Merge(bench, Course("cold", dataset, TRICKLE), batch, changes.expected(checksum_of(dataset)))
        # A first round, which is not kept, fills the page cache and compiles Python's bytecode.
        for _ in range(1 + ROUNDS):
            peer.append(merge.by_peer())
            for language, bundle in bundles.items():
                runs[language].append(merge.by_bundle(bundle))
        capped = {language: merge.under_cap(bundle) for language, bundle in bundles.items()}
    return Starts(rows, count, peer[1:], {language: each[1:] for language, each in runs.items()}, capped)


def measure(bench: Bench) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        stripped, lake = folder / "serac", bench.lake(folder / "home")
        call(["strip", "-o", stripped, bench.binary])
        bundles = {language: make_bundle(lake, language, stripped, folder / language) for language in GUESTS}
        zips = {language: bundle.archive.stat().st_size / MEGABYTE for language, bundle in bundles.items()}
        starts = [measure_starts(bench, bench.rows(rows), bundles) for rows in TARGET_ROWS]
        return Figures(stripped.stat().st_size / MEGABYTE, zips, starts)


def tabulate(figures: Figures) -> str:
    cap = f"Under a cap of {CAP_MEGABYTES} MB, from disk"
    header = ["Rows", "Changes", "Process", "Time", "Against delta-rs", "Peak memory", cap]
    costs = [row for starts in figures.starts for row in rows_of(starts)]
    sizes = [["The stripped binary", size(figures.binary_megabytes, TARGET_BINARY_MEGABYTES)]]
    for language, megabytes in figures.zip_megabytes.items():
        sizes.append([f"The zip, with a {language} guest", size(megabytes, TARGET_ZIP_MEGABYTES)])
    return f"{table(header, costs)}\n\n{table(['File', 'Size'], sizes)}"


def rows_of(starts: Starts) -> Iterator[list[str]]:
    subject, peer = [f"{starts.rows:,}", f"{starts.changes:,}"], median(starts.peer)
    yield [*subject, PEER, duration(peer), "", memory(peak(starts.peer)), ""]
    for language, runs in starts.runs.items():
        seconds, highest, capped = median(runs), peak(runs), starts.capped[language]
        held = verdict(memory(highest), f"at most {memory(TARGET_PEAK_MEGABYTES)}", highest <= TARGET_PEAK_MEGABYTES)
        outcome = capped if isinstance(capped, str) else f"Completed in {duration(capped.seconds)}"
        ratio = at_most(seconds / peer, TARGET_RATIO)
        yield [*subject, f"Serac, {language} guest", duration(seconds), ratio, held, outcome]


def size(megabytes: float, target: int) -> str:
    return verdict(f"{megabytes:.1f} MB", f"under {memory(target)}", megabytes < target)
