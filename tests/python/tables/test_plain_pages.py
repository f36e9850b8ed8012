"""Readers in C++ take the pages that Serac compresses and describes itself."""

import duckdb
import pyarrow.parquet as pq
from support import pages
from support.handmade import local_path


def test_pyarrow_and_duckdb_find_the_rows_of_plain_pages(lake):
    lake.sql(pages.CREATE)
    (task,) = lake.table().scan().plan_files()
    path = local_path(task.file.file_path)
    group = pq.read_metadata(path).row_group(0)
    assert [set(group.column(index).encodings) for index in range(4)] == [{"PLAIN", "RLE"}] * 4
    stored = pq.read_table(path, page_checksum_verification=True)
    assert [tuple(row.values()) for row in stored.to_pylist()] == pages.ROWS
    for condition, rows in pages.ROWS_BY_CONDITION.items():
        assert duckdb.execute(f"SELECT * FROM read_parquet(?) WHERE {condition}", [str(path)]).fetchall() == rows
