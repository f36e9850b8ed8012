"""Queries that cannot follow a change. AUTO computes them whole, and INCREMENTAL STRICT refuses them."""

import pytest
from support.delta import append
from support.tasks import table_names

from .steps import ADD, REFRESH, ROWS, SOURCE, STRICT, assert_follows, create, refresh

RECURSIVE = "WITH RECURSIVE r(n) AS (SELECT id FROM t UNION ALL SELECT n + 3 FROM r WHERE n < 9) SELECT n FROM r"
# Their rows change only with their sources.
STEADY = {
    f"{ROWS} ORDER BY id DESC LIMIT 2": "LIMIT",
    f"{ROWS} ORDER BY id OFFSET 2": "OFFSET",
    "SELECT id FROM t WHERE n = (SELECT n FROM t ORDER BY n DESC LIMIT 1)": "LIMIT",
    "SELECT id, rank() OVER (ORDER BY n) AS place FROM t": "no PARTITION BY",
    RECURSIVE: "recursive",
}
RESTLESS = {
    f"{ROWS} WHERE rand() < 2": "`rand`",
    "SELECT id, length(uuid()) AS size FROM t": "`uuid`",
    "SELECT id FROM t WHERE current_date() > DATE '2000-01-01'": "present time",
    "SELECT id FROM t WHERE now() > TIMESTAMP '2000-01-01'": "present time",
    "SELECT id FROM t WHERE unix_timestamp() > 0": "present time",
    "SELECT id FROM t WHERE CAST('today' AS DATE) > DATE '2000-01-01'": "present time",
    "SELECT id FROM t WHERE DATE 'yesterday' > DATE '2000-01-01'": "present time",
    "SELECT id FROM recent": "present time",
    "SELECT id FROM read_files('{folder}/rows.csv')": "files",
    "SELECT id FROM t VERSION AS OF 'side'": "a version",
    "SELECT id FROM t.branch_side": "a branch",
    "SELECT operation FROM t.snapshots": "metadata table",
    "SELECT id, _change_type AS kind FROM table_changes('t', 1)": "change feed",
    "SELECT id FROM delta.`{folder}/d` VERSION AS OF 0": "a version of a Delta table",
}


@pytest.fixture
def lake(lake):
    recent = "CREATE VIEW recent AS SELECT id FROM t WHERE year(current_timestamp()) > 2000"
    lake.sql(*SOURCE, "ALTER TABLE t CREATE BRANCH side", recent)
    (lake.folder / "rows.csv").write_text("id\n1\n")
    append(lake.folder / "d", 1)
    return lake


@pytest.mark.parametrize(("query", "reason"), (STEADY | RESTLESS).items())
def test_auto_computes_what_strict_refuses(lake, query, reason):
    query = query.format(folder=lake.folder)
    error = lake.error_of(create(query))
    assert STRICT in error and reason in error
    assert table_names(lake) == ["t"]

    assert refresh(lake, query, create(query, "AUTO")).strategy == ("none" if query in STEADY else "full")
    done = refresh(lake, query, ADD)
    assert done.strategy == "full" and reason in done.reason


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM t WHERE n > 45)",
        "SELECT t.id FROM t JOIN (SELECT id FROM range(9) ORDER BY id LIMIT 6) r ON t.id = r.id",
        "SELECT id FROM (SELECT id, rand() AS unused FROM t)",
        f"{ROWS} ORDER BY n",
        "SELECT id, unix_timestamp('2020-01-01 00:00:00') AS seconds FROM t",
    ],
)
def test_what_only_looks_like_an_obstacle_is_none(lake, query):
    lake.sql(create(query))
    assert_follows(lake, query, ADD, "DELETE FROM t WHERE id = 5")


def test_the_policy_full_waits_for_a_change(lake):
    assert refresh(lake, ROWS, create(ROWS, "FULL")).strategy == "none"
    assert refresh(lake, ROWS, ADD) == ("full", "the view's policy is FULL")


def test_a_full_refresh_that_is_asked_for_is_done_though_nothing_is_new(lake):
    assert lake.sql(create(ROWS), f"{REFRESH} FULL").counts[-1] == (4, 0, 4)


def nested(depth: int) -> str:
    """Each level is four steps of the plan, which cannot be merged."""
    steps = [f"s{n} AS (SELECT (id + 1) % 50 AS id, max(n) AS n FROM s{n - 1} GROUP BY 1)" for n in range(1, depth)]
    return f"WITH s0 AS (SELECT id, n FROM t), {', '.join(steps)} SELECT id, n FROM s{depth - 1}"


def test_a_query_of_too_many_steps_is_computed_whole(lake):
    query = nested(52)
    assert "more than 200 steps" in lake.error_of(create(query))
    done = refresh(lake, query, create(query, "AUTO"), ADD)
    assert done.strategy == "full" and "more than 200 steps" in done.reason


@pytest.mark.slow
def test_a_query_of_nearly_too_many_steps_follows_a_change(lake):
    query = nested(49)
    lake.sql(create(query))
    assert_follows(lake, query, "UPDATE t SET n = 0 WHERE id = 1")
