"""Stands in for the team that owns the Delta table. Usage: python write.py create|change"""

import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

LOCATION = "products"


def create() -> None:
    rows = pa.table({"id": [1, 2, 3], "name": ["rope", "axe", "lamp"], "price": [90, 140, 35]})
    write_deltalake(LOCATION, rows, configuration={"delta.enableChangeDataFeed": "true"})


def change() -> None:
    DeltaTable(LOCATION).update(predicate="id = 1", updates={"price": "95"})
    DeltaTable(LOCATION).delete("id = 2")
    rows = pa.table({"id": [4], "name": ["stove"], "price": [60], "colour": ["red"]})
    write_deltalake(LOCATION, rows, mode="append", schema_mode="merge")


if __name__ == "__main__":
    {"create": create, "change": change}[sys.argv[1]]()
