"""Arguments: an engine, its settings as JSON, a limit in seconds, and batches. Prints the seconds of each upsert.

Each batch is a pandas frame before its clock starts. The first one only warms the process up, and has no limit.
"""

import json
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Upsert = Callable[[Any], object]


def with_serac(binary: str, home: str) -> Upsert:
    import serac

    lake = serac.connect(home=home, binary=binary)
    return lambda frame: lake.merge("target", frame, on="id")


def with_pyiceberg(uri: str) -> Upsert:
    from pyiceberg.catalog.sql import SqlCatalog

    table = SqlCatalog("local", uri=uri).load_table("default.target")
    schema = table.schema().as_arrow()
    return lambda frame: table.upsert(pa.Table.from_pandas(frame, schema, preserve_index=False), join_cols=["id"])


def with_delta_rs(folder: str) -> Upsert:
    from deltalake import DeltaTable

    table = DeltaTable(folder)

    def upsert(frame: Any) -> None:
        merge = table.merge(frame, predicate="t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    return upsert


def with_duckdb(extensions: list[str], attach: str, target: str) -> Upsert:
    from ..duck import connect

    connection = connect(*extensions)
    connection.execute(attach)

    def upsert(frame: Any) -> None:
        connection.register("frame", frame)
        connection.execute(
            f"MERGE INTO {target} t USING frame s ON t.id = s.id WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"
        )

    return upsert


OPENERS: dict[str, Callable[..., Upsert]] = {
    "serac": with_serac,
    "pyiceberg": with_pyiceberg,
    "delta-rs": with_delta_rs,
    "duckdb": with_duckdb,
}


def main(engine: str, settings: str, limit: str, warm_up: str, *batches: str) -> None:
    upsert = OPENERS[engine](**json.loads(settings))
    upsert(pq.read_table(warm_up).to_pandas())
    for batch in batches:
        frame = pq.read_table(batch).to_pandas()
        # With no handler, the signal ends the process even inside native code.
        signal.alarm(int(limit))
        began = time.perf_counter()
        upsert(frame)
        seconds = time.perf_counter() - began
        signal.alarm(0)
        print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
