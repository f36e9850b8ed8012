"""Random queries over small tables with NULLs and duplicates. Every column is a whole number, and nothing can fail."""

import itertools

TABLES = [
    "(1, 1), (1, 2), (2, NULL), (NULL, 3), (3, 3), (3, 3)",
    "(1, 5), (2, 2), (4, NULL), (NULL, NULL)",
    "(2, 1), (3, 0), (3, 2), (0, 1), (5, 5)",
]
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
FRAMES = [
    "",
    "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING",
    "ROWS UNBOUNDED PRECEDING",
]
RANGES = [
    "",
    "RANGE 1 PRECEDING",
    "RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING",
    "RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
]


class Queries:
    """Each query has the columns `a` and `b`. `outer` lists the columns that a correlated one may read."""

    def __init__(self, chance):
        self.chance = chance
        self.numbers = itertools.count()
        self.common_tables = []

    def pick(self, *choices):
        choice = self.chance.choice(choices)
        return choice() if callable(choice) else choice

    def statement(self):
        definitions = []
        if self.chance.random() < 0.2:
            definitions.append(f"WITH c AS ({self.query(1)}) ")
            self.common_tables.append("c")
        return [*definitions, self.query(2)]

    def value(self, columns, depth=1):
        def inner():
            return self.value(columns, depth - 1)

        if depth <= 0 or self.chance.random() < 0.5:
            return self.pick(*columns, *columns, str(self.chance.randint(0, 3)) + " + 0")
        return self.pick(
            lambda: f"({inner()} {self.pick('+', '-', '*')} {inner()})",
            lambda: f"coalesce({inner()}, {inner()})",
            lambda: f"nullif({inner()}, {inner()})",
            lambda: f"CASE WHEN {self.condition(columns, 0)} THEN {inner()} ELSE {inner()} END",
        )

    def condition(self, columns, depth):
        def operand():
            return self.value(columns)

        simple = [
            lambda: f"{operand()} {self.pick('=', '<', '>=', '<>', '<=>')} {operand()}",
            lambda: f"{operand()} IS {self.pick('', 'NOT ')}NULL",
            lambda: f"{operand()} {self.pick('', 'NOT ')}IN (1, {self.pick('3', 'NULL', operand)})",
        ]
        if depth <= 0:
            return self.pick(*simple)
        return self.pick(
            *simple,
            lambda: f"({self.condition(columns, depth - 1)} {self.pick('AND', 'OR')} {self.condition(columns, depth)})",
            lambda: f"NOT ({self.condition(columns, depth)})",
            lambda: f"{self.pick('', 'NOT ')}EXISTS ({self.query(depth - 1, columns)})",
            lambda: f"{operand()} {self.pick('', 'NOT ')}IN (SELECT a FROM ({self.query(depth - 1, columns)}))",
            lambda: f"({operand()}, {operand()}) {self.pick('', 'NOT ')}IN ({self.query(depth - 1, columns)})",
            lambda: f"{operand()} < {self.scalar(columns, depth - 1)}",
        )

    def scalar(self, outer, depth):
        return f"(SELECT {self.aggregate(['a', 'b'])} FROM ({self.query(depth, outer)}))"

    def aggregate(self, columns):
        argument = self.pick(*columns)
        call = self.pick(
            "count(*)",
            *(f"{name}({argument})" for name in ["sum", "min", "max", "count"]),
            f"count(DISTINCT {argument})",
        )
        return call + (f" FILTER (WHERE {self.condition(columns, 0)})" if self.chance.random() < 0.15 else "")

    def window(self, columns):
        partition = self.pick("", f"PARTITION BY {self.pick(*columns)}")
        one = f"ORDER BY {self.pick(*columns)} {self.pick('', 'DESC', 'NULLS LAST')}"
        # Rows that tie in this order are the same, so it does not matter which comes first.
        whole = f"{one}, {', '.join(columns)}"
        argument = self.pick(*columns)
        ignoring = self.pick("", "IGNORE NULLS")
        return self.pick(
            f"{self.pick('rank()', 'dense_rank()')} OVER ({partition} {one})",
            f"{self.pick('row_number()', 'ntile(3)')} OVER ({partition} {whole})",
            f"{self.pick('lag', 'lead')}({argument}, {self.pick(1, 2)}, 9) {ignoring} OVER ({partition} {whole})",
            f"{self.pick('first', 'last')}({argument}) {ignoring} OVER ({partition} {whole} {self.pick(*FRAMES)})",
            f"{self.pick('sum', 'min', 'count')}({argument}) OVER ({partition} {whole} {self.pick(*FRAMES)})",
            f"{self.pick('sum', 'max', 'count')}({argument}) OVER ({partition} {one} {self.pick(*RANGES)})",
        )

    def table(self, depth, outer=()):
        name = f"t{next(self.numbers)}"
        if depth > 0 and self.chance.random() < 0.5:
            text = f"({self.query(depth - 1, outer)}) {name}"
        elif self.common_tables and self.chance.random() < 0.5:
            text = f"c {name}"
        else:
            text = f"(VALUES {self.pick(*TABLES)}) {name}(a, b)"
        return text, [f"{name}.a", f"{name}.b"]

    def source(self, depth, outer):
        left, columns = self.table(depth, outer)
        if self.chance.random() < 0.55:
            return left, columns
        right, more = self.table(depth - 1)
        both = columns + more
        key = f"{self.pick(*columns)} {self.pick('=', '=', '<=>', '<')} {self.pick(*more)}"
        on = self.pick(key, f"{key} AND {self.condition(both, 0)}", self.condition(both, 0))
        name = more[0].split(".")[0]
        return self.pick(
            (f"{left} {self.pick(*JOINS)} {right} ON {on}", both),
            (f"{left} {self.pick(*JOINS)} {right} ON {on}", both),
            (f"{left} {self.pick(*JOINS)} {right} USING (a)", both),
            (f"{left} LEFT {self.pick('SEMI', 'ANTI')} JOIN {right} ON {on}", columns),
            (f"{left}, {right}", both),
            lambda: (f"{left} {self.pick('', 'LEFT')} JOIN LATERAL ({self.query(depth - 1, columns)}) {name}", both),
            (f"{left} LATERAL VIEW OUTER posexplode(array_compact(array({', '.join(columns)}))) {name} AS a, b", both),
        )

    def query(self, depth, outer=()):
        if depth > 0 and self.chance.random() < 0.15:
            operator = f"{self.pick('UNION', 'INTERSECT', 'EXCEPT')} {self.pick('', 'ALL')}"
            return f"({self.query(depth - 1, outer)}) {operator} ({self.query(depth - 1)})"
        source, columns = self.source(depth, outer)
        conditions = [self.condition(columns, depth)] if self.chance.random() < 0.6 else []
        if outer and self.chance.random() < 0.8:
            conditions.append(f"{self.pick(*columns)} {self.pick('=', '=', '<', '<=>')} {self.pick(*outer)}")
        rest = f"FROM {source}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
        key = self.value(columns)
        having = self.pick("", "", f"HAVING {self.aggregate(columns)} > 1")
        limit = self.pick(
            "", "", f"ORDER BY a {self.pick('', 'DESC')}, b LIMIT {self.pick(1, 3)} {self.pick('', 'OFFSET 1')}"
        )
        sets = self.pick(f"ROLLUP ({columns[0]}, {columns[1]})", f"CUBE ({columns[0]}, {columns[1]})")
        plain = f"SELECT {self.pick('', '', 'DISTINCT')} {key} AS a, {self.value(columns)} AS b {rest} {limit}"
        choices = [
            plain,
            plain,
            f"SELECT {key} AS a, {self.aggregate(columns)} AS b {rest} GROUP BY 1 {having} {limit}",
            f"SELECT {self.aggregate(columns)} AS a, {self.aggregate(columns)} AS b {rest} {having}",
            f"SELECT {columns[0]} AS a, {self.aggregate(columns)} + grouping_id() AS b {rest} GROUP BY {sets}",
            f"SELECT {key} AS a, {self.window(columns)} AS b {rest}",
        ]
        if depth > 0:
            choices.append(lambda: f"SELECT {key} AS a, {self.scalar(columns, depth - 1)} AS b {rest}")
            choices.append(lambda: f"SELECT {key} AS a, int({self.condition(columns, depth)}) AS b {rest}")
        return self.pick(*choices)


def query(chance):
    return ["".join(Queries(chance).statement())]
