"""COPY INTO loads each file once. `serac load` and read_files take the same locations, and keep no record."""

import pytest
from support.landing import Bucket, ids_in, land, land_ids, lines
from support.proxy import Reply, proxy
from support.tasks import race, roll_back, table_names

CREATE = "CREATE TABLE t (id BIGINT)"
COPY = "COPY INTO t FROM 'landing' FILEFORMAT = JSON"
FORCE = "COPY_OPTIONS ('force' = 'true')"


@pytest.fixture(autouse=True)
def target(lake):
    lake.sql(CREATE)
    land_ids(lake, 1, 2)


def test_each_file_is_loaded_once_however_it_is_named(lake):
    lake.sql(COPY, COPY)
    land_ids(lake, 0)
    lake.sql(
        COPY.replace("landing", f"file://{lake.folder}/landing/*.json"), COPY.replace("landing", "./landing/1.json")
    )
    assert ids_in(lake) == [0, 1, 2]


def test_statements_that_race_load_each_file_once(lake):
    race(lake, "sql", COPY)
    land_ids(lake, 3)
    race(lake, "sql", COPY)
    assert ids_in(lake) == [1, 2, 3]


def test_force_loads_files_again_and_records_them(lake):
    lake.sql(COPY)
    land_ids(lake, 3)
    lake.sql(f"{COPY} {FORCE}", COPY)
    assert ids_in(lake) == [1, 1, 2, 2, 3]


def test_a_changed_file_is_an_error_until_it_is_forced(lake):
    lake.sql(COPY)
    land(lake, "1.json", {"id": 10})
    assert "1.json has changed" in lake.error_of(COPY)
    lake.sql(f"{COPY} FILES = ('1.json') {FORCE}", COPY)
    assert ids_in(lake) == [1, 2, 10]


def test_files_and_pattern_choose_among_the_files(lake):
    land_ids(lake, 3, 4, 5)
    lake.sql(f"{COPY} FILES = ('1.json', '3.json')")
    assert ids_in(lake) == [1, 3]
    lake.sql(f"{COPY} PATTERN = '[345].json'")
    assert ids_in(lake) == [1, 3, 4, 5]
    assert "9.json" in lake.error_of(f"{COPY} FILES = ('2.json', '9.json')")


def test_files_below_hive_folders_keep_their_values(lake):
    land(lake, "day=7/a.json", {"id": 3})
    land(lake, "day=8/a.json", {"id": 4})
    lake.sql("ALTER TABLE t ADD COLUMN day INT", f"{COPY} FILES = ('day=7/a.json')", f"{COPY} PATTERN = 'day=8/*.json'")
    assert lake.pyiceberg_rows() == [(3, 7), (4, 8)]


def test_merge_schema_adds_columns(lake):
    land(lake, "3.json", {"id": 3, "city": "Oslo"})
    assert "city" in lake.error_of(COPY)
    lake.sql(f"{COPY} FORMAT_OPTIONS ('mergeSchema' = 'true') COPY_OPTIONS ('mergeSchema' = 'true')")
    assert lake.pyiceberg_rows() == [(1, None), (2, None), (3, "Oslo")]


def test_a_rollback_makes_the_later_files_new_again(lake):
    lake.sql(COPY)
    first = lake.table().metadata.current_snapshot_id
    land_ids(lake, 3)
    lake.sql(COPY)
    roll_back(lake, first)
    lake.sql(COPY)
    assert ids_in(lake) == [1, 2, 3]


def test_truncate_keeps_the_record(lake):
    lake.sql(COPY, "TRUNCATE TABLE t")
    land_ids(lake, 3)
    lake.sql(COPY)
    assert ids_in(lake) == [3]


@pytest.mark.parametrize("replacement", ["(id BIGINT)", "AS SELECT id FROM range(0)"])
def test_a_replaced_table_gets_all_files(lake, replacement):
    lake.sql(COPY, f"CREATE OR REPLACE TABLE t {replacement}", COPY, COPY)
    assert ids_in(lake) == [1, 2]


def test_a_dropped_table_takes_its_record_along(lake):
    lake.sql(COPY, "DROP TABLE t")
    assert table_names(lake) == []


def test_load_appends_folders_and_globs_each_time(lake):
    lake.call("load", "t", "landing", "landing/1.json")
    lake.call("load", "t", "landing/[2-9].json")
    assert ids_in(lake) == [1, 2, 2]
    assert table_names(lake) == ["t"]


def test_a_glob_that_matches_nothing_is_an_error_for_load(lake):
    assert "*.csv" in lake.call("load", "t", "landing/*.csv", status=1).stderr


def check_location(lake, location: str) -> None:
    """The location must hold one row, with the id 7."""
    copy = COPY.replace("landing", location)
    assert lake.sql(copy, copy, queries=[f"SELECT * FROM read_files('{location}')"]).results == [[{"id": 7}]]
    assert ids_in(lake) == [7]
    lake.call("load", "u", location)
    assert lake.pyiceberg_rows("u") == [(7,)]


@pytest.mark.parametrize("below", ["day", "*/*.json", "day/a.json"])
def test_locations_in_a_bucket(lake, seaweed, below):
    bucket = Bucket(lake, seaweed)
    bucket.put("day/a.json", lines({"id": 7}))
    bucket.put("day2/b.txt", lines({"id": 8}))
    check_location(lake, f"{bucket.url}/{below}")


def test_a_file_on_the_web(lake):
    with proxy("") as web:
        web.handle = lambda request: Reply(200, lines({"id": 7})) if request.path == "/a.json" else Reply(404)
        check_location(lake, f"{web.uri}/a.json?token=secret")
        message = lake.error_of(COPY.replace("landing", f"{web.uri}/b.json"))
    assert "b.json" in message and "404" in message
    [journal] = set(table_names(lake)) - {"t", "u"}
    assert "secret" not in str(lake.pyiceberg_rows(journal))
