"""Window functions give what DuckDB's give, on rows with gaps, ties and NULLs."""

from itertools import product
from random import Random

import duckdb
import pytest
from support.lake import in_order
from support.seeds import seeds

BOUNDS = ["UNBOUNDED PRECEDING", "3 PRECEDING", "1 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "2 FOLLOWING"]
BOUNDS += ["UNBOUNDED FOLLOWING"]
FRAMES = [f"BETWEEN {start} AND {end}" for n, start in enumerate(BOUNDS[:-1]) for end in BOUNDS[max(n, 1) :]]
AGGREGATES = ["sum(n)", "count(n)", "count(*)", "min(n)", "max(n)", "sum(n) FILTER (WHERE n > 3)"]
SHIFTS = ["lead(n{})", "lag(n{})", "lead(n, 2, -1{})", "lag(n, 2, -1{})"]


def queries(ignoring_nulls):
    for frame, order in product(FRAMES, ["ORDER BY id ROWS", "ORDER BY k RANGE", "ORDER BY k DESC RANGE"]):
        yield [f"{call} OVER (PARTITION BY p {order} {frame})" for call in AGGREGATES]
    # Beside a function that needs the whole partition, or one in the opposite order, they run in another way.
    for other in ("1", "ntile(2) OVER (ORDER BY id)", "max(n) OVER (ORDER BY id DESC)"):
        yield [other, *(f"{ignoring_nulls(call)} OVER (ORDER BY id)" for call in SHIFTS)]


def select(columns: list[str]) -> str:
    return f"SELECT id, {', '.join(f'{column} AS c{n}' for n, column in enumerate(columns))} FROM t"


@pytest.mark.parametrize("seed", seeds(1))
def test_every_frame_and_shift(lake, seed):
    chance = Random(seed)
    numbers = ["NULL", "NULL", "NULL", *range(7)]
    rows = [f"({n}, {n % 2}, {chance.randrange(50)}, {chance.choice(numbers)})" for n in range(60)]
    setup = ["CREATE TABLE t (id INT, p INT, k INT, n INT)", f"INSERT INTO t VALUES {', '.join(rows)}"]
    lake.sql(*setup)
    ours = [select(columns) for columns in queries(lambda call: call.format("") + " IGNORE NULLS")]
    theirs = [select(columns) for columns in queries(lambda call: call.format(" IGNORE NULLS"))]
    with duckdb.connect() as oracle:
        oracle.execute(";".join(setup))
        for query, found in zip(theirs, lake.select(*ours), strict=True):
            assert found == in_order(oracle.execute(query).fetchall()), query


def test_a_value_that_has_left_the_frame_leaves_no_trace_in_a_sum(lake):
    rows = "VALUES (1, double('NaN')), (2, 0.1D), (3, 0.2D), (4, 0D), (5, 0D) t(id, x)"
    sums = lake.rows(f"SELECT id, string(sum(x) OVER (ORDER BY id ROWS 1 PRECEDING)) FROM {rows}")
    assert [text for _, text in sums] == ["NaN", "NaN", "0.30000000000000004", "0.2", "0.0"]
