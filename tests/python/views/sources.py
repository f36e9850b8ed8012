"""The tables under the random views, and random statements that change them."""

from random import Random

from support.statements import properties_clause, write_properties

from .expressions import Expressions, Value
from .queries import Relation

COLUMNS = {
    Value("i", "int"): "INT",
    Value("j", "int"): "INT",
    Value("b", "bigint"): "BIGINT",
    Value("m", "decimal"): "DECIMAL(9, 2)",
    Value("f", "double"): "DOUBLE",
    Value("s", "string"): "STRING",
    Value("d", "date"): "DATE",
    Value("a", "array"): "ARRAY<INT>",
    Value("r", "struct"): "STRUCT<x: INT, y: STRING>",
}
TABLES = [Relation(name, list(COLUMNS)) for name in ("t0", "t1", "t2")]
# At each refresh a key's level is 1 more in `high` than in `low`, and no level is 0.
LEVELS = ("low", "high")
DEFINITIONS = {table.sql: ", ".join(f"{column.sql} {kind}" for column, kind in COLUMNS.items()) for table in TABLES}
DEFINITIONS |= dict.fromkeys(LEVELS, "k INT, level INT")


def storage(chance: Random) -> str:
    properties = write_properties(chance.choice((2, 3)), chance.choice(("copy-on-write", "merge-on-read", None)))
    # Tiny pages give a few rows many statistics to be pruned by.
    options = {
        "delta.enableChangeDataFeed": "true",
        "write.parquet.page-row-limit": "2",
        "commit.manifest.min-count-to-merge": "2",
    }
    return properties_clause(properties | {key: value for key, value in options.items() if chance.random() < 0.4})


class Writes(Expressions):
    def creation(self) -> list[str]:
        statements = []
        for name, _ in TABLES:
            term = self.chance.choice((None, None, None, "i", "bucket(2, b)", "truncate(1, s)", "years(d)"))
            partitioning = f"PARTITIONED BY ({term}) " if term else ""
            statements.append(f"CREATE TABLE {name} ({DEFINITIONS[name]}) {partitioning}{storage(self.chance)}")
            statements.append(f"INSERT INTO {name} {self.rows(6, 14)}")
        for step, name in enumerate(LEVELS):
            rows = ", ".join(f"({key}, {1000 * key + 500 + step})" for key in (step, 1, 2, 2, 3))
            statements.append(f"CREATE TABLE {name} ({DEFINITIONS[name]}) {storage(self.chance)}")
            statements.append(f"INSERT INTO {name} VALUES {rows}")
        return statements

    def cell(self, kind: str) -> str:
        return "NULL" if self.chance.random() < 0.15 else self.literal(kind)

    def rows(self, least: int, most: int) -> str:
        rows = []
        for _ in range(self.chance.randint(least, most)):
            is_copy = rows and self.chance.random() < 0.2
            rows.append(self.chance.choice(rows) if is_copy else ", ".join(self.cell(kind) for _, kind in COLUMNS))
        return "VALUES " + ", ".join(f"({row})" for row in rows)

    def few_rows(self) -> str:
        name, kind = self.chance.choice(list(COLUMNS)[:7])
        return f"{name} <=> {self.cell(kind)}"

    def assignments(self) -> str:
        return ", ".join(f"{name} = {self.cell(kind)}" for name, kind in self.some(list(COLUMNS), 1, 3))

    def insert(self, table: str) -> str:
        return f"INSERT INTO {table} {self.rows(1, 4)}"

    def write(self, table: str) -> str:
        keys = ", ".join(f"({key})" for key in self.some([-1, 0, 1, 2, 3], 1, 3))
        inserted = ", ".join(["u.k", *(self.cell(kind) for _, kind in list(COLUMNS)[1:])])
        merge = (
            f"MERGE INTO {table} USING (VALUES {keys}) AS u(k) ON i = u.k "
            f"WHEN MATCHED AND {self.few_rows()} THEN DELETE WHEN MATCHED THEN UPDATE SET {self.assignments()} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(name for name, _ in COLUMNS)}) VALUES ({inserted})"
        )
        weights = {
            self.insert(table): 6,
            f"INSERT INTO {table} SELECT * FROM {table} WHERE {self.few_rows()} AND {self.few_rows()}": 1,
            f"UPDATE {table} SET {self.assignments()} WHERE {self.few_rows()}": 5,
            f"UPDATE {table} SET i = j, j = i WHERE {self.condition(list(COLUMNS))}": 1,
            f"DELETE FROM {table} WHERE {self.few_rows()}": 5,
            merge: 3,
            f"INSERT OVERWRITE {table} {self.rows(5, 10)}": 1,
            f"INSERT OVERWRITE {table} SELECT DISTINCT * FROM {table}": 0.5,
            f"DELETE FROM {table}": 0.3,
        }
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def bulk_insert(self, table: str, rows: int) -> str:
        """Of rows with many values, so that a refresh has pages to skip and more keys than it samples."""
        first = self.chance.randrange(10, 2000)
        return (
            f"INSERT INTO {table} SELECT id, id * 7 % 3001, id DIV 2, id / 4, id / 4, 'k' || id % 2500, "
            "date_add(DATE '2000-01-01', CAST(id AS INT)), array(CAST(id AS INT)), named_struct('x', id, 'y', 'a') "
            f"FROM range({first}, {first + rows})"
        )

    def bulk_write(self, table: str) -> str:
        first = self.chance.randrange(10, 3000)
        rows = self.chance.choice((f"i BETWEEN {first} AND {first + 40}", "j % 97 = 11", "i > 9 AND i % 2 = 0"))
        change = self.chance.choice(("j = j + 1", "b = b + 3, s = 'k' || j", "i = i + 1, m = m + 1", "f = f + 1"))
        return self.chance.choice(
            [
                f"UPDATE {table} SET {change} WHERE {rows}",
                f"UPDATE {table} SET {change} WHERE {rows}",
                f"DELETE FROM {table} WHERE {rows}",
                self.bulk_insert(table, self.chance.choice((30, 1200))),
            ]
        )

    def shift_levels(self) -> list[str]:
        """Afterwards a new level of one table equals an old level of the other."""
        change = f"SET level = level {self.chance.choice('+-')} 1 WHERE k >= {self.chance.randint(1, 3)}"
        statements = [f"UPDATE {name} {change}" for name in LEVELS]
        if self.chance.random() < 0.4:
            statements += ["INSERT INTO low VALUES (2, 0)", "DELETE FROM low WHERE level = 0"]
        return statements
