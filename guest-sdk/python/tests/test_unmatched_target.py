from dataclasses import dataclass
from typing import Any

import pytest

from serac_sdk import Action, Actions, Batch, Context, Error, Plan, Task, delete, insert, reject, rows, update
from serac_sdk.testing import run

COLUMNS = "id INT, n INT, current BOOLEAN"
TARGET = [{"id": 1, "n": 1}, {"id": 2, "n": 2}, {"id": 3, "n": 3}, {"n": 4}, {"id": 5, "n": 5, "current": False}]


@dataclass
class Number:
    n: int


@dataclass
class Config:
    keep: int


def merged(task: Any, **settings: Any) -> list[tuple[Any, Any]]:
    defaults = {"source_columns": COLUMNS, "on": ["id"], "source": [{"id": 1, "n": 9}, {"id": 6, "n": 6}]}
    return [(row["id"], row["n"]) for row in run(task, target=TARGET, **(defaults | settings)).rows]


def retire(target: Number, config: Config) -> Action[Number]:
    return update(Number(-target.n)) if target.n == config.keep else delete()


@rows(copy="all", filter_target={"current": None}, unmatched_target=retire)
def mirror(source: Number, target: Number | None) -> Action:
    return update() if target else insert()


@rows(copy="all", filter_target={"current": None}, unmatched_target=retire)
def mirror_repeats(source: list[Number], target: Number | None) -> Action:
    return update() if target else insert()


@pytest.mark.parametrize("task", [mirror, mirror_repeats])
def test_a_second_function_gets_the_rows_that_the_source_lacks(task: Any) -> None:
    assert merged(task, config={"keep": 3}) == [(1, 9), (3, -3), (5, 5), (6, 6)]
    assert merged(task, config={"keep": 3}, source=[]) == [(3, -3), (5, 5)]


@pytest.mark.parametrize("action", [update(), insert(), reject("no")])
def test_such_a_row_has_nothing_to_copy_or_reject(action: Action) -> None:
    def wrong(target: Number) -> Action:
        return action

    @rows(copy="all", unmatched_target=wrong)
    def task(source: Number, target: Number | None) -> None: ...

    with pytest.raises(Error, match=r"`wrong` returned .*no source row"):
        merged(task)


class Prune(Task):
    def __init__(self, context: Context, plan: Plan) -> None:
        self.copies = context.config(dict).get("copies")
        plan.copy_by_name()
        plan.take_unmatched_target()

    def apply(self, batch: Batch, actions: Actions) -> None:
        act = actions.update if self.copies else actions.delete
        act(row for row, has_source in enumerate(batch.has_source) if not has_source)


def test_a_task_on_buffers_gets_them_in_its_batch() -> None:
    assert merged(Prune) == [(1, 1)]
    with pytest.raises(Error, match="has no source row"):
        merged(Prune, config={"copies": True})
    with pytest.raises(Error, match="needs `on`"):
        merged(Prune, on=[])
