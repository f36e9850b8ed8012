from dataclasses import dataclass

from serac_sdk import Action, Counters, delete, insert, rows, update


@dataclass
class Number:
    n: int


def retire(target: Number, counters: Counters) -> Action[Number]:
    counters.add("gone")
    return update(Number(-target.n)) if target.n else delete()


@rows(copy="all", unmatched_target=retire)
def merge(source: Number, target: Number | None, counters: Counters) -> Action:
    counters.add("seen")
    return insert() if target is None else update()
