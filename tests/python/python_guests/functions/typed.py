from array import array
from dataclasses import dataclass
from decimal import Decimal
from operator import add
from typing import Annotated

from serac_sdk import Array, Masked, SqlType, batch_function, function

Money = Annotated[Decimal, SqlType("DECIMAL(9,2)")]


@dataclass
class Share:
    name: str
    amount: Money


@function
def split_bill(total: Money, names: list[str]) -> list[Share]:
    return [Share(name, total / len(names)) for name in names]


@batch_function(parameters="a BIGINT NOT NULL, b BIGINT", returns="BIGINT")
def plus(a: Array, b: Array) -> Masked:
    return Masked(array("q", map(add, a.values, b.values)), b.valid)
