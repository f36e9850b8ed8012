"""Runs a statement in DuckDB with an Iceberg REST catalog attached as `lake`, and prints the seconds that it took."""

import sys
import time

from ..duck import connect


def main(uri: str, warehouse: str, statement: str) -> None:
    connection = connect("avro", "httpfs", "iceberg")
    options = f"TYPE iceberg, ENDPOINT '{uri}', AUTHORIZATION_TYPE 'none', ACCESS_DELEGATION_MODE 'none'"
    began = time.perf_counter()
    connection.execute(f"ATTACH '{warehouse}' AS lake ({options})")
    connection.execute(statement)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
