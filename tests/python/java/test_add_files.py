"""Spark and Serac read the same rows from the files that `add_files` takes, and it refuses the rest."""

import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.audit import live_entries

from .steps import assert_both_read, call, compact, expire, path_of

NULL = "__HIVE_DEFAULT_PARTITION__"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def write(path: Path, columns: dict, **options) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def add(source: Path | str, *arguments: str) -> str:
    return call("add_files", "t", f"source_table => '`parquet`.`{source}`'", *arguments)


def test_sparks_own_partitioned_output(lake, spark, source, version):
    rows = """VALUES (1, 'a/b=c 100%', DATE '2026-01-31', TIMESTAMP '1950-01-01 00:00:00'),
                     (2, NULL, DATE '1969-12-31', NULL), (3, 'plain', NULL, TIMESTAMP '2300-01-01 01:02:03.5')
              AS r(id, s, d, at)"""
    spark.session.sql(f"SELECT * FROM {rows}").write.partitionBy("s", "d").parquet(str(source))
    lake.sql(
        "CREATE TABLE t (id BIGINT, s STRING, d DATE, at TIMESTAMP, missing INT) PARTITIONED BY (s, d) "
        f"TBLPROPERTIES ('format-version' = '{version}')"
    )
    assert lake.sql(queries=[add(source)]).results == [[{"added_files_count": 3, "changed_partition_count": 3}]]
    texts = "id, s, CAST(d AS STRING) AS d, CAST(at AS STRING) AS at"
    expected = spark.rows(f"SELECT {texts}, NULL FROM {rows}")
    assert_both_read(lake, spark, f"SELECT {texts}, missing FROM t", expected)
    assert_both_read(lake, spark, "SELECT id FROM t WHERE s IS NULL OR d = DATE '2026-01-31'", [(1,), (2,)])


def test_types_and_nested_columns_through_a_rename_and_a_delete(lake, spark, source, mode):
    columns = {
        "id": pa.array([1, -2], pa.int32()),
        "x": pa.array([0.5, float("nan")], pa.float32()),
        "amount": pa.array([Decimal("1.50"), Decimal("-7.25")], pa.decimal128(5, 2)),
        "at": pa.array([datetime(2026, 1, 1, tzinfo=UTC), None], pa.timestamp("us", "UTC")),
        "s": [{"list": [1, None], "name": "é" * 40}, None],
        "m": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int32())),
    }
    write(source / "a.parquet", columns, row_group_size=1)
    (source / "_SUCCESS").write_text("done")
    lake.sql(
        "CREATE TABLE t (id BIGINT NOT NULL, x DOUBLE, amount DECIMAL(20, 2), at TIMESTAMP, "
        "s STRUCT<name: STRING, list: ARRAY<BIGINT>>, m MAP<STRING, INT>) "
        f"TBLPROPERTIES ('write.delete.mode' = '{mode}')",
        add("source"),
        "ALTER TABLE t RENAME COLUMN id TO key",
    )
    query = "SELECT key, s.list, size(m) AS entries FROM t"
    assert_both_read(lake, spark, query, [(-2, None, 0), (1, [1, None], 1)])
    for condition in ("key < -1", "isnan(x)", "amount < 0", "at IS NULL", "s.name IS NULL"):
        assert_both_read(lake, spark, f"SELECT key FROM t WHERE {condition}", [(-2,)])
    assert_both_read(lake, spark, f"SELECT key FROM t WHERE s.name = '{'é' * 40}'", [(1,)])
    lake.sql("DELETE FROM t WHERE key = -2")
    assert_both_read(lake, spark, query, [(1, [1, None], 1)])


INSTANT = datetime(1969, 12, 31, 23, 59, 58, 500)
INT96 = {"use_deprecated_int96_timestamps": True}
STORED_FORMS = [
    ("INT", pa.array([-5], pa.int8()), {}, "-5"),
    ("INT", pa.array([-5], pa.int16()), {}, "-5"),
    ("BIGINT", pa.array([-5], pa.int32()), {}, "-5"),
    ("DOUBLE", pa.array([0.5], pa.float32()), {}, "0.5"),
    ("DECIMAL(20, 2)", pa.array([Decimal("-1.25")], pa.decimal128(5, 2)), {}, "-1.25"),
    ("DECIMAL(20, 2)", pa.array([Decimal("-1.25")], pa.decimal128(5, 2)), {"store_decimal_as_integer": True}, "-1.25"),
    ("DECIMAL(12, 2)", pa.array([Decimal("-1.25")], pa.decimal128(5, 2)), {"store_decimal_as_integer": True}, "-1.25"),
    ("BINARY", pa.array(["é".encode()]), {}, "é"),
    ("TIMESTAMP", pa.array([INSTANT]), INT96, "1969-12-31 23:59:58.0005"),
    ("TIMESTAMP_NTZ", pa.array([INSTANT]), INT96, "1969-12-31 23:59:58.0005"),
    ("TIMESTAMP_NTZ", pa.array([INSTANT]), {}, "1969-12-31 23:59:58.0005"),
]


@pytest.mark.parametrize(("column", "values", "options", "text"), STORED_FORMS)
def test_each_form_that_is_taken_is_read_and_filtered_alike(lake, spark, source, column, values, options, text):
    write(source / "plain.parquet", {"v": values}, use_dictionary=False, **options)
    write(source / "dictionary.parquet", {"v": values}, **options)
    lake.sql(f"CREATE TABLE t (v {column})", add(source))
    for condition in ("true", f"v = CAST('{text}' AS {column})"):
        assert_both_read(lake, spark, f"SELECT CAST(v AS STRING) FROM t WHERE {condition}", [(text,)] * 2)


def test_the_manifest_has_counts_and_bounds_in_the_tables_types(lake, source):
    write(source / "a.parquet", {"s": ["b", None, "a"], "id": pa.array([5, -1, 3], pa.int32())}, row_group_size=2)
    lake.sql("CREATE TABLE t (id BIGINT, s STRING)", add(source / "a.parquet"))
    [entry] = live_entries(lake.table())
    file = entry.data_file
    assert (file.record_count, file.file_size_in_bytes) == (3, (source / "a.parquet").stat().st_size)
    assert dict(file.null_value_counts) == {1: 0, 2: 1}
    assert dict(file.lower_bounds) == {1: (-1).to_bytes(8, "little", signed=True), 2: b"a"}
    assert dict(file.upper_bounds) == {1: (5).to_bytes(8, "little"), 2: b"b"}


def test_a_filter_takes_some_partitions(lake, spark, source):
    for number, folder in enumerate(["k=01/p=1.5", "k=1/p=2", "k=2/p=1.50", f"k={NULL}/p=2"]):
        write(source / folder / "a.parquet", {"id": [number]})
    lake.sql("CREATE TABLE t (id BIGINT, k INT, p DECIMAL(3, 2)) PARTITIONED BY (p, k)")
    assert lake.rows(add(source, "partition_filter => map('k', '1')")) == [(2, 2)]
    lake.sql(add(source, f"partition_filter => map('K', '{NULL}', 'p', '2.00')"))
    query = "SELECT id, k, CAST(p AS STRING) AS p FROM t"
    assert_both_read(lake, spark, query, [(0, 1, "1.50"), (1, 1, "2.00"), (3, None, "2.00")])
    assert "matches `partition_filter`" in lake.error_of(add(source, "partition_filter => map('k', '9')"))
    assert "not partitioned by `id`" in lake.error_of(add(source, "partition_filter => map('id', '1')"))


def test_a_file_may_repeat_its_folders_value(lake, spark, source):
    write(source / "k=1/a.parquet", {"id": [1], "k": pa.array([1], pa.int32())})
    lake.sql("CREATE TABLE t (id BIGINT, k BIGINT) PARTITIONED BY (k)", add(source))
    assert_both_read(lake, spark, "SELECT * FROM t", [(1, 1)])


FOREIGN_ID = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "9"})])
BY_K = "(id BIGINT, k INT) PARTITIONED BY (k)"
REFUSALS = [
    ("(id INT)", "a", {"id": [1]}, "`id` is Int64, and the table's is int"),
    ("(id BIGINT)", "a", {"id": pa.array([1], pa.int16())}, "`id` is Int16"),
    ("(s STRING)", "a", {"s": [b"bytes"]}, "`s` is Binary"),
    ("(id BIGINT)", "a", {"id": pa.array([1], pa.uint64())}, "`id` is UInt64"),
    ("(at TIMESTAMP)", "a", {"at": pa.array([1], pa.timestamp("ns", "UTC"))}, "the table's is timestamptz"),
    ("(at TIMESTAMP)", "a", {"at": pa.array([1], pa.timestamp("us"))}, "the table's is timestamptz"),
    ("(p DECIMAL(9, 2))", "a", {"p": [Decimal("1.234")]}, "the table's is decimal"),
    ("(s STRUCT<d: INT>)", "a", {"s": [{"d": date(2026, 1, 1)}]}, "`s.d` is Date32"),
    ("(id BIGINT)", "a", {"ID": [1]}, "no column `ID`"),
    ("(id BIGINT NOT NULL)", "a", {"id": [1, None]}, "`id` is NOT NULL"),
    ("(id BIGINT, k INT NOT NULL)", "a", {"id": [1]}, "no value for `k`"),
    ("(id BIGINT)", "a", pa.table({"id": [1]}, FOREIGN_ID), "field ids of its own"),
    ("(id BIGINT)", "k=1/a", {"id": [1]}, "not partitioned by `k`"),
    ("(id BIGINT)", "sub/a", {"id": [1]}, "folder `sub`"),
    (BY_K, "a", {"id": [1]}, "no folder `k=value`"),
    (BY_K, "k=x/a", {"id": [1]}, "`x` is no value of `k`"),
    (BY_K, "k=1/a", {"id": [1], "k": pa.array([2], pa.int32())}, "has the column `k` too"),
    ("(id BIGINT, k INT NOT NULL) PARTITIONED BY (k)", f"k={NULL}/a", {"id": [1]}, "no value for `k`"),
    ("(id BIGINT, k DECIMAL(3, 1)) PARTITIONED BY (k)", "k=1.25/a", {"id": [1]}, "`1.25` is no value of `k`"),
    ("(id BIGINT) PARTITIONED BY (bucket(2, id))", "id_bucket=1/a", {"id": [1]}, "transform bucket[2]"),
]


@pytest.mark.parametrize(("definition", "path", "columns", "reason"), REFUSALS, ids=[case[-1] for case in REFUSALS])
def test_a_file_that_would_be_misread_is_refused(lake, source, definition, path, columns, reason):
    write(source / path, columns)
    assert reason in lake.error_of(f"CREATE TABLE t {definition}", add(source))
    assert lake.table().current_snapshot() is None


def test_a_folder_is_not_taken_in_part(lake, source):
    write(source / "a.parquet", {"id": [1]})
    lake.sql("CREATE TABLE t (id BIGINT)")
    (source / "notes.txt").write_text("this is no Parquet file")
    assert "notes.txt" in lake.error_of(add(source))
    (source / "notes.txt").unlink()
    (source / "b.parquet").symlink_to(source / "a.parquet")
    assert "symbolic link" in lake.error_of(add(source))
    assert lake.table().current_snapshot() is None


def test_the_files_of_a_table_are_refused(lake, source):
    lake.sql("CREATE TABLE t AS SELECT 1L AS id", "CREATE TABLE other AS SELECT 2L AS id")
    assert "overlaps the folders" in lake.error_of(add(f"{lake.table().location()}/data"))
    other = lake.table("other").location()
    for place in (other, f"{other}/data"):
        assert "belong to an Iceberg table" in lake.error_of(add(place))
    write(source / "k=1/a.parquet", {"id": [1]})
    (source / "_delta_log").mkdir()
    (source / "_delta_log/00000000000000000000.json").write_text("{}")
    for place in (source, source / "k=1"):
        assert "belong to a Delta Lake table" in lake.error_of(add(place))


def test_a_copy_of_a_file_with_the_tables_ids_is_taken(lake, spark, source):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id, array(2) AS list, map('k', 3) AS m")
    shutil.copytree(path_of(lake.table().location()) / "data", source)
    lake.sql(add(source))
    assert_both_read(lake, spark, "SELECT id, list, m['k'] AS k FROM t", [(1, [2], 3)] * 2)


@pytest.mark.parametrize("check", ["true", "false"])
def test_no_file_is_added_twice(lake, spark, source, check):
    write(source / "a.parquet", {"id": [1]})
    lake.sql("CREATE TABLE t (id BIGINT)")
    spark.sql(add(source))
    assert "already has the file" in lake.error_of(add(source, f"check_duplicate_files => {check}"))
    assert lake.rows("SELECT * FROM t") == [(1,)]


@pytest.mark.parametrize(
    ("rival", "outcome"),
    [
        ("INSERT INTO t VALUES (2)", [(1,), (2,)]),
        ("ALTER TABLE t ADD COLUMN later INT", [(1,)]),
        ("ALTER TABLE t RENAME COLUMN id TO key", "no column `id`"),
        (add("SOURCE"), "already has the file"),
    ],
    ids=["insert", "new column", "rename", "the same files"],
)
def test_the_checks_are_made_again_after_another_commit(lake, spark, source, before_commit, rival, outcome):
    write(source / "a.parquet", {"id": [1]})
    lake.sql("CREATE TABLE t (id BIGINT)")
    before_commit(lambda: spark.sql(rival.replace("SOURCE", str(source))))
    if isinstance(outcome, str):
        assert outcome in lake.error_of(add(source))
    else:
        lake.sql(add(source))
        assert_both_read(lake, spark, "SELECT id FROM t", outcome)
    assert (source / "a.parquet").exists()


def test_a_commit_whose_answer_is_lost_counts_once(lake, source, before_commit):
    write(source / "a.parquet", {"id": [1]})
    lake.sql("CREATE TABLE t (id BIGINT)")
    before_commit(lambda: None, loses_answer=True)
    assert lake.rows(add(source)) == [(1, 1)]
    assert lake.rows("SELECT * FROM t") == [(1,)]


def test_a_task_reads_added_files_and_maintenance_leaves_them(lake, source):
    files = [write(source / f"{number}.parquet", {"id": [number]}) for number in range(3)]
    lake.sql("CREATE TABLE t (id BIGINT)", "CREATE TABLE copy (id BIGINT)")
    for file in files:
        lake.sql(add(file))
        lake.run_task('track = { table = "t" }\nsql = "INSERT INTO copy SELECT * FROM t"')
    assert lake.rows("SELECT * FROM copy") == [(0,), (1,), (2,)]

    lake.sql("DROP TABLE copy", compact("t"))
    lake.sql(expire("t"), "VACUUM t RETAIN 0 HOURS", add(files[0]))
    assert lake.rows("SELECT * FROM t") == [(0,), (0,), (1,), (2,)]
    lake.sql("DROP TABLE t PURGE")
    assert sorted(source.iterdir()) == files
