"""DuckDB's answer to a random query, which would show a fault that a view shares with Serac's plain queries."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal

from duckdb import DuckDBPyConnection, InternalException, NotImplementedException

from .sources import DEFINITIONS

SPELLINGS = {
    " <=> ": " IS NOT DISTINCT FROM ",
    " DIV ": " // ",
    "explode(": "unnest(",
    "slice(array(1), 2, 0)": "CAST([] AS INT[])",
    "array(": "list_value(",
    "sort_list_value(": "list_sort(",
    "ARRAY<INT>": "INT[]",
    "STRUCT<x: INT, y: STRING>": "STRUCT(x INT, y STRING)",
}
SETUP = """
SET default_null_order = 'nulls_first_on_asc_last_on_desc';
CREATE MACRO collect_list(v) AS coalesce(list(v) FILTER (WHERE v IS NOT NULL), []);
CREATE MACRO named_struct(x_name, x, y_name, y) AS {'x': x, 'y': y};
-- The mean of decimals has four more digits than they have, and a half goes away from zero.
CREATE MACRO mean(v) AS CAST(avg(v) + sign(avg(v)) * 1e-10 AS DECIMAL(30, 6));
"""


def translated(sql: str) -> str:
    for ours, theirs in SPELLINGS.items():
        sql = sql.replace(ours, theirs)
    return sql


def plain(value):
    """The same for Serac's JSON and for DuckDB's values. The two zeros are one: either may stand for a group."""
    match value:
        case dict():
            return plain(list(value.values()))
        case list() | tuple():
            return tuple(map(plain, value))
        case float() | Decimal():
            return "NaN" if value != value else float(value)
        case date():
            return value.isoformat()
    return value


def rounded(rows: Counter) -> Counter:
    """The engines' averages may differ in the last bit."""
    return Counter(tuple(float(f"{v:.13g}") if isinstance(v, float | int) else v for v in r) for r in rows.elements())


class SecondOpinion:
    def __init__(self, connection: DuckDBPyConnection):
        self.connection = connection
        connection.execute(SETUP)
        for name, columns in DEFINITIONS.items():
            connection.execute(translated(f"CREATE TABLE {name} ({columns})"))

    def load(self, table: str, rows: list[dict]) -> None:
        kinds = {name: kind for name, kind, *_ in self.connection.execute(f"DESCRIBE {table}").fetchall()}
        insert = f"INSERT INTO {table} SELECT unnest(from_json_strict(?, ?), max_depth := 2)"
        self.connection.execute(f"DELETE FROM {table}")
        self.connection.execute(insert, [json.dumps(rows, default=str), json.dumps([kinds])])

    def define(self, view: str, query: str) -> None:
        self.connection.execute(f"CREATE VIEW {view} AS {translated(query)}")

    def count(self, query: str) -> int:
        """0 for the rare query that DuckDB cannot plan, so that another is drawn."""
        try:
            return self.connection.execute(f"SELECT count(*) FROM ({translated(query)})").fetchone()[0]
        except (InternalException, NotImplementedException):
            return 0

    def rows(self, view: str) -> Counter:
        return Counter(map(plain, self.connection.execute(f"FROM {view}").fetchall()))
