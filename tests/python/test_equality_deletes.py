"""Tables as a streaming writer leaves them. PyIceberg cannot read these, so DuckDB is the second reader."""

from random import Random

import pytest
from pyiceberg.table.snapshots import Operation
from support.handmade import commit, data_file, equality_deletes, position_deletes
from support.lake import in_order
from support.seeds import seeds
from support.statements import feed, stored_as, upsert


def table_with(lake, rows, definition="(id INT, v STRING)", then=()):
    lake.sql(f"CREATE TABLE t {definition}", *then)
    table = lake.table()
    commit(table, Operation.APPEND, [data_file(table, rows)])
    return table


def test_deleting_a_value_keeps_the_rows_where_it_is_null(lake):
    table = table_with(lake, [(1, None), (2, "x")])
    commit(table, Operation.DELETE, [equality_deletes(table, ["v"], [("x",)])])
    assert lake.select("SELECT * FROM t", feed(2)) == [[(1, None)], [(2, "delete", 2, "x")]]


def test_deleting_null_removes_only_the_rows_where_it_is_null(lake):
    table = table_with(lake, [(1, None), (1, ""), (2, None), (None, None)])
    commit(table, Operation.DELETE, [equality_deletes(table, ["id", "v"], [(1, None), (None, None)])])
    assert lake.rows("SELECT * FROM t") == [(1, ""), (2, None)]


def test_a_delete_applies_when_its_column_is_not_selected(lake):
    table = table_with(lake, [(1, "a"), (2, "b"), (3, "b")])
    commit(table, Operation.DELETE, [equality_deletes(table, ["v"], [("b",)])])
    assert lake.select("SELECT id FROM t", "SELECT count(*) FROM t", "SELECT max(id) FROM t") == [[(1,)]] * 3


@pytest.mark.parametrize("change", ["RENAME COLUMN id TO k", "ALTER COLUMN id TYPE BIGINT", "DROP COLUMN id"])
def test_a_delete_still_applies_after_its_column_changes(lake, change):
    table = table_with(lake, [(1, "a"), (2, "b")])
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)])])
    lake.sql(f"ALTER TABLE t {change}")
    assert lake.rows("SELECT v FROM t") == [("b",)]


def test_a_delete_spares_rows_of_its_own_commit_and_later_ones(lake):
    table = table_with(lake, [(1, "before")])
    commit(table, Operation.OVERWRITE, [data_file(table, [(1, "with")]), equality_deletes(table, ["id"], [(1,)])])
    lake.sql("INSERT INTO t VALUES (1, 'after')")
    assert lake.rows("SELECT v FROM t") == [("after",), ("with",)]


def test_a_delete_keeps_to_its_partition_unless_it_has_none(lake):
    lake.sql(
        "CREATE TABLE t (id INT, v STRING) PARTITIONED BY (v)",
        "INSERT INTO t VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'b')",
    )
    table = lake.table()
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)], partition=("a",))])
    lake.sql("ALTER TABLE t DROP PARTITION FIELD v")
    commit(table.refresh(), Operation.DELETE, [equality_deletes(table, ["id"], [(2,)])])
    assert lake.select("SELECT * FROM t", feed(2)) == [
        [(1, "b")],
        [(2, "delete", 1, "a"), (3, "delete", 2, "a"), (3, "delete", 2, "b")],
    ]


def test_a_merge_does_not_match_or_revive_deleted_rows(lake, duckdb_iceberg, mode):
    rows = [(1, "a"), (2, "b"), (3, "c"), (4, "d")]
    table = table_with(lake, rows, f"(id INT, v STRING) {stored_as(2, mode)}")
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,), (2,)])])

    output = lake.sql(upsert("(2, 'again'), (3, 'new')"))

    assert output.counts == [(1, 1, 0)]
    expected = [(2, "again"), (3, "new"), (4, "d")]
    changes = [(3, "delete", 3, "c"), (3, "insert", 2, "again"), (3, "insert", 3, "new")]
    assert lake.select("SELECT * FROM t", feed(3)) == [expected, changes]
    assert (
        in_order(duckdb_iceberg.execute(f"FROM iceberg_scan('{lake.table().metadata_location}')").fetchall())
        == expected
    )


def test_identifier_fields_pair_a_delete_and_an_insert_into_an_update(lake):
    identified = ["ALTER TABLE t SET IDENTIFIER FIELDS id"]
    table = table_with(lake, [(1, "a"), (2, "b"), (3, "c")], "(id INT NOT NULL, v STRING)", identified)
    # An upsert deletes each key that it writes, whether or not the table has it.
    deletes = equality_deletes(table, ["id"], [(1,), (2,), (4,)])
    commit(table, Operation.OVERWRITE, [data_file(table, [(1, "new"), (4, "d")]), deletes])
    assert lake.rows(feed(2)) == [
        (2, "delete", 2, "b"),
        (2, "insert", 4, "d"),
        (2, "update_postimage", 1, "new"),
        (2, "update_preimage", 1, "a"),
    ]


def test_the_feed_tells_of_a_row_once_though_two_commits_delete_it(lake):
    table = table_with(lake, [(1, "a"), (2, "b"), (3, "c")])
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(1,)])])
    commit(table, Operation.DELETE, [equality_deletes(table, ["v"], [("a",), ("b",)])])
    assert lake.rows(feed(2)) == [(2, "delete", 1, "a"), (3, "delete", 2, "b")]


def test_each_of_many_deletes_removes_its_row_from_a_large_file(lake):
    count = 60_000
    table = table_with(lake, [(n, "v") for n in range(count)])
    commit(table, Operation.DELETE, [equality_deletes(table, ["id"], [(n,) for n in range(0, count, 2)])])
    assert lake.rows("SELECT count(*), sum(id) FROM t") == [(count // 2, sum(range(1, count, 2)))]


@pytest.mark.parametrize("seed", seeds(3))
def test_streamed_upserts_mixed_with_merges_read_and_replay_like_a_dictionary(lake, seed):
    chance = Random(seed)
    definition = f"(id INT NOT NULL, v STRING) {stored_as(2, ('copy-on-write', 'merge-on-read')[seed % 2])}"
    current = dict.fromkeys(range(12), "first")
    table = table_with(lake, list(current.items()), definition, ["ALTER TABLE t SET IDENTIFIER FIELDS id"])
    states = [in_order(current.items())]
    for step in range(6):
        writes = [(chance.randrange(16), f"{step}.{n}") for n in range(5)]
        if chance.random() < 0.35:
            lake.sql(upsert(", ".join(map(str, dict(writes).items()))))
        else:
            # A key that one commit writes twice is settled by position, since equality deletes spare their commit.
            file, gone = data_file(table, writes), chance.sample(range(16), 2)
            outdated = [(file, n) for n, write in enumerate(writes) if write not in dict(writes).items()]
            deletes = [equality_deletes(table, ["id"], [(key,) for key in [*dict(writes), *gone]])]
            commit(
                table, Operation.OVERWRITE, [file, *deletes, *([position_deletes(table, outdated)] if outdated else [])]
            )
            current = {key: value for key, value in current.items() if key not in gone}
        current.update(writes)
        states.append(in_order(current.items()))

    changes, *snapshots = lake.select(feed(2), *(f"SELECT * FROM t VERSION AS OF {n + 1}" for n in range(len(states))))

    assert snapshots == states
    expected = []
    for number in range(1, len(states)):
        old, new = dict(states[number - 1]), dict(states[number])
        for key, value in old.items() - new.items():
            expected.append((number + 1, "update_preimage" if key in new else "delete", key, value))
        for key, value in new.items() - old.items():
            expected.append((number + 1, "update_postimage" if key in old else "insert", key, value))
    assert changes == in_order(expected)
