import re
from array import array
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from operator import add
from typing import Annotated, Any, NewType, TypedDict

import pytest
from samples import SAMPLES

from serac_sdk import Array, Error, Masked, SqlType, batch_function, function
from serac_sdk._sql_function import sql_function, sql_functions
from serac_sdk.testing import call

Money = Annotated[Decimal, SqlType("DECIMAL(38,2)")]
Age = NewType("Age", Annotated[int, SqlType("INT")])


@dataclass
class Line:
    price: Money = field(metadata={"column": "unit price"})
    tags: list[str | None] | None


class Person(TypedDict):
    age: Age


@dataclass
class Tree:
    children: "list[Tree]"


def echo_of(annotation: Any, name: str = "echo") -> Any:
    def echo(value):
        return value

    echo.__annotations__ = {"value": annotation, "return": annotation}
    return function(name=name)(echo)


@pytest.mark.parametrize(
    ("annotation", "fields", "value"),
    [
        (bool, "value boolean!", True),
        (int | None, "value long", -(2**63)),
        (Age | None, "value int", 7),
        (Annotated[float | None, "note", SqlType("FLOAT")], "value float", 1.5),
        (Money, "value decimal(38,2)!", Decimal("9" * 36 + ".99")),
        (datetime, "value timestamptz!", datetime(2024, 2, 29, tzinfo=UTC)),
        (Annotated[datetime, SqlType("TIMESTAMP_NTZ")], "value timestamp!", datetime(2024, 2, 29)),
        (dict[str, date | None], "value map!, key string!, value date", {"a": None, "b": date.max}),
        (list[tuple[list[int], str]], "value map!, key list!, element long!, value string!", [([1], "a")]),
        (list[Person], "value list!, element struct!, age int!", [{"age": 3}]),
        (
            Line,
            "value struct!, unit price decimal(38,2)!, tags list, element string",
            {"unit price": Decimal("1.50"), "tags": [None]},
        ),
    ],
)
def test_an_annotation_gives_the_sql_type(annotation: Any, fields: str, value: Any) -> None:
    echo = echo_of(annotation)
    declared = sql_function(echo).signature.parameters
    assert ", ".join(f"{one.name} {one.type_name}{'!' * one.required}" for one in declared) == fields
    assert call(echo, [(value,), (None,)]) == [value, None]


@pytest.mark.parametrize("sql_type", SAMPLES)
def test_every_type_crosses_both_levels_unchanged(sql_type: str) -> None:
    values = [*SAMPLES[sql_type], None]
    batched = batch_function(parameters=f"v {sql_type}", returns=sql_type, name="echo")(lambda v: v.to_list())
    for echo in (echo_of(Annotated[Any, SqlType(sql_type)]), batched):
        assert call(echo, [(value,) for value in values]) == values


def test_null_reaches_only_a_parameter_that_allows_it() -> None:
    @function
    def pad(text: str, width: int | None) -> str:
        return text.rjust(width or 2)

    assert call(pad, [("a", 3), (None, 3), ("a", None)]) == ["  a", None, " a"]
    assert pad("a", 1) == "a"


def test_a_function_may_take_nothing_and_reuse_its_result() -> None:
    grown: list[int] = []

    @function
    def grow() -> list[int]:
        grown.append(1)
        return grown

    assert call(grow, [(), ()]) == [[1], [1, 1]]


def test_decimal_arithmetic_does_not_round() -> None:
    @function
    def add_cent(amount: Money) -> Money:
        return amount + Decimal("0.01")

    assert call(add_cent, [(Decimal("1" * 36),)]) == [Decimal("1" * 36 + ".01")]


def test_stop_iteration_is_an_error_like_any_other() -> None:
    @function
    def first(items: list[int]) -> int:
        return next(iter(items))

    with pytest.raises(StopIteration):
        call(first, [([1],), ([],)])


def test_a_batch_function_may_return_a_buffer_with_nulls() -> None:
    @batch_function(parameters="a BIGINT NOT NULL, b BIGINT", returns="BIGINT")
    def plus(a: Array, b: Array) -> Masked:
        return Masked(array("q", map(add, a.values, b.values)), b.valid)

    assert call(plus, [(1, 2), (None, 2), (1, None)]) == [3, None, None]


@pytest.mark.parametrize(
    ("returned", "problem"),
    [
        ([1, 2], "returned 2 values for 1 rows"),
        (None, "must return a list or a buffer"),
        ("a", "must return a list or a buffer"),
        (array("d", [1]), "takes a flat buffer of format 'q'"),
        ([2**63], "it is out of range"),
    ],
)
def test_a_wrong_answer_for_a_batch_is_refused(returned: Any, problem: str) -> None:
    wrong = batch_function(parameters="a INT", returns="BIGINT", name="wrong")(lambda a: returned)
    with pytest.raises(Error, match=re.escape(problem)):
        call(wrong, [(1,)])


@pytest.mark.parametrize(("returned", "problem"), [(None, "add `| None`"), (1.5, "its type is `float`, not `int`")])
def test_a_wrong_answer_for_a_row_is_refused(returned: Any, problem: str) -> None:
    @function
    def wrong() -> int:
        return returned

    with pytest.raises(Error, match=re.escape(problem)):
        call(wrong, [()])


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        (len, "is not a SQL function"),
        (echo_of(Decimal), "the parameter `value` of `echo` needs a precision and a scale"),
        (echo_of(list), "gives no SQL type"),
        (echo_of(Any), "gives no SQL type"),
        (echo_of(Tree), "within itself"),
        (echo_of(dict[str | None, int]), "keys of the parameter `value` of `echo` cannot be None"),
        (echo_of(Annotated[str, SqlType("INT")]), "has the type int, but is annotated as `str`"),
        (echo_of(Annotated[str, SqlType("TEXT")]), "cannot read the type `TEXT`"),
        (echo_of(int, "größe"), "cannot name a SQL function"),
        (function(name="f")(lambda a: a), "needs an annotation for `a`"),
        (function(name="f")(lambda *a: a), "cannot take `*a`"),
        (batch_function(parameters="a INT, b INT", returns="INT", name="f")(lambda a: a), "takes 1 arguments"),
    ],
)
def test_a_declaration_that_cannot_be_followed_is_refused(marked: Any, problem: str) -> None:
    with pytest.raises(Error, match=re.escape(problem)):
        call(marked, [])


def test_a_row_must_have_each_argument() -> None:
    with pytest.raises(Error, match="is a tuple of 1, not 'a'"):
        call(echo_of(str), ["a"])


def test_a_function_is_exported_once_and_its_name_is_its_own() -> None:
    echo = echo_of(int)
    assert len(sql_functions([{"a": echo, "b": echo, "c": 1}, {"a": echo}])) == 1
    with pytest.raises(Error, match="two functions are named `ECHO`"):
        sql_functions([{"a": echo, "b": echo_of(int, "ECHO")}])
