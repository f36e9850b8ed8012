"""Values on their way between Python and buffers."""

import math
import re
import struct
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

import pytest
from samples import SAMPLES

from serac_sdk import Action, Array, Error, Field, Schema, _wire, insert, rows
from serac_sdk._columns import parse_columns
from serac_sdk._decode import reader
from serac_sdk._encode import encode
from serac_sdk._hints import parse
from serac_sdk.testing import run


def column(sql_type: str) -> Field:
    return Schema("target", parse_columns(f"v {sql_type}"), case_sensitive=True)["v"]


def read(sql_type: str, arrays: list[_wire.Array], annotation: Any = Any) -> list[Any]:
    field = column(sql_type)
    return reader(field, parse(annotation), "`v`")(Array(field, iter(arrays)), None)


def ints(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


@rows
def echo(source: dict[str, Any]) -> Action[dict[str, Any]]:
    return insert(source)


@pytest.mark.parametrize("sql_type", SAMPLES)
def test_every_type_passes_through_a_task_unchanged(sql_type: str) -> None:
    for values in (SAMPLES[sql_type], [None, *SAMPLES[sql_type], None], [None], []):
        source = [{"v": value} for value in values]
        # By repr, since == overlooks the sign of a zero and the scale of a Decimal.
        assert repr(run(echo, source_columns=f"v {sql_type}", source=source).rows) == repr(source)


@pytest.mark.parametrize(
    ("sql_type", "value", "stored"),
    [
        ("BOOLEAN", True, b"\1"),
        ("INT", -2, b"\xfe\xff\xff\xff"),
        ("FLOAT", 1.0, b"\0\0\x80\x3f"),
        ("DECIMAL(9,2)", Decimal("-2.56"), b"\0" + b"\xff" * 15),
        ("DATE", date(1970, 1, 3), ints(2)),
        ("TIME", time(0, 1, 1, 5), struct.pack("<q", 61_000_005)),
        ("TIMESTAMP_NTZ", datetime(1969, 12, 31, 23, 59, 59), struct.pack("<q", -1_000_000)),
        ("TIMESTAMP", datetime(1970, 1, 1, 2, tzinfo=timezone(timedelta(hours=2))), bytes(8)),
        ("UUID", UUID(int=1), bytes(15) + b"\1"),
    ],
)
def test_buffers_are_laid_out_as_the_interface_says(sql_type: str, value: Any, stored: bytes) -> None:
    arrays = [_wire.Array(1, b"", b"", stored)]
    assert encode(column(sql_type), [value], "`v`") == arrays
    assert read(sql_type, arrays) == [value]


def test_a_map_is_laid_out_as_offsets_keys_and_values() -> None:
    assert encode(column("MAP<STRING, INT>"), [{"é": 1, "b": None}, None, {}], "`v`") == [
        _wire.Array(3, bytes([0b101]), ints(0, 2, 2, 2), b""),
        _wire.Array(2, b"", ints(0, 2, 3), "éb".encode()),
        _wire.Array(2, bytes([0b01]), b"", ints(1, 0)),
    ]


@pytest.mark.parametrize(
    ("sql_type", "value", "problem"),
    [
        ("INT", 2**31, "cannot hold 2147483648: it is out of range"),
        ("BIGINT", -(2**63) - 1, "out of range"),
        ("BIGINT", True, "its type is `bool`, not `int`"),
        ("BIGINT", 1.0, "its type is `float`"),
        ("BOOLEAN", 1, "its type is `int`"),
        ("FLOAT", 1e39, "out of range"),
        ("DOUBLE", 2**53 + 1, "its type is `int`"),
        ("DECIMAL(3,1)", Decimal("100"), "out of range"),
        ("DECIMAL(3,1)", Decimal("1e999999999999999999"), "out of range"),
        ("DECIMAL(3,1)", Decimal("NaN"), "out of range"),
        ("DECIMAL(3,1)", Decimal("0.15"), "more than 1 decimal places"),
        ("DECIMAL(3,1)", 0.5, "its type is `float`"),
        ("DATE", datetime(2020, 1, 1, 12), "it has a time of day"),
        ("TIME", time(1, tzinfo=UTC), "it has a time zone"),
        ("TIMESTAMP", datetime(2020, 1, 1), "it has no time zone"),
        ("TIMESTAMP_NTZ", datetime(2020, 1, 1, tzinfo=UTC), "it has a time zone"),
        ("STRING", "\ud800", "surrogates not allowed"),
        ("STRING", b"a", "its type is `bytes`"),
        ("BINARY", bytearray(b"a"), "its type is `bytearray`"),
        ("FIXED(2)", b"abc", "it has 3 bytes"),
        ("INT NOT NULL", None, "`v` is required"),
        ("ARRAY<STRING>", "abc", "needs a list"),
        ("MAP<INT, INT>", {None: 1}, "a key of `v` is required"),
        ("MAP<INT, INT>", [(1, 1), (1, 2)], "one key twice"),
        ("MAP<INT, INT>", [1, 2], "needs a dict or a list of pairs"),
        ("STRUCT<a: INT NOT NULL>", {"a": None}, "`a` in `v` is required"),
        ("STRUCT<a: INT>", {"a": 1, "b": 2}, "exactly the keys ['a']"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(sql_type: str, value: Any, problem: str) -> None:
    with pytest.raises(Error, match=re.escape(problem)):
        encode(column(sql_type), [value], "`v`")


def test_what_fits_exactly_is_widened() -> None:
    assert read("DECIMAL(3,1)", encode(column("DECIMAL(3,1)"), [7, Decimal("0.500")], "`v`")) == [7, Decimal("0.5")]
    whole, not_a_number = read("DOUBLE", encode(column("DOUBLE"), [3, math.nan], "`v`"))
    assert whole == 3.0
    assert math.isnan(not_a_number)


def test_what_lies_under_a_null_is_never_looked_at() -> None:
    @dataclass
    class Inner:
        day: date

    dates = _wire.Array(3, bytes([0b101]), b"", ints(2**31 - 1, 0, 1))
    day = date(1970, 1, 2)
    parents = _wire.Array(3, bytes([0b100]), b"", b"")
    assert read("STRUCT<day: DATE>", [parents, dates], Inner | None) == [None, None, Inner(day)]
    lists = _wire.Array(2, bytes([0b10]), ints(0, 2, 3), b"")
    assert read("ARRAY<DATE>", [lists, dates], list[date] | None) == [None, [day]]


def test_a_date_beyond_pythons_years_is_named() -> None:
    with pytest.raises(Error, match="`v` holds a date, stored as 3000000, that Python's `date` cannot hold"):
        read("DATE", [_wire.Array(2, b"", b"", ints(0, 3_000_000))])


def test_a_map_with_one_key_twice_can_only_be_read_as_pairs() -> None:
    arrays = [_wire.Array(1, b"", ints(0, 2), b""), *(_wire.Array(2, b"", b"", ints(5, last)) for last in (5, 6))]
    assert read("MAP<INT, INT>", arrays, list[tuple[int, int]]) == [[(5, 5), (5, 6)]]
    with pytest.raises(Error, match="one key twice"):
        read("MAP<INT, INT>", arrays)


def test_a_type_from_a_later_host_is_refused_by_name() -> None:
    with pytest.raises(Error, match="has the type variant"):
        reader(Field("v", "variant", False, ()), parse(Any), "`v`")
