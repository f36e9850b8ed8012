"""`create = true` makes a missing target from what the task writes."""

import json

import pytest
from support.landing import ids_in, land, land_ids
from support.memory_catalog import MemoryCatalog
from support.memory_s3 import OWN, REGION, MemoryS3
from support.proxy import Reply, proxy
from support.tasks import COPY, adding, column_names, failure_of, progress_of, race, run, table_names, task

FILES = {"files": "landing"}
LOAD = task(track=FILES, create=True, sql=COPY)
UPSERT = "MERGE INTO t USING source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN"


@pytest.mark.parametrize(
    ("logic", "row"),
    [
        ({"sql": "INSERT INTO t SELECT n + 1 AS more, id FROM source"}, {"more": 6, "id": 1}),
        ({"sql": "INSERT INTO t (a, b) SELECT * FROM source"}, {"a": 1, "b": 5}),
        ({"sql": adding()}, {"id": 1, "n": 5}),
        ({"sql": f"{UPSERT} INSERT (n, id, note) VALUES (s.n, s.id, 'new')"}, {"n": 5, "id": 1, "note": "new"}),
        ({"component": "builtin:upsert", "target": "t", "on": "id"}, {"id": 1, "n": 5}),
    ],
    ids=["insert", "named-insert", "merge", "named-merge", "component"],
)
def test_the_target_has_the_columns_that_are_written(lake, logic, row):
    land(lake, "a.json", {"id": 1, "n": 5})
    run(lake, task(track=FILES, create=True, **logic))
    assert column_names(lake) == list(row)
    assert lake.pyiceberg_rows() == [tuple(row.values())]


def test_a_column_that_begins_without_nulls_may_have_them_later(lake):
    run(lake, task(create=True, sql="INSERT INTO t SELECT 1 AS id, array(1) AS ids"))
    run(lake, task(create=True, sql="INSERT INTO t SELECT NULL, array(NULL)"))
    assert lake.pyiceberg_rows() == [(1, [1]), (None, [None])]


@pytest.mark.parametrize(
    "settings", [LOAD, task(create=True, sql="INSERT INTO t SELECT 1 AS id")], ids=["tracked", "untracked"]
)
def test_looking_creates_nothing(lake, settings):
    land_ids(lake, 1)
    assert run(lake, settings, "--dry-run")["rows"]["inserted"] == 1
    lake.call("validate", lake.write_workload(settings))
    assert table_names(lake) == []
    assert not [path for path in lake.home.glob("warehouse/**/*") if path.is_file()]


def test_status_counts_the_files_that_wait_for_a_target(lake):
    land_ids(lake, 1, 2)
    assert progress_of(lake, LOAD)["pending_snapshots"] == 2
    assert table_names(lake) == []


def test_logic_that_cannot_be_planned_creates_nothing(lake):
    land_ids(lake, 1)
    wrong = "MERGE INTO t USING source s ON t.missing = s.id WHEN NOT MATCHED THEN INSERT *"
    assert "missing" in failure_of(lake, task(track=FILES, create=True, sql=wrong))
    assert table_names(lake) == []


def test_the_target_waits_for_the_first_file(lake):
    (lake.folder / "landing").mkdir()
    run(lake, LOAD)
    land_ids(lake, 1)
    run(lake, LOAD)
    assert ids_in(lake) == [1]


def test_starting_now_with_no_file_needs_stated_columns(lake):
    (lake.folder / "landing").mkdir()
    assert "`columns`" in failure_of(lake, task(track=FILES | {"start": "now"}, create=True, sql=COPY))
    stated = task(track=FILES | {"start": "now", "columns": "id INT"}, create=True, sql=COPY)
    run(lake, stated)
    land_ids(lake, 1)
    run(lake, stated)
    assert ids_in(lake) == [1]


def test_starting_now_passes_over_only_the_files_of_the_first_run(lake):
    settings = task(track=FILES | {"start": "now"}, create=True, sql=COPY)
    land_ids(lake, 1)
    run(lake, settings)
    land_ids(lake, 2)
    run(lake, settings)
    assert ids_in(lake) == [2]


def test_runs_that_race_create_one_target(lake):
    land_ids(lake, 1)
    race(lake, "run", lake.write_workload(LOAD))
    assert ids_in(lake) == [1]


def test_a_later_task_may_track_a_target_that_is_yet_to_be_made(lake):
    land_ids(lake, 1)
    workload = lake.write_workload(LOAD, task(track={"table": "t"}, create=True, sql="INSERT INTO u SELECT * FROM t"))
    lake.call("validate", workload)
    lake.call("run", workload)
    assert lake.pyiceberg_rows("u") == [(1,)]


def test_a_catalog_that_stages_no_table(make_lake):
    catalog = MemoryCatalog()

    def handle(request):
        if request.method == "POST" and json.loads(request.body).get("stage-create"):
            return Reply.error(400, "InvalidInputException", "Stage create is not supported")
        return catalog.handle(request)

    with proxy("") as rest, proxy("") as s3:
        rest.handle = handle
        s3.handle = MemoryS3().handle
        storage = {"s3.endpoint": s3.uri, "s3.region": REGION}
        credentials = {"s3.access-key-id": OWN.access_key, "s3.secret-access-key": OWN.secret_key}
        lake = make_lake({"type": "rest", "uri": rest.uri} | storage | credentials)
        land_ids(lake, 1)
        run(lake, LOAD, "--dry-run")
        assert table_names(lake) == []
        run(lake, LOAD)
        land_ids(lake, 2)
        run(lake, LOAD)
        assert ids_in(lake) == [1, 2]
