"""Five shapes of change to one table, on every engine."""

from ..bench import Bench
from ..changes import BULK, RANDOM_KEY, RECENT, SCATTERED, TRICKLE
from ..engines import ENGINES
from ..engines.engine import Course
from ..markdown import at_least, at_most, duration, memory, memory_under, table
from ..race import Race, race, tabulate_costs
from ..timing import median, peak

TARGET_LEADS = {TRICKLE: 3, RECENT: 3, SCATTERED: 3, RANDOM_KEY: 2, BULK: 2}
TARGET_SANDBOX_RATIO = 1.1
TARGET_MEGABYTES = 300


def measure(bench: Bench) -> list[Race]:
    return [race(bench, Course(shape.name, bench.guests, shape)) for shape in TARGET_LEADS]


def tabulate(races: list[Race]) -> str:
    header = ["Shape", "Best peer", "The component's lead", "Component against SQL", "Serac's peak memory"]
    rows = [
        [each.name, each.best_peer_title, lead(each, target), sandbox_ratio(each), serac_memory(each)]
        for each, target in zip(races, TARGET_LEADS.values(), strict=True)
    ]
    (by_random_key,) = (each for each in races if each.name == RANDOM_KEY.name)
    return "\n\n".join([tabulate_costs("Shape", races), table(header, rows), tabulate_indexing(by_random_key)]).strip()


def tabulate_indexing(result: Race) -> str:
    """Serac's first merge by a random key builds the index. It is set against the peers' first merges."""
    first = result.first_round()
    if first.best_peer is None:
        return ""
    peer = f"{first.best_peer_title}, {duration(median(first.runs[first.best_peer]))}"
    rows = [
        [ENGINES[name].title, duration(median(runs)), peer, f"{first.lead(name):.2f}x"]
        for name, runs in first.runs.items()
        if not ENGINES[name].is_peer
    ]
    return table(["The first merge by a random key", "Time", "Best peer", "Lead"], rows)


def lead(result: Race, target: float) -> str:
    ratio = result.lead("serac-component")
    return at_least(ratio, target) if ratio else ""


def sandbox_ratio(result: Race) -> str:
    component, sql = result.runs.get("serac-component"), result.runs.get("serac-sql")
    return at_most(median(component) / median(sql), TARGET_SANDBOX_RATIO) if component and sql else ""


def serac_memory(result: Race) -> str:
    runs = [run for name, runs in result.runs.items() if not ENGINES[name].is_peer for run in runs]
    if not runs:
        return ""
    return memory(peak(runs)) if result.name == BULK.name else memory_under(runs, TARGET_MEGABYTES)
