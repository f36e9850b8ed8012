from typing import Any

import pytest

from serac_sdk import Actions, Batch, Context, Counters, Error, Plan, Task, rows
from serac_sdk.testing import run


@rows
def tally(source: dict[str, Any], counters: Counters) -> None:
    counters.add(source["name"], source["n"])


class CountRows(Task):
    def __init__(self, context: Context, plan: Plan) -> None: ...

    def apply(self, batch: Batch, actions: Actions) -> None:
        actions.counters.add("rows", len(batch))


def counted(task: Any, *pairs: tuple[Any, Any]) -> dict[str, int]:
    return run(task, source_columns="name STRING, n BIGINT", source=[{"name": a, "n": b} for a, b in pairs]).counters


def test_both_levels_count() -> None:
    assert counted(tally, ("late", 1), ("none", 0), ("late", 2)) == {"late": 3, "none": 0}
    assert counted(CountRows, ("a", 1), ("b", 1)) == {"rows": 2}


def test_an_amount_is_sent_once() -> None:
    counters = Counters()
    counters.add("late", True)
    assert counters._send() == [("count:late", "1")]
    assert counters._send() == []


@pytest.mark.parametrize(
    ("pairs", "problem"),
    [
        *(([(name, 1)], "cannot name a counter") for name in ("Late", "", "a\n", "a" * 65, None)),
        ([("a", -1)], "a whole number from 0"),
        ([("a", None)], "a whole number from 0"),
        ([("a", 2**63 - 1), ("a", 1)], "cannot pass"),
        ([(f"a{n}", 1) for n in range(33)], "`a32` is one more"),
    ],
)
def test_what_serac_would_refuse_is_refused(pairs: list[tuple[Any, Any]], problem: str) -> None:
    with pytest.raises(Error, match=problem):
        counted(tally, *pairs)
