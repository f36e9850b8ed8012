"""Rows as multisets of plain values, so that Serac's JSON and two engines' Arrow compare exactly."""

import struct
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
from pyiceberg import types
from pyiceberg.schema import Schema


def bag(rows: list[dict] | pa.Table, schema: Schema) -> Counter:
    """A column that the rows lack is NULL, as it is in a snapshot from before the column was added."""
    if isinstance(rows, pa.Table):
        rows = pa.table([_nanoseconds_as_text(column) for column in rows.columns], rows.column_names).to_pylist()
    return Counter(plain(row, schema.as_struct()) for row in rows)


def _nanoseconds_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    # Python's datetime stops at microseconds.
    is_nanoseconds = pa.types.is_timestamp(column.type) and column.type.unit == "ns"
    return column.cast(pa.timestamp("ns")).cast(pa.string()) if is_nanoseconds else column


def plain(value, kind: types.IcebergType):
    if value is None:
        return None
    is_text = isinstance(value, str)
    match kind:
        case types.StructType():
            return tuple(plain(value.get(field.name), field.field_type) for field in kind.fields)
        case types.ListType():
            return tuple(plain(element, kind.element_type) for element in value)
        case types.MapType():
            return frozenset((key, plain(item, kind.value_type)) for key, item in dict(value).items())
        # As text, a NaN equals itself and the two zeros differ.
        case types.FloatType():
            return repr(struct.unpack("f", struct.pack("f", float(value)))[0])
        case types.DoubleType():
            return repr(float(value))
        case types.DecimalType():
            return Decimal(value)
        case types.DateType() if is_text:
            return date.fromisoformat(value)
        case types.TimeType() if is_text:
            return time.fromisoformat(value)
        case types.TimestampType() if is_text:
            return datetime.fromisoformat(value)
        case types.TimestamptzType():
            return (datetime.fromisoformat(value) if is_text else value).astimezone(UTC)
        case types.TimestampNanoType() | types.TimestamptzNanoType():
            return pa.scalar(value.removesuffix("Z")).cast(pa.timestamp("ns")).value
        case types.UUIDType():
            return UUID(bytes=value) if isinstance(value, bytes) else UUID(str(value))
        case types.BinaryType() | types.FixedType() if is_text:
            return bytes.fromhex(value.removeprefix("0x"))
    return value


def assert_same(actual: Counter, expected: Counter, what: str) -> None:
    surplus, missing = list((actual - expected).elements()), list((expected - actual).elements())
    assert not surplus and not missing, f"{what}\nsurplus: {surplus[:5]}\nmissing: {missing[:5]}"
