"""A random definition of the table `t`, and random rows for it."""

from random import Random

from support.kinds import BIGINT, INT, NESTED, Dialect, Kind
from support.statements import properties_clause

MODES = ("copy-on-write", "merge-on-read", None)
IDS = range(-5, 45)


class RandomTable:
    """Has an integer `id` that may repeat, and then columns of the given primitive kinds and of nested ones."""

    def __init__(self, chance: Random, primitives: list[Kind], properties: dict[str, str], copies: int = 1):
        kinds = primitives + chance.sample(NESTED, chance.randint(0, 2))
        chance.shuffle(kinds)
        self.columns = {"id": chance.choice((INT, BIGINT))} | {f"c{n}": kind for n, kind in enumerate(kinds)}
        # Statements repeat their rows this often, each time with other ids.
        self.copies = copies
        self.version = int(properties["format-version"])
        self.id_is_required = chance.random() < 0.3
        self.partitioning = [self.term(chance, name) for name in self._some_columns(chance)]
        self.order = [
            f"{self.term(chance, name)} {chance.choice(('ASC', 'DESC'))} NULLS {chance.choice(('FIRST', 'LAST'))}"
            for name in self._some_columns(chance)
        ]
        # Tiny pages and files give a few rows many statistics to be pruned by.
        tuning = {
            "write.parquet.page-row-limit": chance.choice(("1", "3")),
            "write.parquet.row-group-size-bytes": "64",
            "write.target-file-size-bytes": "512",
            "write.metadata.metrics.default": chance.choice(("full", "truncate(1)", "counts", "none")),
            "commit.manifest.min-count-to-merge": "2",
        } | {f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in self.comparable}
        self.properties = {key: value for key, value in tuning.items() if chance.random() < 0.4} | properties

    @property
    def comparable(self) -> list[str]:
        return [name for name, kind in self.columns.items() if not kind.parts]

    def _some_columns(self, chance: Random) -> list[str]:
        return chance.sample(self.comparable, chance.choice((0, 1, 1, 2)))

    def term(self, chance: Random, name: str) -> str:
        # A partition for each id would only make the test slow.
        transforms = (
            ("bucket(3, {})", f"truncate({10 * self.copies}, {{}})") if name == "id" else self.columns[name].transforms
        )
        return chance.choice(transforms).format(name)

    def create(self, dialect: Dialect) -> list[str]:
        columns = [f"{name} {kind.name(dialect)}" for name, kind in self.columns.items()]
        columns[0] += " NOT NULL" * self.id_is_required
        create = f"CREATE TABLE t ({', '.join(columns)})"
        if dialect is Dialect.DUCKDB:
            return [create]
        if self.partitioning:
            create += f" PARTITIONED BY ({', '.join(self.partitioning)})"
        ordering = [f"ALTER TABLE t WRITE ORDERED BY {', '.join(self.order)}"] if self.order else []
        return [f"{create} {properties_clause(self.properties)}", *ordering]

    def value(self, chance: Random, name: str):
        if name == "id":
            return chance.choice(IDS) if self.id_is_required or chance.random() < 0.93 else None
        return chance.choice(self.columns[name].values) if chance.random() < 0.83 else None

    def rows(self, chance: Random, count: int) -> list[dict]:
        """Some are exact copies of others."""
        rows = []
        for _ in range(count):
            is_copy = rows and chance.random() < 0.15
            rows.append(chance.choice(rows) if is_copy else {name: self.value(chance, name) for name in self.columns})
        return rows
