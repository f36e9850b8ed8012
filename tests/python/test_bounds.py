"""A file's bounds in the manifest must cover every value in it, or other engines' filters lose rows."""

import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo
from support.audit import live_entries
from support.handmade import local_path

LOWEST, HIGHEST = "a" * 100, "z" * 100


@pytest.mark.parametrize("metrics", ["truncate(16)", "full"])
def test_long_strings_in_only_some_row_groups_are_within_the_files_bounds(lake, metrics):
    lake.sql(
        f"""CREATE TABLE t (id BIGINT, v STRING) TBLPROPERTIES ('write.metadata.metrics.default' = '{metrics}',
            'write.parquet.row-group-size-bytes' = '4096')""",
        f"""INSERT INTO t SELECT id, CASE id WHEN 0 THEN '{LOWEST}' WHEN 99999 THEN '{HIGHEST}' ELSE 'm' || id END
            FROM range(100000) ORDER BY id""",
    )
    (entry,) = live_entries(lake.table())
    file = pq.ParquetFile(local_path(entry.data_file.file_path))
    longest = [max(map(len, file.read_row_group(n)["v"].to_pylist())) for n in range(file.num_row_groups)]
    assert min(longest) < 64 < max(longest), "the file does not have both kinds of row group"

    for row in ((0, LOWEST), (99999, HIGHEST)):
        assert lake.pyiceberg_rows(row_filter=EqualTo("v", row[1])) == [row]
        assert lake.rows(f"SELECT * FROM t WHERE v = '{row[1]}'") == [row]


@pytest.mark.parametrize("last", ["\x7f", "\ud7ff", "\uffff", "\U0010ffff"], ids=ascii)
def test_an_upper_bound_cut_at_the_end_of_a_unicode_range_is_still_text_above_the_value(lake, last):
    value = "k" * 15 + last + "tail"
    lake.sql("CREATE TABLE t (v STRING)", f"INSERT INTO t VALUES ('{value}')")
    (entry,) = live_entries(lake.table())
    assert entry.data_file.lower_bounds[1].decode() <= value <= entry.data_file.upper_bounds[1].decode()
