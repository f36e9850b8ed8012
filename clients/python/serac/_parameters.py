"""Python's values, as the one row that `--parameters` takes."""

import sys
from collections.abc import Mapping
from datetime import time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa

from ._outcomes import invalid


def write_parameters(values: Mapping[str, object], file: Path) -> None:
    row = pa.record_batch({name: _column_of(name, value) for name, value in values.items()})
    with pa.ipc.new_stream(str(file), row.schema) as writer:
        writer.write_batch(row)


def _column_of(name: str, value: Any) -> pa.Array:
    try:
        return pa.repeat(_scalar_of(value), 1)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as cause:
        raise invalid(f"the parameter `{name}` is neither a data frame nor a value that SQL has: {cause}") from cause


def _scalar_of(value: Any) -> pa.Scalar:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return pa.scalar(None)
    if isinstance(value, pa.Scalar):
        return value
    if isinstance(value, UUID):
        return pa.scalar(value.bytes, pa.uuid())
    # As a literal would be typed, since functions such as `date_add` take no BIGINT.
    if type(value) is int and -(2**31) <= value < 2**31:
        return pa.scalar(value, pa.int32())
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return pa.scalar(Decimal(value))
    if getattr(value, "nanosecond", 0):
        return pa.scalar(value, pa.timestamp("ns", value.tzinfo and "UTC"))
    _check_kept_whole(value)
    return pa.scalar(value)


def _check_kept_whole(value: object) -> None:
    """Refuses what pyarrow would cut without a word."""
    if isinstance(value, time) and value.tzinfo:
        raise ValueError("a time of day cannot have a time zone")
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise ValueError("it would lose its nanoseconds")
    if isinstance(value, dict | list | tuple | set):
        for item in value.values() if isinstance(value, dict) else value:
            _check_kept_whole(item)
