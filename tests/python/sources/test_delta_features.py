"""Deletion vectors, column mapping, and Delta's types."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from support.delta import load, mirror
from support.delta_log import DeltaLog, add, column, inline_vector, protocol, remove, struct_of
from support.landing import ids_in
from support.tasks import run

VALUES = {
    "flag": pa.array([True]),
    "tiny": pa.array([-128], pa.int8()),
    "small": pa.array([300], pa.int16()),
    "real": pa.array([1.5], pa.float32()),
    "price": pa.array([Decimal("12.50")], pa.decimal128(9, 2)),
    "day": pa.array([date(1969, 12, 31)]),
    "moment": pa.array([datetime(2026, 1, 2, 3, 4, 5, 6, UTC)]),
    "clock": pa.array([datetime(2026, 1, 2, 3, 4, 5, 6)]),
}


@pytest.fixture
def log(lake):
    return DeltaLog(lake.folder / "theirs")


def changes(lake, log, first: int, columns: str = "id") -> list[tuple]:
    return lake.rows(
        f"SELECT _commit_version, _change_type, {columns} FROM table_changes('delta.`{log.folder}`', {first})"
    )


def test_deletion_vectors_that_grow_and_shrink(lake, log):
    file = log.write(pa.table({"id": range(20_000)}))
    small = inline_vector(0, 9_000)
    large = log.stored_vector(0, 9_000, 19_999)
    log.commit(protocol("deletionVectors"), log.metadata(column("id")), add(file))
    log.commit(remove(file), add(file, small))
    run(lake, mirror(log.folder))
    assert set(range(20_000)) - set(ids_in(lake)) == {0, 9_000}

    log.commit(remove(file, small), add(file, large))
    log.commit(remove(file, large), add(file, inline_vector(5, 19_999)))
    run(lake, mirror(log.folder))
    assert ids_in(lake) == [n for n in range(20_000) if n not in (5, 19_999)]
    assert lake.rows(f"SELECT count(*) FROM delta.`{log.folder}` VERSION AS OF 2") == [(19_997,)]
    assert changes(lake, log, 2) == [(2, "delete", 19_999), (3, "delete", 5), (3, "insert", 0), (3, "insert", 9_000)]


def test_an_update_by_a_vector_and_then_the_removal_of_the_file(lake, log):
    file = log.write(pa.table({"id": [1, 2], "n": [0, 0]}))
    log.commit(protocol("deletionVectors"), log.metadata(column("id"), column("n")), add(file))
    run(lake, mirror(log.folder))
    log.commit(add(log.write(pa.table({"id": [2], "n": [5]}))), add(file, inline_vector(1)), remove(file))
    log.commit(remove(file, inline_vector(1)))
    run(lake, mirror(log.folder))
    assert lake.pyiceberg_rows() == [(2, 5)]
    assert changes(lake, log, 2) == [(2, "delete", 1)]


def test_mapped_columns_are_renamed_dropped_and_added_within_a_range(lake, log):
    properties = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "7"}
    key = column("id", number=1)
    city = column("city", "string", 4)
    before = [key, column("old", number=2), column("place", struct_of(city), 3), column("part", "string", 5)]
    first = log.write(pa.table({"col-1": [1], "col-2": [10], "col-3": [{"col-4": "Oslo"}]}), {"col-5": "a"})
    log.commit(
        protocol("columnMapping"), log.metadata(*before, partitions=("part",), properties=properties), add(first)
    )

    place = struct_of(column("zip", number=7), column("town", "string", 4))
    after = [key, column("old", number=6), column("place", place, 3), column("area", "string", 5)]
    log.commit(log.metadata(*after, partitions=("area",), properties=properties))
    second = log.write(
        pa.table({"col-1": [2], "col-6": [20], "col-3": [{"col-7": 7, "col-4": "Rome"}]}), {"col-5": "b"}
    )
    log.commit(add(second))
    log.commit(remove(first))
    assert changes(lake, log, 0, "id, old, place.town, place.zip, area") == [
        (0, "insert", 1, None, "Oslo", None, "a"),
        (2, "insert", 2, 20, "Rome", 7, "b"),
        (3, "delete", 1, None, "Oslo", None, "a"),
    ]
    assert lake.rows(f"SELECT old, place.city, part FROM delta.`{log.folder}` VERSION AS OF 0") == [(10, "Oslo", "a")]


def test_columns_that_are_mapped_by_id_are_found_under_any_name(lake, log):
    fields = [
        pa.field(name, pa.int64(), metadata={"PARQUET:field_id": number}) for name, number in [("x", "2"), ("y", "1")]
    ]
    file = log.write(pa.table([[20], [1]], schema=pa.schema(fields)))
    properties = {"delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "2"}
    metadata = log.metadata(column("id", number=1), column("n", number=2), properties=properties)
    log.commit(protocol("columnMapping"), metadata, add(file))
    run(lake, load(log.folder))
    assert lake.pyiceberg_rows() == [(1, 20)]


def test_a_type_that_is_widened_within_a_range(lake, log):
    file = log.write(pa.table({"id": pa.array([1], pa.int32())}))
    log.commit(protocol("typeWidening"), log.metadata(column("id", "integer")), add(file))
    widened = column("id") | {"metadata": {"delta.typeChanges": [{"fromType": "integer", "toType": "long"}]}}
    log.commit(log.metadata(widened), remove(file), add(log.write(pa.table({"id": [2**40]}))))
    assert changes(lake, log, 0) == [(0, "insert", 1), (1, "delete", 1), (1, "insert", 2**40)]


@pytest.mark.parametrize("partitions", [None, list(VALUES)], ids=["stored", "partitions"])
def test_types(lake, partitions):
    others = {"bytes": pa.array([b"\x00\xff"]), "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int16()))}
    rows = pa.table(VALUES | others)
    write_deltalake(lake.folder / "theirs", rows, partition_by=partitions)
    run(lake, load("theirs"))
    assert lake.table().scan().to_arrow().to_pylist() == rows.to_pylist()


def test_filters_on_partitions(lake):
    folder = lake.folder / "theirs"
    write_deltalake(folder, pa.table({"id": [1, 2, 3], "part": [9, 10, None]}), partition_by=["part"])
    expected = {
        "part > 9": [2],
        "part IS NULL": [3],
        "part <> 9": [2],
        "part = 9 OR id = 3": [1, 3],
        "NOT part <=> 9": [2, 3],
    }
    found = lake.select(*(f"SELECT id FROM delta.`{folder}` WHERE {condition}" for condition in expected))
    assert found == [[(n,) for n in ids] for ids in expected.values()]
