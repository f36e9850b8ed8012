"""The same few rows as a file of each format that can be pushed."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

CSV = "text/csv"
JSON_LINES = "application/x-ndjson"
ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

ROWS = [(1, "Åsa"), (2, 'a, "b"'), (3, None)]
TABLE = pa.table({"id": [1, 2, 3], "v": ["Åsa", 'a, "b"', None]})


def as_parquet(table: pa.Table) -> bytes:
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def as_arrow(table: pa.Table, batch_rows: int | None = None, compression: str | None = None) -> bytes:
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as stream:
        stream.write_table(table, batch_rows)
    return file.getvalue()


def as_json_lines(table: pa.Table) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in table.to_pylist()).encode()


BODIES = {
    CSV: 'id,v\n1,Åsa\n2,"a, ""b"""\n3,\n'.encode(),
    "text/tab-separated-values": 'id\tv\n1\tÅsa\n2\t"a, ""b"""\n3\t\n'.encode(),
    JSON_LINES: as_json_lines(TABLE),
    "application/jsonl": as_json_lines(TABLE),
    "application/json": json.dumps(TABLE.to_pylist(), indent=1).encode(),
    PARQUET: as_parquet(TABLE),
    ARROW: as_arrow(TABLE, batch_rows=2),
}
