"""What a full refresh means for the other tasks that write or read its target."""

import pytest
from support.landing import land

from .workloads import CAST, CASTING, FILE, REFRESH, REJECTING, TABLES, TENFOLD, insert, rejected, run, run_all, write


@pytest.fixture
def copied(lake):
    lake.sql(*TABLES, insert((1, "1"), (2, "2")))
    write(lake, CASTING)
    run(lake)


def passing_on(source: str, target: str) -> dict:
    return {"track": {"table": source}, "sql": f"INSERT INTO {target} SELECT * FROM {source}", "create": True}


def test_all_who_write_the_target_start_over(lake, copied):
    lake.sql("CREATE TABLE u AS SELECT 3 AS id, 3 AS n", "CREATE TABLE w AS SELECT 4 AS id, 4 AS n")
    land(lake, "a.json", {"id": 5, "n": 5})
    load = "COPY INTO t FROM 'landing' FILEFORMAT = JSON"
    write(lake, CASTING, passing_on("u", "t"))
    other = write(lake, passing_on("w", "t"), file="other.toml", name="other")
    for flags in [[], [REFRESH], [REFRESH, "--task", "task1"]]:
        reports = run_all(lake, *flags)
        assert not flags or "start over" in " ".join(reports[0]["notices"])
        run(lake, file=other)
        lake.sql(load)
        run_all(lake)
        assert lake.pyiceberg_rows() == [(n, n) for n in range(1, 6)]


def test_a_copy_into_before_the_tracked_task_keeps_its_rows(lake, copied):
    land(lake, "a.json", {"id": 3, "n": 3})
    tasks = [{"name": "load", "sql": "COPY INTO t FROM 'landing' FILEFORMAT = JSON"}, CASTING | {"name": "task0"}]
    write(lake, *tasks)
    run_all(lake)
    assert "Put that task after this one" in lake.call("run", FILE, REFRESH, status=1).stderr
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 3)]
    write(lake, *reversed(tasks))
    run_all(lake, REFRESH)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 2), (3, 3)]


def test_a_task_takes_along_those_downstream_and_no_others(lake, copied):
    aside = passing_on("source", "aside")
    write(lake, CASTING, passing_on("t", "u"), aside, passing_on("u", "w"))
    run_all(lake)
    write(lake, TENFOLD, passing_on("t", "u"), aside, passing_on("u", "w"))
    assert [report["name"] for report in run_all(lake, REFRESH, "--task", "task0")] == ["task0", "task1", "task3"]
    assert {report["write_state"] for report in run_all(lake)} == {"unchanged"}
    assert lake.pyiceberg_rows("w") == [(1, 10), (2, 20)]
    assert len(lake.table("aside").snapshots()) == 1


def test_a_reader_in_another_workload_follows_or_is_told_to_refresh(lake, copied):
    mirror = {"track": {"table": "t", "reads": "changes"}, "component": "builtin:cdc", "target": "m", "on": "id"}
    readers = write(lake, mirror | {"create": True}, passing_on("t", "u"), file="readers.toml", name="readers")
    run_all(lake, file=readers)
    lake.sql("DELETE FROM source WHERE id = 1")
    write(lake, TENFOLD)
    run(lake, REFRESH)
    assert REFRESH in run_all(lake, file=readers, status=1)[1]["error"]["message"]
    assert lake.pyiceberg_rows("m") == [(2, 20)]


def test_the_tasks_earlier_rejects_go_and_those_of_others_stay(lake):
    lake.sql(*TABLES, insert((1, "x"), (2, "y")))
    other = CASTING | REJECTING | {"sql": CAST.replace("INTO t", "INTO u"), "create": True}
    write(lake, CASTING | REJECTING, other)
    run_all(lake)
    lake.sql("UPDATE source SET v = '1' WHERE id = 1")
    run(lake, REFRESH, "--task", "task0")
    assert rejected(lake) == [(1, "x"), (2, "y"), (2, "y")]
    lake.sql("UPDATE source SET v = '2' WHERE id = 2")
    run(lake, REFRESH, "--task", "task0")
    assert rejected(lake) == [(1, "x"), (2, "y")]
