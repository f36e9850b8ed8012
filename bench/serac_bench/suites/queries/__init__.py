"""Work beside merges: a lookup in a large table, one key among many partitions, and queries that exceed memory."""

from dataclasses import dataclass

from ...bench import Bench
from . import lookup, low_memory, one_key


@dataclass(frozen=True)
class Figures:
    lookups: lookup.Figures
    keys: one_key.Figures
    large_queries: list[low_memory.Outcome]


def measure(bench: Bench) -> Figures:
    return Figures(lookup.measure(bench), one_key.measure(bench), low_memory.measure(bench))


def tabulate(figures: Figures) -> str:
    return "\n\n".join(
        [lookup.tabulate(figures.lookups), one_key.tabulate(figures.keys), low_memory.tabulate(figures.large_queries)]
    )
