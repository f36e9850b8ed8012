"""Arguments: the table's folder, the batch, the key, and the columns to update. Prints the seconds taken."""

import sys
import time

import pyarrow.parquet as pq
from deltalake import DeltaTable

folder, file, key, *updated = sys.argv[1:]
began = time.perf_counter()
# Unlike `read_table`, this imports nothing on first use.
batch = pq.ParquetFile(file).read()
(
    DeltaTable(folder)
    .merge(batch, predicate=f"t.{key} = s.{key}", source_alias="s", target_alias="t")
    .when_matched_update({name: f"s.{name}" for name in updated}, predicate="s.version > t.version")
    .when_not_matched_insert({name: f"s.{name}" for name in batch.column_names})
    .execute()
)
print(time.perf_counter() - began)
