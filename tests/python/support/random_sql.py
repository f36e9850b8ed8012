"""Random statements on a `RandomTable`. One seed gives the same statement in either dialect."""

from dataclasses import dataclass, field
from random import Random

from support.kinds import BIGINT, INT, POINT, STRING, Dialect, Kind
from support.random_table import IDS, RandomTable

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")


@dataclass
class Statement:
    text: str
    preparation: list[str] = field(default_factory=list)
    # Finds the target rows that several source rows join. Only DuckDB can run it, since it needs `rowid`.
    conflicts: str | None = None
    # Whether Spark's cardinality rule lets those pass.
    is_exempt: bool = False


class RandomSql:
    def __init__(self, table: RandomTable, dialect: Dialect, seed: float):
        self.table, self.dialect, self.chance = table, dialect, Random(seed)
        self.null_safe_equals = dialect.choose("<=>", "IS NOT DISTINCT FROM")

    def any_write(self, may_conflict: bool = True) -> Statement:
        verb = self.chance.choices(("merge", "update", "delete", "insert"), (7, 1, 1, 1))[0]
        return self.merge(may_conflict) if verb == "merge" else getattr(self, verb)()

    def insert(self, count: int = 8) -> Statement:
        return Statement(f"INSERT INTO t {self._values(self.table.rows(self.chance, count), self.table.columns)}")

    def update(self) -> Statement:
        return Statement(f"UPDATE t SET {self._assignments('t')} WHERE {self._where()}")

    def delete(self) -> Statement:
        return Statement(f"DELETE FROM t WHERE {self._where()} AND {self.predicate('t')}")

    def merge(self, may_conflict: bool) -> Statement:
        on, keys = self._join() if may_conflict else ("t.id = s.id", ["id"])
        if self._sometimes(0.3):
            on += f" AND {self.predicate(self.chance.choice(('t', 's', 'ts')))}"
        preparation, source = self._source(keys if not may_conflict or self._sometimes(0.85) else None)
        counts = [0, 0, 0]
        while not any(counts):
            counts = [self.chance.choice(weights) for weights in ((0, 1, 1, 2, 3), (0, 1, 1, 2), (0, 0, 0, 1, 2))]
        matched = self._clauses("MATCHED", "ts", counts[0])
        unmatched = self._clauses(self.chance.choice(("NOT MATCHED", "NOT MATCHED BY TARGET")), "s", counts[1])
        clauses = "\n  ".join(matched + unmatched + self._clauses("NOT MATCHED BY SOURCE", "t", counts[2]))
        is_exempt = matched in ([], ["WHEN MATCHED THEN DELETE"])
        conflicts = f"SELECT t.rowid FROM t JOIN {source} ON {on} GROUP BY t.rowid HAVING count(*) > 1"
        text = f"MERGE INTO t USING {source}\n  ON {on}\n  {clauses}"
        return Statement(text, preparation, conflicts, is_exempt)

    def predicate(self, sides: str, depth: int = 2) -> str:
        """A condition on the columns of `sides`, whose letters are the aliases in scope."""
        if depth and self._sometimes(0.35):
            left, right = self.predicate(sides, depth - 1), self.predicate(sides, depth - 1)
            return self.chance.choice((f"({left} AND {right})", f"({left} OR {right})", f"(NOT ({left} OR {right}))"))
        name = self.chance.choice(self.table.comparable)
        column, negation = f"{self.chance.choice(sides)}.{name}", self.chance.choice(("", "NOT "))
        a, b, c = (self._literal(name) for _ in range(3))
        forms = [
            *(f"{column} {self.chance.choice(COMPARISONS)} {value}" for value in (a, b)),
            f"{a} {self.chance.choice(COMPARISONS)} {column}",
            f"{column} {self.null_safe_equals} {a}",
            f"{column} {negation}IN ({a}, {b}, {c})",
            f"{column} {negation}BETWEEN {a} AND {b}",
            f"{self.chance.choice(sides)}.{self.chance.choice(list(self.table.columns))} IS {negation}NULL",
        ]
        if len(sides) == 2:
            forms += [f"t.{name} {self.chance.choice((*COMPARISONS, self.null_safe_equals))} s.{name}"] * 3
        if name == "id":
            forms += [f"{column} % 3 = 1"] * 2
        if self.table.columns[name] is STRING:
            forms += [f"{column} {negation}LIKE '{self.chance.choice(('a%', '%b', 'p' * 17 + '%', '_', '😀%'))}'"] * 2
        return f"({self.chance.choice(forms)})"

    def _sometimes(self, probability: float) -> bool:
        return self.chance.random() < probability

    def _literal(self, name: str) -> str:
        return self.table.columns[name].literal(self.table.value(self.chance, name), self.dialect)

    def _values(self, rows: list[dict], columns: dict[str, Kind]) -> str:
        cells = ([kind.literal(row[name], self.dialect) for name, kind in columns.items()] for row in rows)
        values = "VALUES " + ", ".join(f"({', '.join(row)})" for row in cells)
        if self.table.copies == 1:
            return values
        shifted = f"CAST(id + copy * {len(IDS)} AS {columns['id'].name(self.dialect)}) AS id"
        selected = ", ".join(shifted if name == "id" else name for name in columns)
        return f"SELECT {selected} FROM ({values}) v({', '.join(columns)}), range({self.table.copies}) r(copy)"

    def _where(self) -> str:
        if self._sometimes(0.3):
            name, negation = self.chance.choice(self.table.comparable), self.chance.choice(("", "NOT "))
            return f"t.{name} {negation}IN (SELECT s.{name} FROM t AS s WHERE {self.predicate('s')})"
        return self.predicate("t")

    def _join(self) -> tuple[str, list[str]]:
        """A condition, and the columns that the source must be unique in for it to have a chance of no conflict."""
        a, b = self.chance.sample(self.table.comparable, 2)
        same = self.null_safe_equals
        joins = [
            ("t.id = s.id", ["id"]),
            (f"t.{a} = s.{a}", [a]),
            (f"s.{b} = t.{b}", [b]),
            (f"(t.{a} {same} s.{a})", [a]),
            (f"t.{a} = s.{a} AND t.{b} = s.{b}", [a, b]),
            (f"(t.{a} {same} s.{a}) AND s.{b} = t.{b}", [a, b]),
            (f"(t.{a} = s.{a} OR (t.{a} IS NULL AND s.{a} IS NULL))", [a]),
            (self.chance.choice(("t.id = s.id + 1", "t.id - 2 = s.id", "t.id % 7 = s.id", "-t.id = -s.id")), ["id"]),
            (f"coalesce(t.{a}, {(other := self._literal(a))}) = coalesce(s.{a}, {other})", [a]),
            (f"t.{a} = s.{a} AND t.{b} {self.chance.choice(COMPARISONS)} s.{b}", [a]),
            ("t.id >= s.id AND t.id < s.id + 2", ["id"]),
            (f"(t.id = s.id OR t.{a} > s.{a})", []),
        ]
        return self.chance.choice(joins)

    def _source(self, unique_in: list[str] | None) -> tuple[list[str], str]:
        if self._sometimes(0.1):
            once = "SELECT id FROM t GROUP BY id HAVING count(*) = 1"
            return [], f"(SELECT * FROM t WHERE id IN ({once}) AND {self.predicate('t')}) AS s"
        rows = self.table.rows(self.chance, self.chance.choice((1, 4, 12, 20)))
        if unique_in is not None:
            rows = list({repr([row[name] for name in unique_in]): row for row in rows}.values())
        # `*` goes by name, and a key's two sides need not have one type.
        kinds = self.table.columns | {"id": self.chance.choice((INT, BIGINT))}
        columns = dict(self.chance.sample(list(kinds.items()), len(kinds)))
        values = self._values(rows, columns)
        if self._sometimes(0.3):
            definition = ", ".join(f"{name} {kind.name(self.dialect)}" for name, kind in columns.items())
            version = self.dialect.choose(f" TBLPROPERTIES ('format-version' = '{self.table.version}')", "")
            return [
                f"CREATE OR REPLACE TABLE staged ({definition}){version}",
                f"INSERT INTO staged {values}",
            ], "staged AS s"
        inline = f"({values}) AS s({', '.join(columns)})"
        return [], f"(SELECT * FROM {inline} WHERE {self.predicate('s')}) AS s" if self._sometimes(0.2) else inline

    def _clauses(self, when: str, sides: str, count: int) -> list[str]:
        clauses = []
        for left in reversed(range(count)):
            # Only the last of a kind may go without a condition. A bare BY SOURCE would mostly empty the table.
            is_bare = not left and self._sometimes(0.15 if sides == "t" else 0.6)
            condition = "" if is_bare else f" AND {self.predicate(sides)}"
            clauses.append(f"WHEN {when}{condition} THEN {self._action(sides)}")
        return clauses

    def _action(self, sides: str) -> str:
        names = list(self.table.columns)
        if sides == "s":
            if self._sometimes(0.5):
                return self.dialect.choose("INSERT *", "INSERT BY NAME")
            names = self.chance.sample(names[1:], self.chance.randint(0, len(names) - 1)) + names[:1]
            return f"INSERT ({', '.join(names)}) VALUES ({', '.join(self._expression(n, sides) for n in names)})"
        if self._sometimes(0.3):
            return "DELETE"
        if sides == "ts" and self._sometimes(0.4):
            return "UPDATE SET " + self.dialect.choose("*", ", ".join(f"{name} = s.{name}" for name in names))
        return f"UPDATE SET {self._assignments(sides)}"

    def _assignments(self, sides: str) -> str:
        assignments = []
        for name in self.chance.sample(list(self.table.columns), self.chance.randint(1, 3)):
            if self.table.columns[name] is POINT and self._sometimes(0.5):
                x = f"{self.chance.choice(sides)}.id"
                whole = f"{name} = {{'x': {x}, 'y': t.{name}.y}}"
                assignments.append(self.dialect.choose(f"t.{name}.x = {x}", whole))
            else:
                assignments.append(f"{name} = {self._expression(name, sides)}")
        return ", ".join(assignments)

    def _expression(self, name: str, sides: str) -> str:
        first, second = (f"{self.chance.choice(sides)}.{name}" for _ in range(2))
        forms = [
            first,
            self._literal(name),
            f"coalesce({first}, {second}, {self._literal(name)})",
            f"CASE WHEN {self.predicate(sides, depth=0)} THEN {first} ELSE {self._literal(name)} END",
        ]
        if name == "id":
            forms.append(f"{first} + 1")
        elif self.table.columns[name] is STRING:
            forms.append(f"{first} || 'b'")
        return self.chance.choice(forms)
