"""Arguments: statements. Prints the seconds taken."""

import sys
import time

from ..duck import connect

with connect("ducklake") as connection:
    began = time.perf_counter()
    for statement in sys.argv[1:]:
        connection.execute(statement)
    print(time.perf_counter() - began)
