"""What `append` and `merge` make of each library's frames."""

from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import serac
from serac import Changes

from .steps import fails, rows, types

COLUMNS = {
    "id": [1, 2],
    "name": ["a name too long to be held in a view", None],
    "price": [Decimal("1.10"), None],
    "day": [date(2026, 1, 31), None],
    "at": [datetime(2026, 1, 31, 12, tzinfo=UTC), None],
    "tags": [["x", None], None],
    "place": [{"city": "Tromsø"}, None],
    "raw": [b"\xff", None],
}
LIBRARIES = {
    "pyarrow": pa.table,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
}
EXACT = pd.Timestamp("2026-01-31 12:00:00.000000001")


@pytest.fixture(params=["append", "merge"])
def write(request):
    if request.param == "append":
        return serac.Connection.append
    return lambda db, table, data, **options: db.merge(table, data, on="id", **options)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_makes_a_table_and_is_merged_into_it(db, library):
    assert db.append("t", LIBRARIES[library](COLUMNS)) == Changes(inserted=2)
    later = COLUMNS | {"id": [2, 3]}
    assert db.merge("t", LIBRARIES[library](later), on="id") == Changes(inserted=1, updated=1)
    expected = {name: [values[0], *later[name]] for name, values in COLUMNS.items()}
    assert db.sql("SELECT * FROM t ORDER BY id").read_all().to_pydict() == expected


def test_pyiceberg_reads_what_was_written(lake, write):
    write(serac.connect(home=lake.home), "t", pl.DataFrame(COLUMNS))
    assert lake.table().scan().to_arrow().sort_by("id").to_pydict() == COLUMNS


def test_categories_become_their_values(local, write):
    columns = {
        "id": pl.Series(["a", "b"], dtype=pl.Categorical),
        "size": pl.Series(["s", None], dtype=pl.Enum(["s", "m"])),
        "tags": pl.Series([["x"], []], dtype=pl.List(pl.Categorical)),
        "pair": pl.Series([[1, 2], None], dtype=pl.Array(pl.UInt8, 2)),
    }
    write(local, "p", pl.DataFrame(columns))
    write(local, "q", pd.DataFrame({"id": pd.Categorical(["a"]), "n": pd.array([None], "Int64")}))
    write(local, "d", duckdb.sql("SELECT 'a'::ENUM('a', 'b') AS id, MAP {'k': 1} AS m"))
    assert rows(local, "SELECT * FROM p ORDER BY id") == [("a", "s", ["x"], [1, 2]), ("b", None, [], None)]
    assert rows(local, "SELECT * FROM q JOIN d USING (id)") == [("a", None, [("k", 1)])]


def test_columns_with_no_type_are_text_in_a_new_table_and_fit_any_other(local, write):
    untyped = pd.DataFrame({"id": [1], "v": [None], "tags": [[]]})
    write(local, "new", untyped)
    assert types(local, "new") == {"id": "bigint", "v": "string", "tags": "array<string>"}
    local.sql("CREATE TABLE old (id INT, v DATE, tags ARRAY<INT>)")
    write(local, "old", untyped)
    assert rows(local, "TABLE old") == [(1, None, [])]


def test_durations_are_refused(local, write):
    with pytest.raises(serac.Error, match="took"):
        write(local, "t", pd.DataFrame({"id": [1], "took": [pd.Timedelta(seconds=1)]}))
    with pytest.raises(serac.Error, match="took"):
        local.sql("SELECT :took", took=pd.Timedelta(seconds=1))


def test_a_uuid_stays_one(local, write):
    data = pa.table({"id": pa.array([UUID(int=1).bytes, UUID(int=2).bytes], pa.uuid())})
    write(local, "t", data.slice(0, 1))
    assert local.merge("t", data, on="id") == Changes(inserted=1)
    assert types(local, "t") == {"id": "uuid"}


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index("id", drop=False),
        lambda frame: frame.set_index(["id", "v"]),
        lambda frame: frame.set_index("id", append=True),
        lambda frame: frame.iloc[[2, 0, 1]],
    ],
    ids=["named", "also a column", "two levels", "partly named", "shuffled"],
)
def test_a_named_index_is_a_column_and_row_numbers_are_not(local, write, change):
    write(local, "t", change(pd.DataFrame({"id": [1, 2, 3], "v": ["a", "b", "c"]})))
    assert rows(local, "SELECT * FROM t ORDER BY id") == [(1, "a"), (2, "b"), (3, "c")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"id": [1]}, index=[EXACT]), "no name"),
        (pd.DataFrame({"id": [1]}, index=pd.Index([2], name="id")), "both"),
        (pd.DataFrame({"id": [1, "a"]}), "column id"),
        (pd.DataFrame([[1, 2]], columns=["id", "id"]), "id"),
        (pa.table({"id": [1], "ID": [2]}), "ID"),
        (pd.DataFrame(), "no columns"),
        (pd.Series([1]), "cannot read"),
        (pl.LazyFrame({"id": [1]}), "LazyFrame"),
        ([{"id": 1}], "list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_is_no_table_is_refused(local, write, data, message):
    with fails("invalid-input", message):
        write(local, "t", data)
    assert rows(local, "SHOW TABLES") == []


def test_nanoseconds_are_kept_where_they_are_needed_and_never_cut(db, write):
    exact = pd.DataFrame({"id": [1], "at": [EXACT]})
    write(db, "fine", exact)
    write(db, "coarse", exact.assign(at=exact["at"].dt.floor("us")))
    assert rows(db, "TABLE fine") == [(1, EXACT)]
    assert types(db, "coarse")["at"] == "timestamp_ntz"
    with pytest.raises(serac.Error, match="000000001"):
        write(db, "coarse", exact)


def test_nested_nanoseconds_make_a_table(local, write):
    data = pa.table({"id": [1], "s": pa.array([{"at": [EXACT]}], pa.struct({"at": pa.list_(pa.timestamp("ns"))}))})
    write(local, "t", data)
    assert rows(local, "TABLE t") == [(1, {"at": [EXACT]})]


def test_a_retry_lands_once_however_its_rows_are_held(db, write):
    count = 20_000
    whole = pl.DataFrame({"id": range(count + 1), "v": [f"a longer value, {n % 3}" for n in range(count + 1)]})
    first = whole.head(count)
    again = pl.concat([first[:7], first[7:9000], first[9000:]], rechunk=False).cast({"v": pl.Categorical})
    assert write(db, "t", first, idempotency_key="k") == Changes(inserted=count)
    db.sql("DELETE FROM t WHERE id = 0")
    assert write(db, "t", again, idempotency_key="k") == Changes(inserted=count, repeated=True)
    with fails("conflict"):
        write(db, "t", whole, idempotency_key="k")
    assert rows(db, "SELECT count(*), count(DISTINCT id), max(id) FROM t") == [(count - 1, count - 1, count - 1)]


def test_large_batches_are_divided(local, monkeypatch):
    monkeypatch.setattr("serac._frames.BATCH_BYTES", 100)
    data = pa.table({"id": range(50), "v": ["x" * n * 3 for n in range(50)]})
    local.append("t", data)
    assert local.sql("SELECT * FROM t ORDER BY id").read_all().to_pydict() == data.to_pydict()


def test_names_need_no_quoting(db, write):
    db.sql("CREATE NAMESPACE `my shop`")
    columns = {"id": [1], "a.b": [2], "`; DROP": [3], "select": [4], "t": [{"id": 5}], "s": [6], ":table": [7]}
    write(db, ("my shop", "-a`b"), pa.table(columns))
    assert db.merge("`my shop`.`-a``b`", pa.table(columns), on=["a.b", "`; DROP"]) == Changes(updated=1)
    assert db.sql("TABLE `my shop`.`-a``b`").read_all().to_pydict() == columns
    write(db, "my shop.t; DROP TABLE u", pa.table(columns))
    assert rows(db, "SELECT id FROM `my shop`.`t; DROP TABLE u`") == [(1,)]
    with fails("not-found", "missing"):
        write(db, "missing.t", pa.table(columns))
