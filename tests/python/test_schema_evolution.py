"""Files that PyIceberg wrote under one schema, read and merged into under another."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.types import IntegerType, LongType, StringType
from support.handmade import local_path
from support.statements import stored_as, upsert, write_properties

POINT = pa.struct([("x", pa.int32()), ("y", pa.string())])
NESTED = pa.schema([("id", pa.int32()), ("s", POINT), ("l", pa.list_(POINT)), ("m", pa.map_(pa.string(), POINT))])
NESTED_ROWS = [
    {"id": 1, "s": {"x": 1, "y": "s"}, "l": [{"x": 2, "y": "l"}, None], "m": {"k": {"x": 3, "y": "m"}}},
    {"id": 2, "s": None, "l": [], "m": {}},
]


def written_by_pyiceberg(lake, mode, rows: pa.Table):
    table = lake.catalog.create_table("default.t", rows.schema, properties=write_properties(2, mode))
    table.append(rows)
    return table


def test_columns_that_swapped_names_keep_their_values(lake, mode):
    table = written_by_pyiceberg(lake, mode, pa.table({"id": [1, 2], "a": ["a1", "a2"], "b": ["b1", "b2"]}))
    for old, new in (("a", "spare"), ("b", "a"), ("spare", "b")):
        table.update_schema().rename_column(old, new).commit()
    assert lake.select("SELECT id, b FROM t WHERE a = 'b1'", "SELECT id FROM t WHERE a = 'a1'") == [[(1, "a1")], []]
    lake.sql("MERGE INTO t USING (SELECT 'b2' AS a) s ON t.a = s.a WHEN MATCHED THEN UPDATE SET b = t.b || '!'")
    assert lake.pyiceberg_rows() == [(1, "a1", "b1"), (2, "a2!", "b2")]


def test_a_column_dropped_and_added_again_is_null_in_old_files(lake, mode):
    table = written_by_pyiceberg(lake, mode, pa.table({"id": [1, 2], "v": ["dropped", "dropped"]}))
    table.update_schema().delete_column("v").commit()
    table.update_schema().add_column("v", StringType()).commit()
    assert lake.select("SELECT * FROM t WHERE v IS NULL", "SELECT * FROM t WHERE v = 'dropped'") == [
        [(1, None), (2, None)],
        [],
    ]
    lake.sql(upsert("(2, 'new')"))
    assert lake.pyiceberg_rows() == [(1, None), (2, "new")]


def test_a_column_added_after_the_last_snapshot_can_be_read_and_set(lake, mode):
    table = written_by_pyiceberg(lake, mode, pa.table({"id": [1, 2]}))
    table.update_schema().add_column("v", StringType()).commit()
    assert lake.rows("SELECT id, v FROM t WHERE v IS NULL") == [(1, None), (2, None)]
    lake.sql(upsert("(1, 'set')"))
    assert lake.pyiceberg_rows() == [(1, "set"), (2, None)]


def test_a_widened_key_still_finds_its_rows_and_its_bucket(lake, mode):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) PARTITIONED BY (bucket(2, id)) {stored_as(2, mode)}")
    lake.table().append(pa.table({"id": pa.array([-3, -2, -1, 7], pa.int32()), "v": ["old"] * 4}))
    lake.table().update_schema().update_column("id", LongType()).commit()
    assert lake.sql(upsert("(-1, 'new'), (4294967303, 'new')")).counts == [(1, 1, 0)]
    assert lake.pyiceberg_rows() == [(-3, "old"), (-2, "old"), (-1, "new"), (7, "old"), (2**32 + 7, "new")]


def test_nested_fields_added_renamed_and_moved_are_found_by_id(lake, mode):
    table = written_by_pyiceberg(lake, mode, pa.Table.from_pylist(NESTED_ROWS, NESTED))
    for parent in (("s",), ("l", "element"), ("m", "value")):
        table.update_schema().rename_column((*parent, "x"), "w").commit()
        table.update_schema().add_column((*parent, "x"), IntegerType()).commit()
    table.update_schema().move_first("s.y").commit()

    s, element, value = ({"w": w, "y": y, "x": None} for w, y in ((1, "s"), (2, "l"), (3, "m")))
    everything, filtered, as_text = lake.select(
        "SELECT * FROM t", "SELECT id FROM t WHERE s.w = 1 AND s.x IS NULL", "SELECT s FROM t WHERE id = 1"
    )
    assert everything == [(1, s, [element, None], {"k": value}), (2, None, [], {})]
    assert filtered == [(1,)]
    assert list(as_text[0][0]) == ["y", "w", "x"]

    lake.sql("MERGE INTO t USING (SELECT 1 AS id) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET t.s.x = t.s.w + 10")
    assert lake.pyiceberg_rows() == [(1, s | {"x": 11}, [element, None], [("k", value)]), (2, None, [], [])]


def test_files_without_field_ids_are_read_through_the_name_mapping_at_any_depth(lake, mode, tmp_path):
    pq.write_table(pa.Table.from_pylist(NESTED_ROWS, NESTED), tmp_path / "plain.parquet")
    table = lake.catalog.create_table("default.t", NESTED, properties=write_properties(2, mode))
    table.add_files([str(tmp_path / "plain.parquet")])
    table.update_schema().rename_column("id", "key").rename_column("s.y", "z").commit()

    s, elements, entries = {"x": 1, "z": "s"}, NESTED_ROWS[0]["l"], NESTED_ROWS[0]["m"]
    assert lake.rows("SELECT * FROM t WHERE key = 1 AND s.z = 's'") == [(1, s, elements, entries)]

    lake.sql("MERGE INTO t USING (SELECT 1 AS key) u ON t.key = u.key WHEN MATCHED THEN UPDATE SET key = 3")
    assert lake.pyiceberg_rows() == [(2, None, [], []), (3, s, elements, list(entries.items()))]


def test_an_initial_default_is_seen_by_filters_keys_and_rewrites(lake, mode):
    lake.sql(
        f"CREATE TABLE t (id INT) {stored_as(3, mode)}",
        "INSERT INTO t VALUES (1), (2)",
        "ALTER TABLE t ADD COLUMN n INT",
        "INSERT INTO t VALUES (3, NULL), (4, 8)",
    )
    # Defaults belong to v3, which PyIceberg cannot write.
    path = local_path(lake.table().metadata_location)
    metadata = json.loads(path.read_text())
    (schema,) = (schema for schema in metadata["schemas"] if schema["schema-id"] == metadata["current-schema-id"])
    schema["fields"][1] |= {"initial-default": 7, "write-default": 9}
    path.write_text(json.dumps(metadata))

    conditions = {"n = 7": [1, 2], "n <> 7": [4], "n < 8": [1, 2], "n IS NULL": [3], "n IS NOT NULL": [1, 2, 4]}
    found = lake.select(*(f"SELECT id FROM t WHERE {condition}" for condition in conditions))
    assert [[row[0] for row in rows] for rows in found] == list(conditions.values())

    lake.sql("""MERGE INTO t USING (VALUES (1, 7), (5, 0)) s(id, n) ON t.id = s.id AND t.n = s.n
                WHEN MATCHED THEN UPDATE SET id = 10 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)""")
    assert lake.pyiceberg_rows() == [(2, 7), (3, None), (4, 8), (5, 9), (10, 7)]
