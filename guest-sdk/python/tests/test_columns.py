"""Subclasses of `Task`."""

import re
from array import array
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pytest

from serac_sdk import Actions, Batch, Context, Error, Plan, Task
from serac_sdk.testing import run


class Balances(Task):
    def __init__(self, context: Context, plan: Plan) -> None:
        self.amount = plan.read(context.source["amount"])
        self.balance = plan.write(plan.read(context.target["balance"]))
        plan.copy(*context.keys[0])
        plan.take_repeats()

    def apply(self, batch: Batch, actions: Actions) -> None:
        amounts, balances = batch[self.amount].values, batch[self.balance].values
        totals = array("q")
        for group in batch.groups():
            row = group.start
            totals.append(sum(amounts[row : group.stop]) + (balances[row] if batch.matched[row] else 0))
            (actions.update if batch.matched[row] else actions.insert)([row], write=True)
        actions.write(self.balance, totals, valid=[total != 0 for total in totals])


def test_numbers_are_read_and_written_as_buffers() -> None:
    outcome = run(
        Balances,
        source_columns="id INT, amount INT NOT NULL",
        target_columns="id INT, balance BIGINT",
        on=["id"],
        source=[{"id": 2, "amount": 4}, {"id": 1, "amount": 1}, {"id": 3, "amount": 0}, {"id": 1, "amount": 2}],
        target=[{"id": 1, "balance": 2**40}],
    )
    assert outcome.rows == [{"id": 1, "balance": 2**40 + 3}, {"id": 2, "balance": 4}, {"id": 3, "balance": None}]


class Probe(Task):
    script: Callable[["Probe", Batch, Actions], Any]

    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan = context, plan
        self.tags = plan.read(context.source["tags"])
        self.id = plan.write(context.target["id"])
        plan.copy_by_name()

    def apply(self, batch: Batch, actions: Actions) -> Any:
        return self.script(batch, actions)


def probe(script: Callable[[Probe, Batch, Actions], Any]) -> list[dict[str, Any]]:
    return run(
        type("Scripted", (Probe,), {"script": script}),
        source_columns="id BIGINT NOT NULL, tags ARRAY<STRING>",
        on=["id"],
        source=[{"id": 1, "tags": ["é", "b"]}, {"id": 2}],
        target=[{"id": 1}],
    ).rows


def test_nested_buffers_can_be_walked() -> None:
    def script(task: Probe, batch: Batch, actions: Actions) -> None:
        tags = batch[task.tags]
        [text] = tags.children
        assert (tags.valid, tags.offsets.tolist()) == (b"\1\0", [0, 2, 2])
        assert [bytes(text.values[start:end]) for start, end in pairwise(text.offsets)] == ["é".encode(), b"b"]
        actions.insert(range(len(batch)), write=True)
        actions.write(task.id, [7, 8])
        actions.delete([0])

    assert probe(script) == [{"id": 7, "tags": ["é", "b"]}, {"id": 8, "tags": None}]


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (lambda task, batch, actions: actions.insert([0], write=True), "1 actions write, but the target column `id`"),
        (lambda task, batch, actions: actions.write(task.id, [1]), "0 actions write"),
        (lambda task, batch, actions: actions.write(task.id, array("d", [1])), "format 'q', and was given 'd'"),
        (lambda task, batch, actions: actions.write(task.id, array("q", [1]), valid=b""), "`valid` has 0"),
        (lambda task, batch, actions: actions.write(task.id, array("q", [1]), valid=b"\0"), "is required"),
        (lambda task, batch, actions: actions.write(task.id, [1], valid=b"\1"), "`valid` goes with a buffer"),
        (lambda task, batch, actions: [actions.write(task.id, []) for _ in range(2)], "written twice"),
        (lambda task, batch, actions: actions.write(task.tags, []), "cannot be written"),
        (lambda task, batch, actions: actions.insert([0], copy=False), "sets no column"),
        (lambda task, batch, actions: actions.delete([0, 0]), "updated or deleted twice"),
        (lambda task, batch, actions: actions.delete([2]), "names row 2, but the batch has 2 rows"),
        (lambda task, batch, actions: batch[task.id], "the batch lacks the target column `id`"),
        (lambda task, batch, actions: task.plan.read(task.id), "the plan cannot change"),
        (lambda task, batch, actions: ["insert"], "`apply` returned ['insert']"),
    ],
)
def test_a_mistake_in_apply_is_explained(script: Callable[[Probe, Batch, Actions], Any], problem: str) -> None:
    with pytest.raises(Error, match=re.escape(problem)):
        probe(script)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (lambda context, plan: context.source["c"], "the source has no column `c`; its columns are: a, b"),
        (lambda context, plan: plan.read("a"), "the plan needs a column"),
        (lambda context, plan: plan.write(context.source["a"]), "needs a target column here"),
        (lambda context, plan: [plan.copy(one, context.target["x"]) for one in context.source], "both `a` and `b`"),
        (lambda context, plan: plan.copy_by_name(), "no column name in common"),
        (lambda context, plan: plan.filter_target(context.target["x"], "1"), "cannot hold '1'"),
        (lambda context, plan: plan.filter_target(context.target["y"], []), "cannot filter on"),
    ],
)
def test_a_mistake_in_a_plan_is_explained(script: Callable[[Context, Plan], Any], problem: str) -> None:
    class Planner(Probe):
        def __init__(self, context: Context, plan: Plan) -> None:
            script(context, plan)

    with pytest.raises(Error, match=re.escape(problem)):
        run(Planner, source_columns="a INT, b INT", target_columns="x INT, y ARRAY<INT>", source=[])
