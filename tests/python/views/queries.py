"""Random queries, in which any kind of step may stand on any other. Their rows are the same however ties fall."""

from itertools import count
from random import Random
from typing import NamedTuple

from .expressions import INTEGERS, SCALARS, Expressions, Value, of_kind

OUTER_JOINS = ("LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
HALF_JOINS = ("SEMI JOIN", "ANTI JOIN")


class Relation(NamedTuple):
    """A table's name, a query or a FROM clause."""

    sql: str
    columns: list[Value]


def listed(values: list[Value]) -> str:
    return ", ".join(value.sql for value in values)


def select(values: list[Value], rest: str, distinct: bool = False) -> Relation:
    items = ", ".join(f"{value.sql} AS c{n}" for n, value in enumerate(values))
    columns = [Value(f"c{n}", value.kind) for n, value in enumerate(values)]
    return Relation(f"SELECT {'DISTINCT ' * distinct}{items} FROM {rest}", columns)


class Queries(Expressions):
    def __init__(self, chance: Random, tables: list[Relation]):
        super().__init__(chance)
        self.tables = list(tables)
        self.numbers = count()

    def query(self, depth: int) -> Relation:
        weights = {
            self.projection: 2,
            self.inner_join: 4,
            self.outer_join: 5,
            self.subquery: 4,
            self.groups: 6,
            self.distinct: 1,
            self.window: 2,
            self.first_rows: 2,
            self.set_operation: 3,
            self.shared: 1,
            self.exploded: 1,
            self.division: 2,
            self.lateral: 1,
            self.ordered: 1,
            self.with_constants: 1,
        }
        return self.chance.choices(list(weights), list(weights.values()))[0](depth - 1)

    def aliased(self, relation: Relation) -> Relation:
        alias = f"x{next(self.numbers)}"
        sql = f"({relation.sql})" if " " in relation.sql else relation.sql
        return Relation(f"{sql} AS {alias}", [Value(f"{alias}.{name}", kind) for name, kind in relation.columns])

    def source(self, depth: int) -> Relation:
        return self.aliased(self.query(depth) if depth > 0 else self.chance.choice(self.tables))

    def sources(self, depth: int, number: int) -> list[Relation]:
        """One has the full depth."""
        depths = [depth, *(self.chance.randint(-1, depth) for _ in range(number - 1))]
        self.chance.shuffle(depths)
        return [self.source(own) for own in depths]

    def filtered(self, source: Relation, share: float = 0.25) -> str:
        return source.sql + (f" WHERE {self.condition(source.columns)}" if self.chance.random() < share else "")

    def shown(self, columns: list[Value]) -> list[Value]:
        values = self.some(columns, 1, 4)
        if self.chance.random() < 0.3:
            values.append(self.computed(columns, self.chance.choice(columns).kind))
        return values

    def projection(self, depth: int) -> Relation:
        source = self.source(depth)
        return select(self.shown(source.columns), self.filtered(source, 0.8))

    def distinct(self, depth: int) -> Relation:
        source = self.source(depth)
        return select(self.some(source.columns, 1, 3), self.filtered(source), distinct=True)

    def joined(self, sources: list[Relation], kinds: tuple[str, ...]) -> Relation:
        sql, columns = sources[0]
        shown = self.some(columns, 1, 3)
        for other in sources[1:]:
            kind = self.chance.choice(kinds)
            on = "" if kind == "CROSS JOIN" else f" ON {self.match(columns, other.columns)}"
            sql += f" {kind} {other.sql}{on}"
            if kind not in HALF_JOINS:
                columns = columns + other.columns
                shown += self.shown(other.columns)[-2:]
        return select(shown, self.filtered(Relation(sql, columns), 0.15))

    def inner_join(self, depth: int) -> Relation:
        return self.joined(self.sources(depth, self.chance.choice((2, 2, 3, 4))), (*["JOIN"] * 9, "CROSS JOIN"))

    def outer_join(self, depth: int) -> Relation:
        return self.joined(self.sources(depth, self.chance.choice((2, 2, 3))), (*OUTER_JOINS, *HALF_JOINS, "JOIN"))

    def subquery(self, depth: int) -> Relation:
        outer, inner = self.sources(depth, 2)
        rows = self.filtered(inner, 0.7)
        if self.chance.random() < 0.6:
            own = self.column(inner.columns, *SCALARS)
            other = self.column(outer.columns, *(INTEGERS if own.kind in INTEGERS else [own.kind]))
            rows = f"{inner.sql} WHERE ({own.sql} {self.chance.choice(('=', '=', '=', '<=>', '<'))} {other.sql})"
            rows += f" AND {self.condition(inner.columns)}" * (self.chance.random() < 0.3)
        call = self.additive_call(inner.columns)
        scalar = Value(f"(SELECT {call.sql} FROM {rows})", call.kind)
        sought, found = self.pair(outer.columns, inner.columns)
        negation = self.chance.choice(("", "NOT "))
        test = self.chance.choice(
            [
                f"{negation}EXISTS (SELECT 1 FROM {rows})",
                f"{sought} {negation}IN (SELECT {found} FROM {rows})",
                f"{self.column(outer.columns, call.kind).sql} {self.chance.choice(('=', '<', '>='))} {scalar.sql}",
            ]
        )
        shown = self.shown(outer.columns)
        # An IN that the standard makes NULL is false in Spark, so only whether it is true is shown.
        verdict = Value(f"CASE WHEN {test} THEN 1 ELSE 0 END", "int")
        return self.chance.choice(
            [
                select(shown, f"{outer.sql} WHERE {test}"),
                select(shown, f"{outer.sql} WHERE {test}"),
                select(shown, f"{outer.sql} WHERE {test} OR {self.condition(outer.columns)}"),
                select([*shown, verdict], outer.sql),
                select([*shown, scalar], outer.sql),
            ]
        )

    def groups(self, depth: int) -> Relation:
        source = self.source(depth)
        keys = self.some(source.columns, 1, 2) if self.chance.random() < 0.85 else []
        make_call = self.chance.choice((self.additive_call, self.call))
        calls = [make_call(source.columns) for _ in range(self.chance.randint(1, 3))]
        form = self.chance.choice(("{}", "{}", "{}", "{}", "{}", "ROLLUP ({})", "CUBE ({})"))
        if keys and form == "{}" and self.chance.random() < 0.25:
            keys = [self.computed(source.columns, keys[0].kind), *keys[1:]]
        rest = self.filtered(source) + f" GROUP BY {form.format(listed(keys))}" * bool(keys)
        # Unlike the standard, Spark gives no grand total of no rows.
        tests = ["count(*) > 0"] * (bool(keys) and form != "{}")
        if self.chance.random() < 0.3:
            tests.append(self.condition([*calls, Value("count(*)", "bigint")]))
        rest += f" HAVING {' AND '.join(tests)}" * bool(tests)
        if self.chance.random() < 0.15:
            calls.append(self.computed(calls, calls[0].kind))
        shown = keys if self.chance.random() < 0.75 else keys[1:]
        return select(shown + calls, rest)

    def order(self, values: list[Value]) -> str:
        directions = ("", " DESC", " NULLS LAST", " DESC NULLS FIRST")
        return ", ".join(value.sql + self.chance.choice(directions) for value in values)

    def partition(self, columns: list[Value]) -> list[Value]:
        return [self.scalar(columns) for _ in range(self.chance.choice((1, 1, 2)))]

    def window(self, depth: int) -> Relation:
        source = self.source(depth)
        keys = self.partition(source.columns)
        values = [self.scalar(source.columns) for _ in range(2)]
        number = self.column(source.columns, *INTEGERS)
        partition = f"PARTITION BY {listed(keys)}"
        tied = f"{partition} ORDER BY {self.order(values[:1])}"
        # Rows that tie in this order look the same.
        total = f"{partition} ORDER BY {self.order([*values, number])}"
        by_value = [
            Value(f"rank() OVER ({tied})", "int"),
            Value(f"dense_rank() OVER ({tied})", "int"),
            Value(f"sum({number.sql}) OVER ({tied})", "bigint"),
            Value(f"count(*) OVER (PARTITION BY {listed(self.partition(source.columns))})", "bigint"),
            Value(f"max({values[1].sql}) OVER ({partition})", values[1].kind),
        ]
        by_position = [
            Value(f"row_number() OVER ({total})", "int"),
            Value(f"lag({values[1].sql}) OVER ({total})", values[1].kind),
            Value(f"sum({number.sql}) OVER ({total} ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", "bigint"),
        ]
        calls = self.some(by_value, 1, 2) if self.chance.random() < 0.5 else self.some(by_position, 1, 1)
        shown = keys if self.chance.random() < 0.75 else []
        return select([*shown, *self.some(values, 1, 2), *calls], self.filtered(source))

    def first_rows(self, depth: int) -> Relation:
        source = self.source(depth)
        keys = self.partition(source.columns)
        values = [self.column(source.columns, *SCALARS) for _ in range(self.chance.randint(1, 3))]
        function = self.chance.choice(("row_number", "row_number", "row_number", "rank"))
        limit = self.chance.choice(("= 1", "= 1", "<= 1", "<= 2", "= 2"))
        test = f"{function}() OVER (PARTITION BY {listed(keys)} ORDER BY {self.order(values)}) {limit}"
        shown = keys + values if self.chance.random() < 0.8 else values
        return select(shown, f"{self.filtered(source)} QUALIFY {test}")

    def latest_rows(self) -> Relation:
        """The one shape whose refresh weighs a new row against the stored one. `first_rows` seldom has it."""
        source = self.source(0)
        key, *values = self.some(of_kind(source.columns, *SCALARS), 2, 4)
        window = f"PARTITION BY {key.sql} ORDER BY {self.order(values)}"
        return select([key, *values], f"{source.sql} QUALIFY row_number() OVER ({window}) = 1")

    def set_operation(self, depth: int) -> Relation:
        left, right = self.sources(depth, 2)
        values = self.some(left.columns, 1, 3)
        first = select(values, self.filtered(left))
        second = select([self.column(right.columns, value.kind) for value in values], self.filtered(right))
        operators = (*["UNION ALL"] * 4, "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
        return Relation(f"{first.sql} {self.chance.choice(operators)} {second.sql}", first.columns)

    def shared(self, depth: int) -> Relation:
        body = self.query(depth)
        name = Relation(f"w{next(self.numbers)}", body.columns)
        outside = self.tables
        self.tables = [name]
        inner = self.chance.choice((self.inner_join, self.outer_join, self.subquery, self.set_operation))
        user = inner(self.chance.randint(0, 1))
        self.tables = outside
        return Relation(f"WITH {name.sql} AS ({body.sql}) {user.sql}", user.columns)

    def exploded(self, depth: int) -> Relation:
        source = self.source(depth)
        built = f"array({self.column(source.columns, 'int').sql}, 1)"
        array = self.chance.choice([built, *(column.sql for column in of_kind(source.columns, "array") * 3)])
        return select([*self.some(source.columns, 1, 3), Value(f"explode({array})", "int")], self.filtered(source))

    def lateral(self, depth: int) -> Relation:
        outer, inner = self.sources(depth, 2)
        rows = f"{inner.sql} WHERE {self.match(outer.columns, inner.columns)}"
        key = self.column(inner.columns, *SCALARS)
        call = self.additive_call(inner.columns)
        bodies = [select([call], rows), select([key, call], f"{rows} GROUP BY 1"), select([key], rows, distinct=True)]
        body = self.aliased(self.chance.choice(bodies))
        join = self.chance.choice(("JOIN", "LEFT JOIN"))
        return select(self.shown(outer.columns) + body.columns, f"{outer.sql} {join} LATERAL {body.sql} ON true")

    def ordered(self, depth: int) -> Relation:
        source = self.source(depth)
        query = select([self.scalar(source.columns), *self.shown(source.columns)], source.sql)
        return Relation(f"{query.sql} ORDER BY {self.order(query.columns[:1])}", query.columns)

    def with_constants(self, depth: int) -> Relation:
        """One side of its join never changes."""
        constants = Relation("SELECT * FROM (VALUES (1), (1), (2), (NULL), (7)) AS n(c0)", [Value("c0", "int")])
        sources = self.some([self.source(depth), self.aliased(constants)], 2, 2)
        return self.joined(sources, (*OUTER_JOINS, *HALF_JOINS, "JOIN"))

    def division(self, depth: int) -> Relation:
        """Its divisor is zero only in rows that are filtered out, or that no refresh sees together."""
        if self.chance.random() < 0.4:
            source = self.source(depth)
            divisor = self.column(source.columns, *INTEGERS).sql
            quotient = Value(f"(12 DIV {divisor})", "bigint")
            return select([*self.shown(source.columns), quotient], f"{source.sql} WHERE {divisor} <> 0")
        key = Value("low.k", "int")
        quotient = Value("(12 DIV (high.level - low.level))", "bigint")
        kind = self.chance.choice(("JOIN", "JOIN", *OUTER_JOINS))
        any_kind = self.chance.choice((kind, kind, *HALF_JOINS))
        on = self.chance.choice(("low.k = high.k", "low.k = high.k", "low.k <= high.k"))
        return self.chance.choice(
            [
                select([key, quotient], f"low {kind} high ON {on}"),
                select([key, Value("low.level", "int")], f"low {any_kind} high ON {on} AND {quotient.sql} > 0"),
                select([key, Value(f"sum({quotient.sql})", "bigint")], f"low {kind} high ON {on} GROUP BY low.k"),
                select([key, Value("(12 DIV low.level)", "bigint")], "low"),
            ]
        )


class KeyedQueries(Queries):
    """For large tables: rows are matched by equal columns, so that no join is a product."""

    def pair(self, left: list[Value], right: list[Value]) -> tuple[str, str]:
        return self.column(left, *INTEGERS).sql, self.column(right, *INTEGERS).sql

    def match(self, left: list[Value], right: list[Value]) -> str:
        further = f" AND {super().match(left, right)}" * (self.chance.random() < 0.3)
        return self.comparison(left, right, "=", "=", "<=>") + further

    def inner_join(self, depth: int) -> Relation:
        return self.joined(self.sources(depth, self.chance.choice((2, 3))), ("JOIN",))
