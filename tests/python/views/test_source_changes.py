"""A source's history and columns change, or a view or a function that the query uses."""

from datetime import UTC, datetime

import pytest
from pyiceberg.table.snapshots import Operation
from support.functions import stored, with_edition
from support.handmade import commit, data_file, equality_deletes
from support.statements import stored_as
from support.tasks import roll_back
from support.upkeep import ANY_AGE, EVERY_FILE, procedure, set_properties, snapshot_id

from .steps import ADD, REFRESH, ROWS, SOURCE, SUMS, assert_follows, assert_needs_full, columns_of, create, refresh

CHANGED = "the definition has changed"
EXPIRE_UNREAD = (set_properties({"serac.readers.max-age-ms": 1}), procedure("expire_snapshots", ANY_AGE))
SWAP = [f"ALTER TABLE t RENAME COLUMN {old} TO {new}" for old, new in [("n", "x"), ("spare", "n"), ("x", "spare")]]


def test_each_way_of_writing_is_followed(lake, version, mode):
    lake.sql(f"{SOURCE[0]} PARTITIONED BY (g) {stored_as(version, mode)}", create(SUMS))
    merge = "MERGE INTO t USING range(3, 7) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET g = 'a'"
    overwrite = "INSERT OVERWRITE t SELECT id, g, n + 1, 0 FROM t"
    assert_follows(lake, SUMS, SOURCE[1], merge, overwrite)
    lake.sql("DELETE FROM t WHERE id = 1", ADD, procedure("rewrite_data_files", EVERY_FILE))
    assert_follows(lake, SUMS, "DELETE FROM t WHERE id = 2", "TRUNCATE TABLE t", ADD)


def test_equality_deletes_are_followed(lake):
    lake.sql(*SOURCE, create(SUMS))
    table = lake.table()
    for key, column in [(1, "id"), (1, "id"), (0, "spare")]:
        files = [data_file(table, [(1, "c", 7, 1)]), equality_deletes(table, [column], [(key,)])]
        commit(table, Operation.OVERWRITE, files)
        assert refresh(lake, SUMS).strategy == "incremental"
    commit(table, Operation.APPEND, [data_file(table, [(8, None, 8, 8)])])
    commit(table, Operation.DELETE, [equality_deletes(table, ["g"], [(None,)])])
    assert refresh(lake, SUMS).strategy == "incremental"
    assert lake.rows("SELECT * FROM v") == [("c", 14, 7)]


def test_a_source_that_is_rolled_back(lake, policy):
    lake.sql(*SOURCE, ADD, create(SUMS, policy))
    roll_back(lake, snapshot_id(lake.table(), 1))
    assert_needs_full(lake, policy, SUMS, "rolled back")


def test_a_rollback_of_unread_commits_is_no_matter(lake):
    lake.sql(*SOURCE, create(SUMS), ADD)
    roll_back(lake, snapshot_id(lake.table(), 1))
    assert refresh(lake, SUMS).strategy == "none"
    assert_follows(lake, SUMS, "DELETE FROM t WHERE id = 1")


def test_a_source_that_is_replaced_with_its_history_kept_is_followed(lake):
    lake.sql(*SOURCE, create(SUMS))
    fewer = "CREATE OR REPLACE TABLE t AS SELECT n, g, id FROM t WHERE id > 1"
    assert_follows(lake, SUMS, fewer, SOURCE[0].replace("CREATE", "CREATE OR REPLACE"), ADD)


def test_a_source_that_is_replaced_by_one_of_other_types(lake, policy):
    lake.sql(*SOURCE, create(SUMS, policy), "CREATE OR REPLACE TABLE t AS SELECT id, g, n / 4 AS n FROM t")
    assert_needs_full(lake, policy, SUMS, CHANGED)


def test_a_source_that_is_dropped_and_made_again(lake, policy):
    lake.sql(*SOURCE, create(SUMS, policy), "DROP TABLE t PURGE")
    error = lake.error_of(REFRESH)
    assert "the query of `default.v`" in error and "does not exist" in error
    assert len(lake.rows("SELECT * FROM v")) == 3
    lake.sql(SOURCE[0], ADD)
    assert_needs_full(lake, policy, SUMS, "not a table that the view has read before")


def test_two_sources_that_trade_names(lake, policy):
    query = "SELECT id FROM t WHERE id NOT IN (SELECT id FROM u)"
    lake.sql(*SOURCE, SOURCE[0].replace(" t ", " u "), "INSERT INTO u (id) VALUES (1), (9)", create(query, policy))
    lake.sql("ALTER TABLE t RENAME TO x", "ALTER TABLE u RENAME TO t", "ALTER TABLE x RENAME TO u")
    assert_needs_full(lake, policy, query, CHANGED)


@pytest.mark.parametrize("expired", [[1], [2], [1, 2]], ids=["last read", "unread", "both"])
def test_a_source_whose_history_another_engine_expires(lake, expired):
    lake.sql(*SOURCE, create(SUMS, "AUTO"), "DELETE FROM t WHERE id = 1", ADD)
    table = lake.table()
    table.maintenance.expire_snapshots().by_ids([snapshot_id(table, version) for version in expired]).commit()
    assert refresh(lake, SUMS).strategy == "full"


@pytest.mark.parametrize("engine", ["pyiceberg", "serac"])
def test_a_source_that_was_empty_and_has_lost_its_first_commits(lake, engine):
    lake.sql(SOURCE[0], create(SUMS, "AUTO"), SOURCE[1], ADD)
    # PyIceberg also takes the parent's id out of the snapshot that stays.
    if engine == "pyiceberg":
        lake.table().maintenance.expire_snapshots().older_than(datetime(2100, 1, 1, tzinfo=UTC)).commit()
    else:
        lake.sql(*EXPIRE_UNREAD)
    assert len(lake.table().snapshots()) == 1
    assert refresh(lake, SUMS).strategy != "none"


def test_a_view_that_is_too_far_behind_to_hold_our_expiry_back(lake, policy):
    lake.sql(*SOURCE, create(SUMS, policy), ADD, ADD, *EXPIRE_UNREAD)
    assert_needs_full(lake, policy, SUMS, "expired")


def test_a_source_whose_removed_file_is_gone(lake, policy):
    lake.sql(*SOURCE, create(SUMS, policy))
    [removed] = lake.home.glob("warehouse/default/t/**/*.parquet")
    lake.sql("INSERT OVERWRITE t VALUES (9, 'z', 9, 9)")
    removed.unlink()
    assert_needs_full(lake, policy, SUMS, removed.name)


@pytest.mark.parametrize(
    "change",
    [
        "ADD COLUMN extra STRING FIRST",
        "DROP COLUMN spare",
        "RENAME COLUMN spare TO other",
        "ALTER COLUMN spare TYPE BIGINT",
        "ALTER COLUMN n FIRST",
        "ALTER COLUMN n COMMENT 'an amount'",
        "ADD PARTITION FIELD g",
    ],
)
def test_a_change_that_the_query_cannot_see_is_no_matter(lake, change):
    assert refresh(lake, SUMS, *SOURCE, create(SUMS), f"ALTER TABLE t {change}").strategy == "none"
    assert_follows(lake, SUMS, f"{ADD}; DELETE FROM t WHERE id = 1")


@pytest.mark.parametrize(
    "changes",
    [SWAP, ["ALTER TABLE t DROP COLUMN n", "ALTER TABLE t ADD COLUMN n INT"], ["ALTER TABLE t ALTER n TYPE BIGINT"]],
    ids=["swapped", "dropped and added", "widened"],
)
@pytest.mark.parametrize("query", [ROWS, SUMS], ids=["rows", "sums"])
def test_a_used_column_that_is_another_one_now(lake, policy, query, changes):
    lake.sql(*SOURCE, create(query, policy), *changes)
    assert_needs_full(lake, policy, query, CHANGED)


def test_two_used_columns_that_trade_names(lake, policy):
    query = "SELECT n - spare AS gap FROM t"
    lake.sql(*SOURCE, create(query, policy), *SWAP)
    assert_needs_full(lake, policy, query, CHANGED)


def test_a_column_that_moves_under_names_given_by_position(lake, policy):
    query = "SELECT c - d AS gap FROM t AS x(a, b, c, d)"
    lake.sql(*SOURCE, create(query, policy), "ALTER TABLE t ALTER COLUMN spare AFTER g")
    assert_needs_full(lake, policy, query, CHANGED)


def test_a_column_that_moves_under_a_union_of_stars(lake, policy):
    query = "SELECT * FROM u UNION ALL SELECT * FROM t"
    lake.sql(*SOURCE, SOURCE[0].replace(" t ", " u "), create(query, policy), "ALTER TABLE t ALTER spare AFTER g")
    assert_needs_full(lake, policy, query, CHANGED)


def test_a_used_column_that_is_missing_stops_the_view_until_it_is_back(lake):
    lake.sql(*SOURCE, create(SUMS), "ALTER TABLE t RENAME COLUMN n TO m")
    error = lake.error_of(REFRESH)
    assert "the query of `default.v`" in error and "`n`" in error
    assert_follows(lake, SUMS, f"ALTER TABLE t RENAME COLUMN m TO n; {ADD}")


def test_a_star_takes_the_sources_new_columns(lake, policy):
    query = "SELECT * FROM t"
    lake.sql(*SOURCE, create(query, policy), "ALTER TABLE t ADD COLUMN extra DATE", "ALTER TABLE t DROP COLUMN spare")
    assert_needs_full(lake, policy, query, CHANGED)
    assert columns_of(lake) == columns_of(lake, "t")


def test_a_column_that_comes_to_allow_null(lake):
    lake.sql(SOURCE[0].replace("id INT", "id INT NOT NULL"), SOURCE[1], create(ROWS, "AUTO"))
    refresh(lake, ROWS, "ALTER TABLE t ALTER COLUMN id DROP NOT NULL", "INSERT INTO t (n) VALUES (1)")
    assert lake.pyiceberg_rows("v")[-1] == (None, None, 1)


def test_a_column_that_takes_another_type(lake):
    lake.sql(*SOURCE, create(ROWS, "AUTO"), "ALTER TABLE t DROP COLUMN n", "ALTER TABLE t ADD COLUMN n STRING")
    assert refresh(lake, ROWS, ADD.replace("50", "'x'")).strategy == "full"
    assert lake.pyiceberg_rows("v")[-1] == (5, "b", "x")


def test_a_struct_whose_fields_trade_names(lake, policy):
    query = "SELECT s.a FROM t"
    lake.sql("CREATE TABLE t AS SELECT named_struct('a', 1, 'b', 2) AS s", create(query, policy))
    lake.sql(*(f"ALTER TABLE t RENAME COLUMN s.{old} TO {new}" for old, new in ["ax", "ba", "xb"]))
    assert_needs_full(lake, policy, query, CHANGED, "INSERT INTO t SELECT * FROM t")


def test_a_stored_view_that_is_replaced(lake, policy):
    query = "SELECT count(*) AS c FROM outside"
    views = (f"CREATE VIEW inside AS {ROWS} WHERE n > 10", "CREATE VIEW outside AS SELECT id FROM inside")
    lake.sql(*SOURCE, *views, create(query, policy))
    assert_follows(lake, query, f"CREATE OR REPLACE VIEW inside AS {ROWS} WHERE n > 10; {ADD}")
    lake.sql(f"CREATE OR REPLACE VIEW inside AS {ROWS} WHERE n > 30")
    assert_needs_full(lake, policy, query, CHANGED)


def test_a_stored_view_that_comes_to_read_the_clock_stops_a_strict_view(lake):
    lake.sql(*SOURCE, f"CREATE VIEW inside AS {ROWS}", create("SELECT id FROM inside"))
    assert "present time" in lake.error_of(f"CREATE OR REPLACE VIEW inside AS {ROWS} WHERE year(now()) > 0", REFRESH)


def test_a_component_function_that_is_replaced(lake, guest, policy):
    for edition in ("old", "new"):
        (lake.folder / f"{edition}.wasm").write_bytes(with_edition(guest, edition))
    query = "SELECT id, edition('/edition') AS edition FROM t"
    lake.sql(*SOURCE, stored("edition", "read_file", "old.wasm"), create(query, policy))
    assert_follows(lake, query, "DELETE FROM t WHERE id = 1")
    lake.sql(stored("edition", "read_file", "new.wasm", "CREATE OR REPLACE FUNCTION"))
    assert_needs_full(lake, policy, query, CHANGED)
    assert lake.rows("SELECT DISTINCT edition FROM v") == [("new",)]
