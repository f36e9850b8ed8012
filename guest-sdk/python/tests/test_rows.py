"""Functions under `rows`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, make_dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NewType, TypedDict

import pytest

from serac_sdk import Action, Context, Error, delete, insert, reject, rows, update
from serac_sdk.testing import Outcome, run


@dataclass
class Nothing:
    pass


@dataclass
class Amount:
    amount: int


@dataclass
class Point:
    x: int


def merge(task: object, source: list[tuple[Any, ...]], target: list[tuple[Any, ...]], **settings: Any) -> Outcome:
    def named(tuples: list[tuple[Any, ...]]) -> list[dict[str, Any]]:
        return [dict(zip(("id", "amount", "note"), row, strict=False)) for row in tuples]

    columns = "id BIGINT, amount BIGINT, note STRING"
    return run(task, source_columns=columns, on=["id"], source=named(source), target=named(target), **settings)


def table(outcome: Outcome) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in outcome.rows]


@rows(copy="all")
def ledger(source: Amount, target: Amount | None) -> Action | None:
    if source.amount < 0:
        return reject("negative")
    if target is None:
        return insert()
    if source.amount == 0:
        return delete()
    return update() if source.amount > target.amount else None


def test_each_action_has_its_effect() -> None:
    source = [(1, 9, "new"), (2, 1, "new"), (3, 0, "new"), (4, -1, "new"), (5, 1, "new")]
    outcome = merge(ledger, source, [(key, 5, "old") for key in (1, 2, 3, 4)])
    assert table(outcome) == [(1, 9, "new"), (2, 5, "old"), (4, 5, "old"), (5, 1, "new")]
    assert outcome.rejects == [({"id": 4, "amount": -1, "note": "new"}, "negative")]


def test_the_function_can_still_be_called() -> None:
    assert ledger(Amount(2), Amount(1)) == update() != insert()
    assert repr(ledger(Amount(-1), None)) == "reject('negative')"


def test_written_values_leave_other_columns_alone_and_the_key_is_copied() -> None:
    @rows
    def add(source: Amount, target: Amount | None) -> Action[Amount]:
        return update(Amount(source.amount + target.amount)) if target else insert(source)

    assert table(merge(add, [(1, 2, "new"), (2, 3, "new")], [(1, 5, "old")])) == [(1, 7, "old"), (2, 3, None)]


def test_a_history_table_closes_the_current_row_and_adds_another() -> None:
    @dataclass
    class Validity:
        current: bool
        since: datetime

    @rows(copy=["city"], filter_target={"current": True})
    def history(source: Nothing, target: Validity | None, context: Context) -> Iterator[Action[Validity]]:
        if target:
            yield update(replace(target, current=False), copy=False)
        yield insert(Validity(True, context.run_timestamp))

    then, now = datetime(2020, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC)
    outcome = run(
        history,
        source_columns="id INT, city STRING",
        target_columns="id INT, city STRING, current BOOLEAN, since TIMESTAMP",
        on=["id"],
        source=[{"id": 1, "city": "Oslo"}],
        target=[{"id": 1, "city": city, "current": city == "Rome", "since": then} for city in ("Bern", "Rome")],
        run_timestamp=now,
    )
    assert table(outcome) == [(1, "Bern", False, then), (1, "Rome", False, then), (1, "Oslo", True, now)]


def test_repeats_come_together_and_a_rejected_one_is_not_copied() -> None:
    @rows(copy=["note"])
    def total(source: list[Amount], target: Amount | None) -> Iterator[Action[Amount]]:
        if accepted := [row.amount for row in source if row.amount >= 0]:
            yield update(Amount(target.amount + sum(accepted))) if target else insert(Amount(sum(accepted)))
        yield from (reject("negative", source=row) for row in source if row.amount < 0)

    source = [(1, 1, "a"), (2, 5, "b"), (1, 2, "c"), (1, -1, "d"), (None, 7, "e"), (None, 8, "f"), (3, -1, "g")]
    outcome = merge(total, source, [(1, 10, "old")])
    assert table(outcome) == [(1, 13, "c"), (2, 5, "b"), (None, 7, "e"), (None, 8, "f")]
    assert [row["note"] for row, _ in outcome.rejects] == ["d", "g"]


def test_among_repeats_an_action_names_its_row_or_a_reject_takes_all() -> None:
    @rows(copy="all")
    def first(source: list[Amount], target: Nothing | None) -> Action:
        return reject("taken") if target else insert(source=source[0])

    outcome = merge(first, [(1, 1, "a"), (1, 1, "b"), (2, 1, "c"), (2, 1, "d")], [(2, 0, "old")])
    assert table(outcome) == [(2, 0, "old"), (1, 1, "a")]
    assert [row["note"] for row, _ in outcome.rejects] == ["c", "d"]


def test_values_are_taken_when_yielded_though_the_task_changes_them_later() -> None:
    @dataclass
    class Path:
        points: list[Point]

    @rows
    def walk(source: Amount) -> Iterator[Action[Path]]:
        path = Path([Point(0)])
        for step in range(source.amount):
            path.points[0].x = step
            yield insert(path)

    columns = "points ARRAY<STRUCT<x: INT>>"
    outcome = run(walk, source_columns="amount INT", target_columns=columns, source=[{"amount": 2}, {"amount": 0}])
    assert table(outcome) == [([{"x": 0}],), ([{"x": 1}],)]


def test_rows_may_be_typed_dicts_and_fields_may_name_their_columns() -> None:
    Code = NewType("Code", str)
    Out = TypedDict("Out", {"the text": str})

    @dataclass(kw_only=True)
    class In:
        code: Code = field(metadata={"column": "item-code"})
        where: dict[str, Point]

    @rows
    def describe(source: In) -> Action[Out]:
        return insert(Out({"the text": f"{source.code} at {source.where['home'].x}"}))

    outcome = run(
        describe,
        source_columns="`Item-Code` STRING, WHERE MAP<STRING, STRUCT<y: INT, X: INT>>",
        target_columns="`the text` STRING",
        source=[{"Item-Code": "a", "WHERE": {"home": {"y": 1, "X": 2}}}],
    )
    assert table(outcome) == [("a at 2",)]


def test_sums_of_the_widest_decimals_are_exact() -> None:
    @rows
    def increment(source: dict[str, Decimal]) -> Action[dict[str, Decimal]]:
        return insert({"v": source["v"] + 1})

    outcome = run(increment, source_columns="v DECIMAL(38,0)", source=[{"v": Decimal(10**37)}])
    assert table(outcome) == [(10**37 + 1,)]


def test_a_null_needs_an_optional_annotation_but_an_absent_target_does_not() -> None:
    assert table(merge(ledger, [(1, 1), (2, 2)], [(2, 1)])) == [(2, 2, None), (1, 1, None)]
    with pytest.raises(Error, match=re.escape("the target column `amount` holds a NULL, but is annotated as `int`")):
        merge(ledger, [(1, 1), (2, 2)], [(2, None)])


def annotated(source: Any, returns: Any = Action, answer: object = None) -> object:
    def task(source: Any, target: Any) -> Any:
        return answer

    task.__annotations__ = {"source": source, "target": Nothing | None, "return": returns}
    return rows(task)


def record(**annotations: Any) -> Any:
    return make_dataclass("Row", list(annotations.items()))


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        (annotated(record(nme=str)), "the source has no `nme`, which `Row` names; it has: id, at, ns"),
        (annotated(record(id=str)), "the source column `id` has the type long, but is annotated as `str`; use `int`"),
        (annotated(record(ns=datetime)), "type timestamptz_ns, but is annotated as `datetime`; use `int`"),
        (annotated(record(at=record(x=float))), "`x` in the source column `at` has the type int"),
        (annotated(record(at=list[int])), "is annotated as `list`; use a dataclass"),
        (annotated(record(id=int | str)), "must name one type"),
        (annotated("Undefined"), "cannot read the annotations of `task`"),
        (annotated(Nothing, Action[record(at=Point)]), "`Point` lacks these fields of the target column `at`: y"),
        (annotated(Nothing, Action[record(id=int, ID=int)]), "names `id` twice"),
        (annotated(Nothing, Action[Nothing]), "has no fields to write"),
        (annotated(Nothing, Action[Point] | Action[Amount]), "writes `Amount` and `Point`"),
        (annotated(Nothing, int), "must be annotated to return `Action`"),
        (annotated(Nothing, answer=insert(Point(1))), "its return annotation must say `Action[Point]`"),
        (annotated(Nothing, Action[record(id=int)], insert(Point(1))), "needs a `Row`, and was given Point(x=1)"),
        (annotated(Nothing, answer={"id": 1}), "returned {'id': 1}; use `update`"),
        (annotated(Nothing, answer=insert(source=Nothing())), "`source` is not one of the rows"),
        (annotated(Nothing, answer=update()), "matches no target row"),
        (annotated(Nothing, answer=[insert(), reject("no")]), "a rejected row has another action"),
        (rows(lambda source: None), "needs an annotation for `source`"),
        (rows(lambda source, old: None), "must take the source row first"),
        (print, "is not a task"),
    ],
)
def test_a_mistake_in_a_task_is_explained(task: object, problem: str) -> None:
    columns = "id BIGINT, at STRUCT<x: INT, y: INT>, ns TIMESTAMP_NS"
    with pytest.raises(Error, match=re.escape(problem)):
        run(task, source_columns=columns, on=["id"], source=[{"id": 1}])


def test_a_function_must_suit_a_merge_or_a_transform() -> None:
    @rows
    def blind(source: Nothing) -> Action:
        return insert()

    @rows
    def sure(source: Nothing, target: Nothing) -> Action:
        return update()

    with pytest.raises(Error, match="the task has `on`, but `blind` takes no `target`"):
        merge(blind, [], [])
    with pytest.raises(Error, match="sets no column"):
        run(blind, source_columns="id INT", source=[{"id": 1}])
    with pytest.raises(Error, match=re.escape("must annotate `target` as `Nothing | None`")):
        merge(sure, [], [])


def test_letter_case_counts_only_when_asked_and_is_never_guessed() -> None:
    task = annotated(record(ID=int))
    assert merge(task, [(1,)], []).rows == []
    with pytest.raises(Error, match="has no `ID`"):
        merge(task, [(1,)], [], case_sensitive=True)
    with pytest.raises(Error, match="`ID` could mean any of id, Id"):
        run(task, source_columns="id INT, Id INT", source=[])
