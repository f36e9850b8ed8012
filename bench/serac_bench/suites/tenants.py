"""Small merges of many tenants of one server, with and without a tenant whose components loop and allocate."""

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from support.servers import ROOT
from support.serving import Server, serving

from ..bench import Bench
from ..checks import require_equal
from ..datasets import guests
from ..markdown import at_most, duration, table, verdict
from ..tenancy import INSERTS, UPDATES, Hostile, Merger
from ..timing import call

TENANTS = 20
# The share of what the server carries when it is never idle.
LOAD = 0.5
# Whether the hostile tenant is at work in each. In this order, the tables' growth weighs on both sides alike.
PHASES = (False, True, True, False, False, True, True, False)
PHASE_SECONDS = 12
TARGET_RATIO = 2


@dataclass
class Side:
    runs: list[float] = field(default_factory=list)
    failures: int = 0
    seconds: float = 0


@dataclass(frozen=True)
class Figures:
    rows: int
    capacity: float
    alone: Side
    beside: Side
    hostile: dict[str, dict[str, int]]


def read_guest() -> bytes:
    return Path(os.environ.get("SERAC_TEST_GUEST") or call([ROOT / "scripts/build-guests"])[0].strip()).read_bytes()


def capacity_of(mergers: list[Merger]) -> float:
    """Merges a second, commits to their sources included, when two are always under way for each core."""
    rounds, began = 3, time.perf_counter()
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        for _ in range(rounds):
            list(pool.map(Merger.merge, mergers))
    return rounds * len(mergers) / (time.perf_counter() - began)


def run_phase(mergers: list[Merger], rate: float, seconds: float, side: Side) -> None:
    """Tenants take turns at even intervals, whether or not the others' runs have ended."""
    rounds, began = max(1, round(seconds * rate / len(mergers))), time.perf_counter()
    failed_earlier = sum(len(merger.failures) for merger in mergers)

    def take_turns(place: int) -> None:
        for turn in range(place, rounds * len(mergers), len(mergers)):
            time.sleep(max(0, began + (turn + 1) / rate - time.perf_counter()))
            side.runs.append(mergers[place].merge())

    with ThreadPoolExecutor(len(mergers)) as pool:
        list(pool.map(take_turns, range(len(mergers))))
    side.seconds += time.perf_counter() - began
    side.failures += sum(len(merger.failures) for merger in mergers) - failed_earlier


def measure(bench: Bench) -> Figures:
    dataset, guest, alone, beside = guests(bench.rows(100_000)), read_guest(), Side(), Side()
    with serving(Server(bench.binary, bench.scratch / "tenants", bench.scratch / "compiled")) as server:
        mergers = [Merger(server, dataset, "component" if place % 2 else "sql") for place in range(TENANTS)]
        hostile = Hostile(server, dataset, guest)
        for merger in mergers:
            merger.merge()
        capacity = capacity_of(mergers)
        require_equal("the failures before the phases", [kind for merger in mergers for kind in merger.failures], [])
        for is_hostile in PHASES:
            with hostile.at_work() if is_hostile else nullcontext():
                run_phase(
                    mergers, LOAD * capacity, PHASE_SECONDS * min(1, bench.scale), beside if is_hostile else alone
                )
        for merger in mergers:
            merger.require_applied(bench)
        require_equal("the rows of the hostile tenant", hostile.client.rows("SELECT count(*) FROM target"), [(0,)])
    return Figures(dataset.rows, capacity, alone, beside, {mode: {**ends} for mode, ends in hostile.outcomes.items()})


def percentile(side: Side, share: float) -> float:
    return sorted(side.runs)[math.ceil(share * len(side.runs)) - 1]


def tabulate(figures: Figures) -> str:
    def row(name: str, side: Side, ratio: str = "") -> list[str]:
        times = (duration(percentile(side, share)) for share in (0.5, 0.95))
        failures = verdict(str(side.failures), "none", side.failures == 0)
        return [name, f"{len(side.runs):,}", f"{len(side.runs) / side.seconds:.1f}", *times, failures, ratio]

    ratio = at_most(percentile(figures.beside, 0.95) / percentile(figures.alone, 0.95), TARGET_RATIO)
    setting = (
        f"{TENANTS} tenants merge {UPDATES + INSERTS} rows into {figures.rows:,}, half by SQL and half by "
        f"`builtin:upsert`. Together they ask for {LOAD * figures.capacity:.1f} runs a second, of the "
        f"{figures.capacity:.1f} that the server carried when it was never idle. Times are from request to report."
    )
    merges = table(
        ["The hostile tenant", "Runs", "A second", "p50", "p95", "Failures", "Ratio of p95"],
        [row("Idle", figures.alone), row("At work", figures.beside, ratio)],
    )
    ends = (
        [mode, ", ".join(f"{n} {end}" for end, n in sorted(ends.items()))] for mode, ends in figures.hostile.items()
    )
    return f"{setting}\n\n{merges}\n\n{table(['Hostile guest', 'Its runs'], ends)}"
