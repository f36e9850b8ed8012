"""The columns of tracked files: stated, remembered and new."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.landing import land, land_ids
from support.tasks import COPY, column_names, failure_of, roll_back, run, task

FIRST = {"id": 1, "place": {"city": "Oslo"}, "items": [{"sku": "a"}]}
WITH_NEW_KEY = {
    "top": {"id": 2, "extra": 5},
    "struct": {"id": 2, "place": {"city": "Rome", "extra": 5}},
    "list": {"id": 2, "items": [{"sku": "b", "extra": 5}]},
}
PATHS = {"top": "extra", "struct": "place.extra", "list": "items[0].extra"}


def load(track: dict | None = None, **keys) -> str:
    return task(**{"track": {"files": "landing"} | (track or {}), "create": True, "sql": COPY} | keys)


def test_stated_columns_give_the_types(lake):
    land(lake, "a.csv", "007;1,50;2026-01-02")
    options = {"header": False, "delimiter": ";", "decimalMark": "comma"}
    run(lake, load({"format": "csv", "options": options, "columns": "code STRING, price DECIMAL(5, 2), day DATE"}))
    assert lake.pyiceberg_rows() == [("007", Decimal("1.50"), date(2026, 1, 2))]


def test_inferred_columns_are_remembered(lake):
    land(lake, "a.csv", "id,code,note", "1,x7,first")
    run(lake, load())
    (lake.folder / "landing/a.csv").unlink()
    land(lake, "b.csv", "code,id", "1.50,2")
    run(lake, load())
    assert lake.pyiceberg_rows() == [(1, "x7", "first"), (2, "1.50", None)]


def test_a_value_that_does_not_fit_a_remembered_type_is_an_error(lake):
    land_ids(lake, 1)
    run(lake, load())
    land(lake, "b.json", {"id": 2.5})
    assert "b.json, line 1" in failure_of(lake, load())


@pytest.mark.parametrize("where", PATHS)
def test_a_new_key_fails_by_default_and_can_then_be_added(lake, where):
    land(lake, "a.json", FIRST)
    run(lake, load())
    land(lake, "b.json", WITH_NEW_KEY[where])
    message = failure_of(lake, load())
    assert "extra" in message and "b.json" in message

    run(lake, load(new_columns="add"))
    land(lake, "c.json", WITH_NEW_KEY[where] | {"id": 3})
    run(lake, load())
    assert lake.rows(f"SELECT id, {PATHS[where]} FROM t") == [(1, None), (2, 5), (3, 5)]


def test_the_error_for_a_new_key_names_the_way_out(lake):
    land_ids(lake, 1)
    run(lake, load())
    land(lake, "b.json", WITH_NEW_KEY["top"])
    assert "new_columns" in failure_of(lake, load())


def test_new_keys_can_be_ignored(lake):
    land(lake, "a.json", FIRST)
    run(lake, load(new_columns="ignore"))
    schema = lake.table().schema()
    land(lake, "b.json", *WITH_NEW_KEY.values())
    run(lake, load(new_columns="ignore"))
    assert lake.table().schema() == schema
    assert lake.rows("SELECT id, place.city, items[0].sku FROM t") == [
        (1, "Oslo", "a"),
        (2, "Rome", None),
        (2, None, "b"),
        (2, None, None),
    ]


def test_new_keys_are_added_to_stated_columns(lake):
    settings = load({"columns": "id STRING"}, new_columns="add")
    land(lake, "a.json", {"id": 1, "city": "Oslo"})
    run(lake, settings)
    land(lake, "b.json", {"ID": 2, "n": 7})
    run(lake, settings)
    assert lake.pyiceberg_rows() == [("1", "Oslo", None), ("2", None, 7)]


def test_a_key_that_begins_empty_can_get_members_later(lake):
    land(lake, "a.json", {"id": 1, "place": None, "tags": []})
    run(lake, load(new_columns="add"))
    land(lake, "b.json", {"id": 2, "place": {"city": "Oslo"}, "tags": ["x"]})
    run(lake, load(new_columns="add"))
    assert lake.rows(
        "SELECT CAST(place AS STRING) LIKE '%Oslo%', CAST(tags AS STRING) LIKE '%x%' FROM t WHERE id = 2"
    ) == [(True, True)]


def test_a_rollback_forgets_the_columns_of_the_undone_files(lake):
    land_ids(lake, 1)
    first = run(lake, load(new_columns="add"))["snapshot"]
    land(lake, "b.json", {"id": 2, "city": "Oslo"})
    run(lake, load(new_columns="add"))
    roll_back(lake, first)
    run(lake, load(new_columns="add"))
    assert lake.pyiceberg_rows() == [(1, None), (2, "Oslo")]


def test_parquet_files_with_columns_in_another_order(lake):
    (lake.folder / "landing").mkdir()
    pq.write_table(pa.table({"id": [1], "city": ["Oslo"]}), lake.folder / "landing/a.parquet")
    run(lake, load(new_columns="add"))
    pq.write_table(pa.table({"n": [7], "id": pa.array([2], pa.int32())}), lake.folder / "landing/b.parquet")
    run(lake, load(new_columns="add"))
    assert lake.pyiceberg_rows() == [(1, "Oslo", None), (2, None, 7)]


def test_metadata_tells_of_the_file_and_is_no_part_of_a_star(lake):
    path = land(lake, "day/a.json", {"id": 1}, modified=1_600_000_000)
    run(lake, load({"as": "orders"}, sql="INSERT INTO t SELECT *, orders._metadata.* FROM orders"))
    assert column_names(lake) == ["id", "file_path", "file_name", "file_size", "file_modification_time"]
    modified = datetime.fromtimestamp(1_600_000_000, UTC)
    assert lake.pyiceberg_rows() == [(1, str(path), "a.json", path.stat().st_size, modified)]


def test_a_component_gets_the_bytes_of_each_binary_file(lake, guest):
    (lake.folder / "guest.wasm").write_bytes(guest)
    contents = {"a.bin": bytes(range(256)), "b.gz": b"\x1f\x8b not gzip"}
    (lake.folder / "landing").mkdir()
    track = {"files": "landing", "format": "binary"}
    query = "SELECT _metadata.file_name AS name, length, content FROM source"
    settings = task(track=track, component="guest.wasm", config={"mode": "echo"}, source=query, target="t", create=True)
    for name, content in contents.items():
        (lake.folder / "landing" / name).write_bytes(content)
        run(lake, settings)
    assert lake.pyiceberg_rows() == [(name, len(content), content) for name, content in contents.items()]
