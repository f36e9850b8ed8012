"""Delta's VACUUM deletes what expiry and the removal of orphans would, under their rules."""

import os
import time
from pathlib import Path

HOUR = 3600


def files_of(lake) -> set[Path]:
    return {path for path in (lake.home / "warehouse/default/t").rglob("*") if path.is_file()}


def plant_orphan(lake, hours_old: int) -> Path:
    orphan = lake.home / f"warehouse/default/t/data/orphan-{hours_old}.parquet"
    orphan.write_text("left behind")
    written = time.time() - hours_old * HOUR
    os.utime(orphan, (written, written))
    return orphan


def test_a_dry_run_lists_just_what_a_real_one_deletes(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT OVERWRITE t VALUES (2)")
    young = plant_orphan(lake, 23)
    old = plant_orphan(lake, 25)
    before = files_of(lake)
    listed = {Path(path.removeprefix("file://")) for (path,) in lake.rows("VACUUM t RETAIN 0 HOURS DRY RUN")}
    assert files_of(lake) == before

    assert lake.rows("VACUUM t RETAIN 0 HOURS") == [(lake.table().location(),)]
    assert before - files_of(lake) == listed
    assert len([path for path in listed if path.suffix == ".parquet"]) == 2
    assert old in listed
    assert young.exists()
    assert lake.rows("SELECT * FROM t") == [(2,)]


def test_the_default_is_a_week(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    young = plant_orphan(lake, 167)
    old = plant_orphan(lake, 169)
    lake.sql("VACUUM t")
    assert young.exists()
    assert not old.exists()


def test_what_a_task_has_not_read_stays(lake):
    task = 'track = { table = "t" }\nsql = "INSERT INTO copy SELECT * FROM t"'
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE copy (id INT)")
    lake.run_task(task)
    lake.sql("INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (3)", "VACUUM t RETAIN 0 HOURS")
    assert len(lake.table().snapshots()) == 3
    lake.run_task(task)
    assert lake.rows("SELECT * FROM copy") == [(1,), (2,), (3,)]
