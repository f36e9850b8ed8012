"""TPC-H's tables in a lake, and changes to them."""

import shutil
from collections.abc import Callable

from ...lake import Lake
from ...timing import call

TABLES = ("customer", "orders", "lineitem", "supplier", "nation", "region")
# At scale 1. A quarter of the keys up to it are used.
LAST_ORDER_KEY = 6_000_000

NEW_ORDER = "o_orderdate = date_add(o_orderdate, 1), o_totalprice = o_totalprice + 1, o_orderpriority = '2-HIGH'"
NEW_LINE = "l_quantity = l_quantity + 1, l_extendedprice = l_extendedprice + 1, l_shipdate = date_add(l_shipdate, 1)"
NEW_CUSTOMER = """c_acctbal = c_acctbal + 1, c_nationkey = (c_nationkey + 1) % 25,
    c_mktsegment = if(c_mktsegment = 'BUILDING', 'MACHINERY', 'BUILDING')"""


def load(lake: Lake, scale: float) -> None:
    """Each table is in the order of its key."""
    folder = lake.home / "generated"
    call(["tpchgen-cli", "parquet", "--scale-factor", scale, "--tables", ",".join(TABLES), "--output-dir", folder])
    for table in TABLES:
        lake.load(table, folder / f"{table}.parquet")
    shutil.rmtree(folder)


def edited(updated: str, deleted: str) -> list[str]:
    """For conditions on an order's `{key}`. Its lines change with it."""
    statements = []
    for table, key, assignments in [("orders", "o_orderkey", NEW_ORDER), ("lineitem", "l_orderkey", NEW_LINE)]:
        statements.append(f"UPDATE {table} SET {assignments} WHERE {updated.format(key=key)}")
        statements.append(f"DELETE FROM {table} WHERE {deleted.format(key=key)}")
    return statements


def is_chosen(key: str, start: float, end: float) -> str:
    return f"pmod(xxhash64({key}), 1000000) BETWEEN {round(start * 1e6)} AND {round(end * 1e6) - 1}"


def recent(share: float, scale: float) -> list[str]:
    """Half of the orders are new, and copy the newest. Of as many again, four in five are updated and one deleted."""
    last = round(LAST_ORDER_KEY * scale)
    span = round(last * share / 2)
    copies = [
        f"INSERT INTO {table} SELECT {key} + {span}, * EXCEPT ({key}) FROM {table} WHERE {key} > {last - span}"
        for table, key in [("orders", "o_orderkey"), ("lineitem", "l_orderkey")]
    ]
    is_recent = f"{{key}} BETWEEN {last - span + 1} AND {last}"
    updated = f"{is_recent} AND {is_chosen('{key}', 0, 0.8)}"
    return copies + edited(updated, f"{is_recent} AND {is_chosen('{key}', 0.8, 1)}")


def scattered(share: float, _scale: float) -> list[str]:
    """Orders of any age. Four in five are updated, and one is deleted."""
    return edited(is_chosen("{key}", 0, 0.8 * share), is_chosen("{key}", 0.8 * share, share))


def dimension(share: float, _scale: float) -> list[str]:
    return [f"UPDATE customer SET {NEW_CUSTOMER} WHERE {is_chosen('c_custkey', 0, share)}"]


CHANGES: dict[str, Callable[[float, float], list[str]]] = {
    "recent": recent,
    "scattered": scattered,
    "dimension": dimension,
}
