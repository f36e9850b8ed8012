"""DuckDB, which makes the data, reads every engine's result, and is one of the peers."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import duckdb
import duckdb_extensions


def connect(*extensions: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "extension_directory": str(Path(sys.prefix, "duckdb-extensions")),
            "temp_directory": str(Path(tempfile.gettempdir(), "duckdb")),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    for name in extensions:
        duckdb_extensions.import_extension(name, con=connection)
        connection.load_extension(name)
    return connection


@cache
def shared() -> duckdb.DuckDBPyConnection:
    return connect("avro", "iceberg", "ducklake")


def iceberg_rows(metadata_location: str) -> str:
    return f"FROM iceberg_scan('{metadata_location.removeprefix('file://')}')"


def write_parquet(query: str, file: Path) -> None:
    shared().execute(f"COPY ({query}) TO '{file}' (FORMAT parquet, COMPRESSION zstd)")


def totals(query: str) -> tuple[int, ...]:
    """The only row of a query."""
    (row,) = shared().execute(query).fetchall()
    return tuple(row)
