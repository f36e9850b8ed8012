"""Every type, with its awkward values."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

SAMPLES: dict[str, list[Any]] = {
    "BOOLEAN": [True, False, False, True, True, True, False, True, True],
    "INT": [-(2**31), 0, 2**31 - 1],
    "BIGINT": [-(2**63), 0, 2**63 - 1],
    "FLOAT": [1.5, -0.0, math.inf],
    "DOUBLE": [0.1, 5e-324, -math.inf],
    "DECIMAL(9,2)": [Decimal("-9999999.99"), Decimal("0.00"), Decimal("1.50")],
    "DECIMAL(38,10)": [Decimal("9" * 28 + "." + "9" * 10), Decimal("-0.0000000001")],
    "DATE": [date.min, date(1969, 12, 31), date.max],
    "TIME": [time.min, time.max],
    "TIMESTAMP_NTZ": [datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.max],
    "TIMESTAMP": [datetime.min.replace(tzinfo=UTC), datetime(2024, 2, 29, 1, 2, 3, 4, UTC)],
    "TIMESTAMP_NS": [-1, 1_700_000_000_123_456_789],
    "TIMESTAMP_NTZ_NS": [-1, 1_700_000_000_123_456_789],
    "STRING": ["", "Zoë", "\0🧊"],
    "BINARY": [b"", b"\xff\0"],
    "FIXED(3)": [b"\0\0\0", b"abc"],
    "UUID": [UUID(int=0), UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")],
    "ARRAY<STRING>": [[], ["a", None, ""]],
    "ARRAY<ARRAY<INT>>": [[[1], [], None, [None, 2]]],
    "MAP<STRING, DATE>": [{}, {"a": None, "b": date(2020, 1, 1)}],
    "MAP<ARRAY<INT>, BOOLEAN>": [[([1, 2], True), ([], None)]],
    "STRUCT<a: INT NOT NULL, b: STRUCT<c: UUID NOT NULL>>": [{"a": 1, "b": None}, {"a": 0, "b": {"c": UUID(int=7)}}],
    "ARRAY<STRUCT<m: MAP<INT, ARRAY<DECIMAL(3,1)>>>>": [[None, {"m": None}, {"m": {1: [Decimal("0.5"), None]}}]],
}
