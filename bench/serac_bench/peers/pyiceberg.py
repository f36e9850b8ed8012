"""Arguments: the catalog's URI, the batch, the key, and a limit in seconds. Prints the seconds taken."""

import signal
import sys
import time

import pyarrow.parquet as pq

# PyIceberg would import this on first use, while it is timed.
import pyiceberg.io.pyarrow  # noqa: F401
from pyiceberg.catalog.sql import SqlCatalog

uri, file, key, limit = sys.argv[1:]
catalog = SqlCatalog("local", uri=uri)
# With no handler, the signal ends the process even inside native code.
signal.alarm(int(limit))
began = time.perf_counter()
catalog.load_table("default.target").upsert(pq.ParquetFile(file).read(), join_cols=[key])
seconds = time.perf_counter() - began
signal.alarm(0)
print(seconds)
