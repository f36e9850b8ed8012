"""An erasure names what holds it back, and is finished by asking again."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.handmade import data_file
from support.tasks import run, task
from support.upkeep import age_files, needed_files, stored_files

from pipelines.erasure import SECRET, erase, obstacles, traces, traces_in


@pytest.fixture(autouse=True)
def table(lake):
    lake.sql("CREATE TABLE t (id BIGINT, a STRING)", f"INSERT INTO t VALUES (1, 'x'), (2, '{SECRET}')")


@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_a_reference(lake, kind):
    lake.sql(f"ALTER TABLE t CREATE {kind} audit")
    assert f"{kind} `audit`" in obstacles(lake)
    assert lake.select("SELECT id FROM t", "SELECT id FROM t VERSION AS OF 'audit'") == [[(1,)], [(1,), (2,)]]
    assert f"{kind} `audit`" in obstacles(lake)
    lake.sql(f"ALTER TABLE t DROP {kind} audit")
    erase(lake)
    assert traces(lake) == []


def test_a_branch_that_grew_from_a_clean_head_and_has_the_rows(lake):
    erase(lake)
    lake.sql("ALTER TABLE t CREATE BRANCH audit", f"INSERT INTO t.branch_audit VALUES (2, '{SECRET}')")
    assert "branch `audit`" in obstacles(lake)


def test_a_reader_gets_the_deletion_first(lake):
    mirror = task(track={"table": "t", "reads": "changes"}, component="builtin:cdc", target="s", on="id", create=True)
    run(lake, mirror)
    assert "task0" in obstacles(lake)
    run(lake, mirror)
    assert lake.rows("SELECT * FROM s") == [(1, "x")]
    erase(lake)
    assert traces(lake) == []
    lake.sql("INSERT INTO t VALUES (3, 'y')")
    run(lake, mirror)
    assert lake.rows("SELECT * FROM s") == [(1, "x"), (3, "y")]


def test_a_young_orphan(lake):
    data_file(lake.table(), [(2, SECRET)])
    assert "serac.orphans.min-age-ms" in obstacles(lake)
    age_files(*stored_files(lake.table()) - needed_files(lake.table()), days=2)
    erase(lake)
    assert traces(lake) == []


def test_a_file_that_was_added_in_place_is_named_and_left_alone(lake):
    path = lake.folder / "outside/rows.parquet"
    path.parent.mkdir()
    pq.write_table(pa.table({"id": [3, 4], "a": [SECRET, "y"]}), path)
    lake.table().add_files([f"file://{path}"])
    assert str(path) in obstacles(lake)
    assert (traces(lake), traces_in(path.parent)) == ([], ["rows.parquet"])
    assert lake.rows("SELECT * FROM t") == [(1, "x"), (4, "y")]
