"""A materialized view in each kind of catalog."""

import pytest
from support.lake import sqlite_keys
from support.upkeep import ANY_AGE, EVERY_FILE, procedure
from views.steps import ADD, REFRESH, ROWS, SOURCE, SUMS, assert_equals_query, assert_follows, create, refresh

on_rest = pytest.mark.parametrize("backend", ["rest", "java"])


def before_next_commit(rest, action) -> list:
    """The list is empty once the action has been done."""
    waiting = [action]

    def overtake(request):
        if request.is_commit() and request.path.endswith("/v") and waiting:
            waiting.pop()()
        return rest.forward(request)

    rest.handle = overtake
    return waiting


def test_a_view_is_made_refreshed_replaced_and_dropped(lake):
    lake.sql(*SOURCE, create(SUMS), ADD, "DELETE FROM t WHERE id = 1", procedure("expire_snapshots", ANY_AGE))
    assert refresh(lake, SUMS).strategy == "incremental"
    assert lake.pyiceberg_rows("v") == [("a", 20, 20.0), ("b", 80, 40.0), (None, 40, 40.0)]
    lake.sql(create(ROWS, verb="CREATE OR REPLACE"))
    assert_follows(lake, ROWS, "UPDATE t SET n = 0 WHERE id = 2")
    lake.sql("DROP MATERIALIZED VIEW v")
    assert lake.catalog.list_tables("default") == [("default", "t")]


@on_rest
def test_a_refresh_whose_answer_is_lost_is_applied_once(lake, rest):
    lost = []

    def lose_an_answer(request):
        reply = rest.forward(request)
        if request.is_commit() and request.path.endswith("/v") and not lost:
            lost.append(request)
            return None
        return reply

    lake.sql(*SOURCE, create(SUMS), ADD)
    rest.handle = lose_an_answer
    assert lake.sql(REFRESH).counts == [(1, 0, 1)]
    assert lost and len(lake.table("v").snapshots()) == 2
    assert_equals_query(lake, SUMS)


@on_rest
@pytest.mark.parametrize(
    ("rival", "query"),
    [(f"{ADD}; {REFRESH}", SUMS), (create(ROWS, verb="CREATE OR REPLACE"), ROWS)],
    ids=["refresh", "replacement"],
)
def test_a_refresh_that_is_overtaken_does_not_undo_its_rival(lake, rest, rival, query):
    lake.sql(*SOURCE, create(SUMS), ADD)
    waiting = before_next_commit(rest, lambda: lake.sql(rival))
    lake.sql(REFRESH)
    assert not waiting and len(lake.table("v").snapshots()) == 2
    assert_equals_query(lake, query)


@pytest.mark.parametrize("backend", ["rest"])
def test_nothing_new_asks_for_no_data_file_and_writes_nothing(lake, s3):
    lake.sql(*SOURCE, create(SUMS))
    s3.requests.clear()
    assert "`none`" in lake.call("sql", REFRESH).stderr
    assert [request.path for request in s3.requests if ".parquet" in request.path or request.method == "PUT"] == []


def compact(lake) -> None:
    lake.sql(procedure("rewrite_data_files", EVERY_FILE, table="v"))


def append(lake) -> None:
    view = lake.table("v")
    view.append(view.scan().to_arrow())


@pytest.mark.parametrize("backend", ["java"])
@pytest.mark.parametrize(("rival", "strategy"), [(compact, "incremental"), (append, "full")])
def test_a_refresh_does_not_pass_another_commit_blindly(lake, rest, rival, strategy):
    lake.sql(*SOURCE, create(SUMS, "AUTO"), ADD)
    waiting = before_next_commit(rest, lambda: rival(lake))
    assert refresh(lake, SUMS).strategy == strategy
    assert not waiting


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_view_of_a_table_in_another_catalog(lake):
    (lake.folder / "far").mkdir()
    lake.configure(local=lake.keys, far=sqlite_keys(lake.folder / "far"))
    far = "USE far.default"
    lake.sql("CREATE NAMESPACE IF NOT EXISTS far.default", far, *SOURCE, create(SUMS, name="local.default.v"))
    lake.sql(far, ADD, "DELETE FROM t WHERE id = 1", procedure("expire_snapshots", ANY_AGE))
    assert refresh(lake, SUMS.replace("FROM t", "FROM far.default.t")).strategy == "incremental"
