"""Column types, each with a few awkward values and their spelling in Spark's SQL and in DuckDB's."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from math import inf, nan
from uuid import UUID


class Dialect(Enum):
    SPARK = "spark"
    DUCKDB = "duckdb"

    def choose(self, spark: str, duckdb: str) -> str:
        return spark if self is Dialect.SPARK else duckdb


@dataclass(frozen=True)
class Kind:
    spark: str
    duckdb: str
    # Few, so that random keys and conditions meet.
    values: tuple
    # Partition transforms, with {} for the column.
    transforms: tuple[str, ...] = ()
    # The kinds of a struct's fields, of a list's elements or of a map's values.
    parts: tuple["Kind", ...] = ()

    def name(self, dialect: Dialect) -> str:
        return dialect.choose(self.spark, self.duckdb)

    def literal(self, value, dialect: Dialect) -> str:
        if value is None:
            text = "NULL"
        elif self.parts:
            text = self._nested(value, dialect)
        elif isinstance(value, bytes):
            text = dialect.choose(f"X'{value.hex()}'", f"from_hex('{value.hex()}')")
        elif self is STRING:
            return f"'{value}'"
        elif self in (INT, BOOLEAN):
            return str(value)
        elif isinstance(value, float):
            text = "'" + str(value).replace("nan", "NaN").replace("inf", "Infinity") + "'"
        else:
            text = f"'{value:f}'" if isinstance(value, Decimal) else f"'{value}'"
        return f"CAST({text} AS {self.name(dialect)})"

    def _nested(self, value, dialect: Dialect) -> str:
        if self.spark.startswith("ARRAY"):
            elements = ", ".join(self.parts[0].literal(element, dialect) for element in value)
            return dialect.choose(f"array({elements})", f"[{elements}]")
        is_map = self.spark.startswith("MAP")
        kinds = self.parts * len(value) if is_map else self.parts
        pairs = [(key, kind.literal(item, dialect)) for (key, item), kind in zip(value.items(), kinds, strict=True)]
        if dialect is Dialect.SPARK:
            return ("map(" if is_map else "named_struct(") + ", ".join(f"'{k}', {v}" for k, v in pairs) + ")"
        return ("MAP {" if is_map else "{") + ", ".join(f"'{k}': {v}" for k, v in pairs) + "}"


IDENTITY = ("{}",)
HASHED = (*IDENTITY, "bucket(3, {})")
TRUNCATED = (*HASHED, "truncate(2, {})", "truncate(10, {})")
DAYS = (*HASHED, "year({})", "month({})", "day({})")
HOURS = (*DAYS, "hour({})")

MOMENTS = (
    datetime(1900, 2, 28, 12),
    datetime(1969, 12, 31, 23, 0, 0, 1),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1970, 1, 1),
    datetime(2024, 2, 29, 23, 59, 59, 500000),
    datetime(2024, 3, 1),
    datetime(2024, 3, 1, 0, 30),
)
NANOSECONDS = ("1969-12-31 23:59:59.999999999", "1970-01-01 00:00:00", "2024-03-01 00:00:00.000000001")
FLOATS = (-inf, -1.5, -0.0, 0.0, 0.25, 3.0, inf, nan)

BOOLEAN = Kind("BOOLEAN", "BOOLEAN", (False, True), IDENTITY)
INT = Kind("INT", "INTEGER", (-2147483640, -11, -1, 0, 1, 9, 10, 2147483647), TRUNCATED)
BIGINT = Kind("BIGINT", "BIGINT", (-(2**63) + 8, -1, 0, 7, 2**31, 2**53, 2**53 + 1, 2**63 - 1), TRUNCATED)
DOUBLE = Kind("DOUBLE", "DOUBLE", (*FLOATS, 0.1, 1e300), IDENTITY)
DATE = Kind("DATE", "DATE", (date(1, 1, 1), *sorted({m.date() for m in MOMENTS}), date(9999, 12, 31)), DAYS)
# Manifests cut a bound at 16 characters, and cannot raise the last code point to round it up.
STRING = Kind(
    "STRING",
    "VARCHAR",
    ("", "a", "A", "ab", "a b/c=d%", "null", "żółw", "😀😀😀", "p" * 16 + "a", "p" * 16 + "b" * 60, "\U0010ffff" * 17),
    TRUNCATED,
)


def _decimal(precision: int, scale: int, *values: str) -> Kind:
    name = f"DECIMAL({precision},{scale})"
    return Kind(name, name, tuple(map(Decimal, values)), TRUNCATED)


PRIMITIVES = (
    BOOLEAN,
    INT,
    BIGINT,
    Kind("FLOAT", "FLOAT", FLOATS, IDENTITY),
    DOUBLE,
    # Parquet stores these three as INT32, INT64 and bytes.
    _decimal(9, 2, "-1.29", "-1.28", "-0.01", "0.00", "1.27", "1.28", "9999999.99"),
    _decimal(18, 0, "-99999999999999999", "-1", "0", "255", "256", "999999999999999999"),
    _decimal(38, 10, "-" + "9" * 27, "-0.0000000001", "0", "1.5", "9" * 28 + "." + "9" * 10),
    DATE,
    Kind("TIME", "TIME", (time(0), time(0, 0, 0, 1), time(12, 30), time(23, 59, 59, 999999)), HASHED),
    Kind("TIMESTAMP_NTZ", "TIMESTAMP", MOMENTS, HOURS),
    Kind("TIMESTAMP", "TIMESTAMPTZ", tuple(moment.replace(tzinfo=UTC) for moment in MOMENTS), HOURS),
    STRING,
    Kind("UUID", "UUID", tuple(UUID(int=n) for n in (0, 1, 2**127 - 1, 2**127, 2**128 - 1)), HASHED),
    Kind("FIXED(3)", "BLOB", (b"\0\0\0", b"abc", b"\x7f\xff\xff", b"\x80\0\0", b"\xff\xff\xff"), HASHED),
    Kind("BINARY", "BLOB", (b"", b"\0", b"abc", b"\x80", b"\x01" + b"\xff" * 20, b"\xff" * 20), TRUNCATED),
)
V3_PRIMITIVES = (
    Kind("TIMESTAMP_NTZ_NS", "TIMESTAMP_NS", NANOSECONDS, HOURS),
    Kind("TIMESTAMP_NS", "TIMESTAMP_NS", NANOSECONDS, HOURS),
)

POINT = Kind(
    "STRUCT<x: INT, y: STRING>",
    "STRUCT(x INTEGER, y VARCHAR)",
    ({"x": 1, "y": "a"}, {"x": None, "y": "b"}, {"x": None, "y": None}),
    parts=(INT, STRING),
)
NUMBERS = Kind("ARRAY<INT>", "INTEGER[]", ([], [None], [1], [1, None, 3]), parts=(INT,))
NESTED = (
    POINT,
    NUMBERS,
    Kind("MAP<STRING, DOUBLE>", "MAP(VARCHAR, DOUBLE)", ({}, {"a": nan}, {"a": None, "b": 2.0}), parts=(DOUBLE,)),
    # Not a list of structs: PyIceberg reads a NULL one as empty.
    Kind("ARRAY<ARRAY<INT>>", "INTEGER[][]", ([], [None], [*NUMBERS.values, None]), parts=(NUMBERS,)),
    Kind(
        f"STRUCT<p: {POINT.spark}, n: {NUMBERS.spark}>",
        f"STRUCT(p {POINT.duckdb}, n {NUMBERS.duckdb})",
        ({"p": None, "n": None}, {"p": POINT.values[0], "n": []}, {"p": POINT.values[2], "n": [2, None]}),
        parts=(POINT, NUMBERS),
    ),
)
