"""Random writes give the rows that DuckDB's own MERGE gives on a plain table, for Serac and for PyIceberg."""

from collections import Counter
from random import Random

import duckdb
import pytest
from pyiceberg import types
from pyiceberg.expressions import EqualTo, IsNaN, IsNull
from pyiceberg.table import Table
from support.audit import assert_totals_match_manifests
from support.bags import assert_same, bag
from support.kinds import PRIMITIVES, V3_PRIMITIVES, Dialect
from support.lake import Lake
from support.random_sql import RandomSql, Statement
from support.random_table import MODES, RandomTable
from support.seeds import seeds
from support.statements import write_properties

STEPS = 6


@pytest.fixture
def oracle():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.mark.parametrize("seed", seeds(24))
def test_random_writes_leave_the_same_rows_as_in_duckdb(lake, oracle, seed):
    chance = Random(seed)
    version, mode = 2 + seed % 2, MODES[seed % 3]
    kinds = PRIMITIVES + V3_PRIMITIVES * (version == 3)
    # One kind goes by the seed, so that a short run still meets them all.
    primitives = [kinds[-1 - seed // 2 % len(kinds)], *chance.sample(kinds, chance.randint(1, 3))]
    table = RandomTable(chance, primitives, write_properties(version, mode))

    def start(dialect: Dialect) -> list[str]:
        sql = RandomSql(table, dialect, seed)
        return [*table.create(dialect), sql.insert(25).text, sql.insert(10).text]

    lake.sql(*start(Dialect.SPARK))
    oracle.execute(";".join(start(Dialect.DUCKDB)))
    for step in range(STEPS):
        if step == STEPS // 2 and chance.random() < 0.4:
            change_partitioning(lake, table, chance)
        step_seed = chance.random()
        ours, theirs = (RandomSql(table, dialect, step_seed).any_write() for dialect in Dialect)
        for statement in theirs.preparation:
            oracle.execute(statement)
        if theirs.conflicts and oracle.execute(theirs.conflicts).fetchall():
            before = lake.table().metadata_location
            assert "multiple source rows" in lake.error_of(*ours.preparation, ours.text)
            assert lake.table().metadata_location == before
        else:
            check_write(lake, oracle, table, (ours, theirs), chance)


def change_partitioning(lake: Lake, table: RandomTable, chance: Random) -> None:
    dropped = [f"ALTER TABLE t DROP PARTITION FIELD {term}" for term in table.partitioning]
    lake.sql(*dropped, f"ALTER TABLE t ADD PARTITION FIELD {table.term(chance, chance.choice(table.comparable))}")


def check_write(lake: Lake, oracle, table: RandomTable, statements: tuple[Statement, Statement], chance: Random):
    ours, theirs = statements
    touched, gained = apply_in_duckdb(oracle, theirs.text)

    def queries(dialect: Dialect, seed: float) -> list[str]:
        sql = RandomSql(table, dialect, seed)
        return ["SELECT * FROM t", *(f"SELECT * FROM t WHERE {sql.predicate('t')}" for _ in range(2))]

    seed = chance.random()
    output = lake.sql(*ours.preparation, ours.text, queries=queries(Dialect.SPARK, seed))
    written = lake.table()
    schema = written.schema()
    expected = [bag(oracle.execute(query).to_arrow_table(), schema) for query in queries(Dialect.DUCKDB, seed)]
    for query, rows, right in zip(queries(Dialect.SPARK, seed), output.results, expected, strict=True):
        assert_same(bag(rows, schema), right, query)
    counts = output.counts[-1]
    assert (sum(counts), counts.inserted - counts.deleted) == (touched, gained)
    assert_same(bag(written.scan().to_arrow(), schema), expected[0], "PyIceberg's reading")
    assert_totals_match_manifests(written)
    partitioned_by = [schema.find_column_name(field.source_id) for field in written.spec().fields]
    for name in sorted({chance.choice(table.comparable), *partitioned_by}):
        check_filter(written, name, expected[0], chance)


def apply_in_duckdb(oracle, statement: str) -> tuple[int, int]:
    """How many rows the statement touched, and how many the table gained. `RETURNING merge_action` crashes DuckDB."""
    (before,) = oracle.execute("SELECT count(*) FROM t").fetchone()
    (touched,) = oracle.execute(statement).fetchone()
    (after,) = oracle.execute("SELECT count(*) FROM t").fetchone()
    return touched, after - before


def check_filter(table: Table, name: str, rows: Counter, chance: Random) -> None:
    """A wrong bound, null count or partition value makes PyIceberg skip a file that holds the value."""
    place = [column.name for column in table.schema().columns].index(name)
    kind = table.schema().find_type(name)
    is_float = isinstance(kind, types.FloatType | types.DoubleType)
    values = {row[place] for row in rows} | {None}
    if is_float:
        # Engines disagree on whether the two zeros are equal.
        values -= {"0.0", "-0.0"}
    if isinstance(kind, types.FloatType):
        # PyIceberg takes an infinite literal to be out of this type's range.
        values -= {"inf", "-inf"}
    if isinstance(kind, types.TimestampNanoType | types.TimestamptzNanoType):
        # PyIceberg has no literal of these types.
        values = {None}
    value = chance.choice(sorted(values, key=repr))
    if value is None:
        condition = IsNull(name)
    elif is_float:
        condition = IsNaN(name) if value == "nan" else EqualTo(name, float(value))
    else:
        condition = EqualTo(name, value)
    expected = Counter({row: count for row, count in rows.items() if row[place] == value})
    assert_same(bag(table.scan(condition).to_arrow(), table.schema()), expected, f"PyIceberg's reading of {condition}")
