"""Five shapes of change to one table, on every engine."""

from ..bench import Bench
from ..changes import BULK, RANDOM_KEY, RECENT, SCATTERED, TRICKLE
from ..engines import ENGINES
from ..engines.engine import Course
from ..markdown import at_least, at_most, memory, memory_under, table
from ..race import Race, race, tabulate_costs
from ..timing import median, peak

TARGET_LEADS = {TRICKLE: 3, RECENT: 3, SCATTERED: 3, RANDOM_KEY: 2, BULK: 2}
TARGET_SANDBOX_RATIO = 1.1
TARGET_MEGABYTES = 300


def measure(bench: Bench) -> list[Race]:
    return [race(bench, Course(shape.name, bench.guests, shape)) for shape in TARGET_LEADS]


def tabulate(races: list[Race]) -> str:
    header = ["Shape", "The component's lead on the best peer", "Component against SQL", "Serac's peak memory"]
    rows = [
        [each.name, lead(each, target), sandbox_ratio(each), serac_memory(each)]
        for each, target in zip(races, TARGET_LEADS.values(), strict=True)
    ]
    return f"{tabulate_costs('Shape', races)}\n\n{table(header, rows)}"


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
