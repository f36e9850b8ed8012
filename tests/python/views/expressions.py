"""Random values, conditions and aggregate calls over some columns. No result depends on the order of the rows."""

from random import Random
from typing import NamedTuple

# Few values, so that rows meet in joins and groups. Sums of these doubles are exact.
LITERALS = {
    "int": ("-1", "0", "1", "2", "3"),
    "bigint": tuple(f"CAST({n} AS BIGINT)" for n in (0, 1, 2, 3, 2**32 + 1)),
    "decimal": tuple(f"CAST({n} AS DECIMAL(9, 2))" for n in ("-1.25", "0", "1", "2", "2.10")),
    "double": tuple(f"CAST('{n}' AS DOUBLE)" for n in ("-0.0", "0.0", "0.25", "1", "1", "2", "2", "-1.5", "NaN")),
    "string": ("''", "'a'", "'A'", "'ab'", "'é'"),
    "date": ("DATE '1969-12-31'", "DATE '2024-02-01'", "DATE '2024-02-29'", "DATE '2025-01-01'"),
    # A double that was rounded, and so is never added to another.
    "ratio": ("CAST(1 AS DOUBLE)", "CAST(1.5 AS DOUBLE)"),
    "array": ("array(1)", "array(1, 1, 2)", "array(3, NULL)", "slice(array(1), 2, 0)"),
    "struct": tuple(f"named_struct('x', {x}, 'y', {y})" for x, y in ((1, "'a'"), (2, "'a'"), (1, "nullif('a', 'a')"))),
}
INTEGERS = ("int", "bigint")
NUMBERS = (*INTEGERS, "decimal", "double")
SCALARS = (*NUMBERS, "string", "date", "ratio")


class Value(NamedTuple):
    sql: str
    kind: str


def of_kind(columns: list[Value], *kinds: str) -> list[Value]:
    return [column for column in columns if column.kind in kinds]


class Expressions:
    def __init__(self, chance: Random):
        self.chance = chance

    def some(self, items: list, least: int, most: int) -> list:
        return self.chance.sample(items, min(len(items), self.chance.randint(least, most)))

    def literal(self, kind: str) -> str:
        return self.chance.choice(LITERALS[kind])

    def column(self, columns: list[Value], *kinds: str) -> Value:
        """A literal stands in if there is none of these kinds."""
        return self.chance.choice(of_kind(columns, *kinds) or [Value(self.literal(kinds[0]), kinds[0])])

    def scalar(self, columns: list[Value]) -> Value:
        column = self.column(columns, *SCALARS)
        return column if self.chance.random() < 0.75 else self.computed(columns, column.kind)

    def computed(self, columns: list[Value], kind: str) -> Value:
        own = self.column(columns, kind).sql
        other = self.column(columns, kind).sql
        integer = self.column(columns, *INTEGERS).sql
        forms = [f"CASE WHEN {self.condition(columns)} THEN {own} ELSE {other} END"]
        if kind in SCALARS:
            forms += [f"coalesce({own}, {self.literal(kind)})", f"nullif({own}, {self.literal(kind)})"]
        forms += {
            "int": [f"({own} + {other})", f"({own} % 2)", f"CAST({integer} % 3 AS INT)"],
            "bigint": [f"({own} - {integer})", f"CAST({integer} AS BIGINT)", f"({own} DIV nullif({integer}, 0))"],
            "decimal": [f"CAST({own} + {integer} AS DECIMAL(24, 2))"],
            "double": [f"({own} * 2)", f"(- {own})"],
            "string": [f"upper({own})", f"({own} || {other})", f"CAST({integer} AS STRING)"],
            "date": [f"last_day({own})"],
        }.get(kind, [])
        if kind == "int":
            forms += [f"{column.sql}.x" for column in of_kind(columns, "struct") if column.sql.startswith("x")]
        return Value(self.chance.choice(forms), kind)

    def condition(self, columns: list[Value]) -> str:
        own, kind = self.column(columns, *SCALARS)
        roll = self.chance.random()
        if roll < 0.2:
            return f"({self.condition(columns)} {self.chance.choice(('OR', 'OR', 'AND'))} {self.condition(columns)})"
        if roll < 0.35:
            return f"({own} IS {self.chance.choice(('', 'NOT ', 'NOT '))}NULL)"
        if roll < 0.45:
            return f"({own} {self.chance.choice(('', 'NOT '))}IN ({self.literal(kind)}, {self.literal(kind)}))"
        others = [column.sql for column in of_kind(columns, kind) if column.sql != own]
        other = self.chance.choice([*others, self.literal(kind), self.literal(kind)])
        return f"({own} {self.chance.choice(('<', '<=', '>', '>=', '<>', '<>', '='))} {other})"

    def pair(self, left: list[Value], right: list[Value]) -> tuple[str, str]:
        """A value of each side that can be compared, often of two types."""
        pairs = [(a, b) for a in of_kind(left, *SCALARS) for b in right if a.kind == b.kind]
        pairs += [(a, b) for a in of_kind(left, *INTEGERS) for b in of_kind(right, *INTEGERS)]
        if self.chance.random() < 0.15:
            pairs = [(a, b) for a in of_kind(left, *NUMBERS) for b in of_kind(right, *NUMBERS)]
        if not pairs:
            return self.computed(left, "int").sql, self.computed(right, "int").sql
        a, b = self.chance.choice(pairs)
        if self.chance.random() < 0.1:
            a = self.computed(left, a.kind)
        if self.chance.random() < 0.1:
            b = self.computed(right, b.kind)
        return a.sql, b.sql

    def comparison(self, left: list[Value], right: list[Value], *operators: str) -> str:
        a, b = self.pair(left, right)
        return f"({a} {self.chance.choice(operators)} {b})"

    def match(self, left: list[Value], right: list[Value]) -> str:
        """The condition of a join or of a correlated subquery."""
        equal = self.comparison(left, right, "=", "=", "=", "<=>")
        unequal = self.comparison(left, right, "<", ">=", "<>")
        second = self.comparison(left, right, "=", "<=>")
        one_sided = self.condition(self.chance.choice((left, right)))
        forms = [f"{equal} AND {other}" for other in (unequal, second, one_sided)]
        return self.chance.choice([*[equal] * 5, *forms, unequal, f"({equal} OR {second})"])

    def additive_call(self, columns: list[Value]) -> Value:
        """One for which a view can keep running totals."""
        value = self.scalar(columns)
        number = self.column(columns, *INTEGERS, "decimal")
        only = f" FILTER (WHERE {self.condition(columns)})" if self.chance.random() < 0.2 else ""
        mean = f"CAST(mean({number.sql}) AS DOUBLE)" if number.kind == "decimal" else f"avg({number.sql}){only}"
        return self.chance.choice(
            [
                Value(f"count(*){only}", "bigint"),
                Value(f"count({value.sql}){only}", "bigint"),
                Value(f"sum({number.sql}){only}", "decimal" if number.kind == "decimal" else "bigint"),
                Value(f"min({value.sql}){only}", value.kind),
                Value(f"max({value.sql}){only}", value.kind),
                Value(mean, "ratio"),
            ]
        )

    def call(self, columns: list[Value]) -> Value:
        if self.chance.random() < 0.6:
            return self.additive_call(columns)
        integer = self.column(columns, *INTEGERS).sql
        return self.chance.choice(
            [
                Value(f"count(DISTINCT {self.scalar(columns).sql})", "bigint"),
                Value(f"sum(DISTINCT {integer})", "bigint"),
                Value(f"median({integer})", "ratio"),
                Value(f"sort_array(collect_list({self.column(columns, 'int').sql}))", "array"),
                Value(f"sum({self.column(columns, 'double').sql})", "double"),
                Value(f"avg({self.column(columns, 'double').sql})", "ratio"),
            ]
        )
