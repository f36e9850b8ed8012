"""A workload's `[maintenance]` keeps its tables small, and touches no history unasked."""

import random
import tomllib

import pytest
from support.seeds import seeds
from support.tasks import kill_midway
from support.upkeep import age_files, age_snapshots, data_files, metadata_files, set_properties, stored_files

from .workloads import (
    CASTING,
    FILE,
    REJECTING,
    TABLES,
    insert,
    mend,
    rejected,
    retry,
    run,
    run_all,
    state_of,
    validate,
    write,
)

pytest_plugins = ["support.postgres_source"]

ALWAYS = {"keep_snapshots": 2, "every": "0s"}
WRITTEN = {"expire_after": "1h", "keep_snapshots": 100}


@pytest.fixture
def tables(lake):
    lake.sql(*TABLES)


def snapshots(lake, name: str = "t") -> int:
    return len(lake.table(name).snapshots())


def fill(lake, commits: int) -> None:
    lake.sql(*(insert((-1, n), table="t") for n in range(commits)))


def test_a_run_compacts_expires_and_removes_old_orphans(lake, tables):
    fill(lake, 9)
    folder = next(iter(stored_files(lake.table()))).parent
    old, young = folder / "old.parquet", folder / "young.parquet"
    old.touch(), young.touch()
    age_files(old, days=4)
    lake.sql(insert((1, "1")), insert((2, "2")), insert((3, "3")))
    write(lake, CASTING, maintenance=ALWAYS)
    before = state_of(lake)
    validate(lake)
    run(lake, "--dry-run")
    assert state_of(lake) == before

    assert run(lake)["notices"] == []
    assert (snapshots(lake), len(data_files(lake.table())), old.exists(), young.exists()) == (2, 1, False, True)
    assert snapshots(lake, "source") == 3
    lake.sql(insert((4, "4")))
    run(lake)
    assert lake.pyiceberg_rows() == [*((-1, n) for n in range(9)), *((n, n) for n in range(1, 5))]


@pytest.mark.parametrize(("limit", "earlier"), [(None, 5), (9, 9)])
def test_few_metadata_files_outlast_an_expiry_unless_the_table_says_how_many(lake, tables, limit, earlier):
    if limit:
        lake.sql(set_properties({"write.metadata.previous-versions-max": limit}))
    fill(lake, 9)
    lake.sql(insert((1, "1")))
    write(lake, CASTING, maintenance=ALWAYS)
    run(lake)
    assert (len(lake.table().metadata.metadata_log), len(metadata_files(lake.table()))) == (earlier, earlier + 1)
    assert run(lake)["write_state"] == "unchanged"


def test_it_waits_until_it_is_due_and_an_idle_run_does_it_then(lake, tables):
    lake.sql(insert((1, "1")))
    write(lake, CASTING, maintenance={"keep_snapshots": 1, "every": "1h"})
    run(lake)
    fill(lake, 3)
    before = state_of(lake)
    run(lake)
    assert state_of(lake) == before
    lake.sql(set_properties({"serac.maintenance.last-ms": 0}))
    assert run(lake)["write_state"] == "unchanged"
    assert snapshots(lake) == 1
    assert run(lake)["rows"]["read"] == 0


def test_with_no_period_snapshots_go_once_there_are_many(lake, tables):
    lake.sql(insert((1, "1")))
    write(lake, CASTING, maintenance={"keep_snapshots": 3})
    run(lake)
    fill(lake, 21)
    run(lake)
    assert snapshots(lake) == 22
    fill(lake, 1)
    run(lake)
    assert snapshots(lake) == 3


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        (None, 5),
        ({"maintenance": {}}, 5),
        ({"maintenance": {"expire_after": "1d"}}, 2),
        ({"maintenance": {"expire_after": "1d", "keep_snapshots": 3}}, 3),
    ],
)
def test_only_the_history_that_was_named_goes(lake, tables, keys, kept):
    fill(lake, 3)
    age_snapshots(lake.table(), days=6)
    lake.sql(insert((0, 0), table="t"), insert((1, "1")))
    write(lake, CASTING, **keys or {})
    run(lake)
    assert snapshots(lake) == kept


def test_expiry_waits_for_a_task_downstream(lake, tables):
    later = {"track": {"table": "t"}, "sql": "INSERT INTO u TABLE t", "create": True}
    write(lake, CASTING, later, maintenance={"keep_snapshots": 1, "every": "0s"})
    for n in range(3):
        lake.sql(insert((n, str(n))))
        run(lake, "--task=task0")
    run_all(lake)
    for n in range(3, 10):
        lake.sql(insert((n, str(n))))
        run(lake, "--task=task0")
    run_all(lake)
    run_all(lake)
    assert lake.pyiceberg_rows("u") == [(n, n) for n in range(10)]
    assert snapshots(lake) <= 2


@pytest.mark.parametrize("seed", seeds(1))
def test_rows_and_rejects_stay_whole_when_maintenance_is_killed(lake, tables, seed):
    chance = random.Random(seed)
    write(lake, CASTING | REJECTING, maintenance={"keep_snapshots": 1, "every": "0s"})
    for n in range(10):
        lake.sql(insert((n, str(n)), (n, "x")))
        kill_midway(lake, chance, ("run", FILE), ("run", FILE), files=30)
    lake.sql(insert((10, "10"), (10, "x")))
    run(lake)
    assert rejected(lake) == [(n, "x") for n in range(11)]
    assert snapshots(lake, "bad") <= 2
    lake.sql(mend("x", "-1"))
    retry(lake)
    run(lake)
    assert lake.pyiceberg_rows() == [(n, value) for n in range(11) for value in (-1, n)]
    assert rejected(lake) == []


def test_a_failure_is_a_notice(lake, tables):
    fill(lake, 9)
    path = data_files(lake.table())[0].file_path.removeprefix("file://")
    (lake.folder / path).write_bytes(b"torn")
    lake.sql(insert((1, "1")))
    write(lake, CASTING, maintenance=ALWAYS)
    report = run(lake)
    assert report["write_state"] == "published" and "maintenance" in " ".join(report["notices"])


def test_large_metadata_that_nothing_expires_gives_a_notice(lake, tables):
    lake.sql(insert((1, "1")))
    write(lake, CASTING)
    assert run(lake)["notices"] == []
    lake.table().transaction().set_properties(padding="x" * 2**20).commit_transaction()
    lake.sql(insert((2, "2")))
    assert "[maintenance]" in " ".join(run(lake)["notices"])


def test_a_wrong_section_is_refused(lake, tables):
    for key, value in [("expire_after", "soon"), ("keep_snapshots", 0), ("evry", "1h")]:
        write(lake, CASTING, maintenance={key: value})
        assert key in validate(lake, status=1)


def test_a_new_project_has_the_section(lake):
    for language in ("rust", "python"):
        lake.call("new", f"in-{language}", "--lang", language)
        files = [tomllib.loads(file.read_text()) for file in (lake.folder / f"in-{language}").glob("*.toml")]
        assert [file["maintenance"] for file in files if "task" in file] == [WRITTEN]


def test_a_mirror_has_the_section_and_survives_it(lake, db):
    lake.call("mirror", db.url, "--into", "shop")
    [file] = lake.folder.glob("*.toml")
    assert tomllib.loads(file.read_text())["maintenance"] == WRITTEN
    file.write_text(file.read_text().replace('expire_after = "1h"', 'every = "0s"').replace("= 100", "= 1"))
    lake.environment["PGPASSWORD"] = db.server.password
    for n in range(3):
        db.sql(f"UPDATE accounts SET n = n + 1 WHERE id > {n}")
        assert run(lake, file=file.name)["notices"] == []
    assert lake.rows("SELECT id, n, md5(doc) FROM shop.accounts") == db.rows()
    assert len(lake.catalog.load_table("shop.accounts").snapshots()) == 1
