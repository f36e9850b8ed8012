"""A CALL as a task, and `serac maintain`."""

import json

import pytest
from support.upkeep import data_files, inserts, procedure

from .workloads import FILE, TABLES, TRACK, run_all, state_of, validate, write


def test_a_call_is_a_task_that_only_a_real_run_makes(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", *inserts(*range(5)))
    expire = procedure("expire_snapshots", "older_than => now()", "retain_last => :kept")
    write(lake, {"sql": "OPTIMIZE t"}, {"sql": expire}, vars={"kept": 1})
    before = state_of(lake)
    validate(lake)
    run_all(lake, "--dry-run")
    assert state_of(lake) == before

    reports = run_all(lake)
    assert [report["write_state"] for report in reports] == ["published", "published"]
    assert "rewritten_data_files_count" in " ".join(reports[0]["notices"])
    assert (len(lake.table().snapshots()), len(data_files(lake.table()))) == (1, 1)
    assert [report["write_state"] for report in run_all(lake)] == ["unchanged", "unchanged"]
    lake.call("status", FILE)


def test_a_call_that_cannot_be_made_is_not_valid(lake):
    lake.sql(*TABLES)
    for keys, cause in [
        ({"sql": procedure("expire_snapshot")}, "expire_snapshot"),
        ({"sql": procedure("expire_snapshots", table="nope")}, "nope"),
        ({"sql": procedure("expire_snapshots", "keep => 1")}, "keep"),
        ({"sql": "VACUUM t", "track": TRACK}, "track"),
    ]:
        write(lake, keys)
        assert cause in validate(lake, status=1)


@pytest.mark.parametrize(
    ("arguments", "expired"),
    [(["t"], ["default.t"]), (["--namespace=more"], ["more.t"]), (["--all"], ["default.t", "default.u", "more.t"])],
)
def test_the_command_takes_a_table_a_namespace_or_all(lake, arguments, expired):
    names = ["default.t", "default.u", "more.t"]
    for name in names:
        lake.sql(
            "CREATE NAMESPACE IF NOT EXISTS more",
            f"CREATE TABLE {name} (id INT, v STRING)",
            *inserts(1, 2, 3, table=name),
        )
    lake.call("maintain", *arguments)
    assert {len(lake.catalog.load_table(name).snapshots()) for name in names} == {3}

    done = lake.call("maintain", *arguments, "--keep-snapshots=1", "--format=jsonl")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["table"].removeprefix("local."), row["expired_snapshots_count"]) for row in rows] == [
        (name, 2) for name in expired
    ]
    assert [name for name in names if len(lake.catalog.load_table(name).snapshots()) == 1] == expired
