"""Random writes give the rows that DuckDB's own MERGE gives on a plain table, for Serac and for PyIceberg."""

from random import Random

import pytest
from support.audit import assert_totals_match_manifests
from support.bags import assert_same, bag
from support.filters import assert_a_filter_finds_its_rows
from support.kinds import PRIMITIVES, V3_PRIMITIVES, Dialect
from support.lake import Lake
from support.random_sql import RandomSql
from support.random_table import MODES, RandomTable
from support.seeds import seeds
from support.statements import write_properties

STEPS = 6


def create_in_both(lake: Lake, oracle, seed: int, chance: Random, properties: dict, copies: int = 1) -> RandomTable:
    version, mode = 2 + seed % 2, MODES[seed % 3]
    kinds = PRIMITIVES + V3_PRIMITIVES * (version == 3)
    # One kind goes by the seed, so that a short run still meets most.
    primitives = [kinds[-1 - seed % len(kinds)], *chance.sample(kinds, chance.randint(1, 3))]
    table = RandomTable(chance, primitives, write_properties(version, mode) | properties, copies)

    def statements(dialect: Dialect) -> list[str]:
        sql = RandomSql(table, dialect, seed)
        return [*table.create(dialect), sql.insert(25).text, sql.insert(10).text]

    lake.sql(*statements(Dialect.SPARK))
    oracle.execute(";".join(statements(Dialect.DUCKDB)))
    return table


@pytest.mark.parametrize("seed", seeds(18))
def test_random_writes_leave_the_same_rows_as_in_duckdb(lake, oracle, seed):
    chance = Random(seed)
    table = create_in_both(lake, oracle, seed, chance, {})
    for step in range(STEPS):
        if step == STEPS // 2 and chance.random() < 0.4:
            change_partitioning(lake, table, chance)
        check_random_write(lake, oracle, table, chance, may_conflict=True)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_writes_of_many_batches_leave_the_same_rows_as_in_duckdb(lake, oracle, seed):
    chance = Random(seed)
    sizes = {
        "write.parquet.page-row-limit": "300",
        "write.parquet.row-group-size-bytes": "20000",
        "write.target-file-size-bytes": "100000",
    }
    table = create_in_both(lake, oracle, seed, chance, sizes, copies=300)
    for _ in range(3):
        check_random_write(lake, oracle, table, chance, may_conflict=False)


def change_partitioning(lake: Lake, table: RandomTable, chance: Random) -> None:
    dropped = [f"ALTER TABLE t DROP PARTITION FIELD {term}" for term in table.partitioning]
    lake.sql(*dropped, f"ALTER TABLE t ADD PARTITION FIELD {table.term(chance, chance.choice(table.comparable))}")


def check_random_write(lake: Lake, oracle, table: RandomTable, chance: Random, may_conflict: bool) -> None:
    seed = chance.random()
    ours, theirs = (RandomSql(table, dialect, seed).any_write(may_conflict) for dialect in Dialect)
    oracle.execute(";".join(theirs.preparation))
    has_conflicts = bool(theirs.conflicts and oracle.execute(theirs.conflicts).fetchall())
    if has_conflicts and not theirs.is_exempt:
        before = lake.table().metadata_location
        assert "multiple source rows" in lake.error_of(*ours.preparation, ours.text)
        assert lake.table().metadata_location == before
        return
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
    assert counts.inserted - counts.deleted == gained
    # DuckDB counts a deleted row once for each source row that joins it.
    assert sum(counts) <= touched if has_conflicts else sum(counts) == touched
    assert_same(bag(written.scan().to_arrow(), schema), expected[0], "PyIceberg's reading")
    assert_totals_match_manifests(written)
    partitioned_by = [schema.find_column_name(field.source_id) for field in written.spec().fields]
    for name in sorted({chance.choice(table.comparable), *partitioned_by}):
        assert_a_filter_finds_its_rows(written, name, expected[0], chance)


def apply_in_duckdb(oracle, statement: str) -> tuple[int, int]:
    """How many rows the statement touched, and how many the table gained. `RETURNING merge_action` crashes DuckDB."""
    (before,) = oracle.execute("SELECT count(*) FROM t").fetchone()
    (touched,) = oracle.execute(statement).fetchone()
    (after,) = oracle.execute("SELECT count(*) FROM t").fetchone()
    return touched, after - before
