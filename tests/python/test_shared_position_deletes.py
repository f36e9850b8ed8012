"""One position delete file may serve several data files, as it does when Spark writes one for each partition."""

import pytest
from pyiceberg.table.snapshots import Operation
from support.handmade import commit, data_file, position_deletes
from support.lake import in_order
from support.statements import feed, stored_as, upsert

SURVIVORS = [(n, "old") for n in (1, 2, 3, 4, 5, 10, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25)]


@pytest.fixture(autouse=True)
def three_files_that_lost_rows_0_and_11(lake, mode):
    lake.sql(f"CREATE TABLE t (id INT, v STRING) {stored_as(2, mode)}")
    table = lake.table()
    files = [data_file(table, [(first + n, "old") for n in range(6)]) for first in (0, 10, 20)]
    commit(table, Operation.APPEND, files)
    commit(table, Operation.DELETE, [position_deletes(table, [(files[0], 0), (files[1], 1)])])


def test_each_position_applies_to_its_own_file(lake):
    changes = [(2, "delete", 0, "old"), (2, "delete", 11, "old")]
    assert lake.select("SELECT * FROM t", feed(2)) == [SURVIVORS, changes]


def test_a_merge_into_one_file_keeps_the_deletes_of_the_other(lake):
    lake.sql(upsert("(0, 'new'), (2, 'new')"))
    expected = in_order((dict(SURVIVORS) | {0: "new", 2: "new"}).items())
    changes = [(3, "delete", 2, "old"), (3, "insert", 0, "new"), (3, "insert", 2, "new")]
    assert lake.select("SELECT * FROM t", feed(3)) == [expected, changes]
    assert lake.pyiceberg_rows() == expected


def test_emptying_one_file_keeps_the_deletes_of_the_other(lake):
    assert lake.sql("DELETE FROM t WHERE id < 10").counts == [(0, 0, 5)]
    assert lake.pyiceberg_rows() == [row for row in SURVIVORS if row[0] >= 10]


def test_after_an_upgrade_to_v3_a_merge_keeps_the_older_deletes(lake):
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')", "DELETE FROM t WHERE id = 2")
    expected = [row for row in SURVIVORS if row[0] != 2]
    assert lake.select("SELECT * FROM t", feed(3)) == [expected, [(3, "delete", 2, "old")]]
    assert lake.pyiceberg_rows() == expected
