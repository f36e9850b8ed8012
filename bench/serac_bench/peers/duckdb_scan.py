"""Argument: a statement, which may read Iceberg tables by their metadata files. Prints the seconds taken."""

import sys
import time

from ..duck import connect

with connect("avro", "iceberg") as connection:
    began = time.perf_counter()
    connection.execute(sys.argv[1])
    print(time.perf_counter() - began)
