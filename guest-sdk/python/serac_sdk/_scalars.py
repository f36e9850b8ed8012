"""How each primitive Iceberg type lies in its buffer, and which Python value stands for it."""

import decimal
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, Literal
from uuid import UUID

from ._error import Error

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_EPOCH_ORDINAL = _NAIVE_EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])
# Python's default of 28 digits would silently round a sum of decimal(38) values. This holds a product of two.
_DECIMAL_DIGITS = 76


@dataclass(frozen=True)
class Scalar:
    python: type
    format: Literal["B", "i", "q", "f", "d"] = "B"
    """The `struct` code of the values buffer. `B` is plain bytes, or a boolean's bits."""
    width: int = 0
    """The bytes of each value, where the format is `B` and they are fixed."""
    load: Callable[[Any], Any] | None = None
    """From a stored number or bytes to the Python value, where they differ."""
    store: Callable[[Any], Any] | None = None
    """The reverse. It raises `ValueError` with the reason if the value does not fit."""


@cache
def scalar(type_name: str) -> Scalar | None:
    """None for a nested type, and for one that is newer than this SDK."""
    if type_name.startswith("decimal("):
        precision, scale = type_name.removeprefix("decimal(").removesuffix(")").split(",")
        return _decimal(int(precision), int(scale))
    if type_name.startswith("fixed["):
        return _fixed(int(type_name.removeprefix("fixed[").removesuffix("]")))
    return _SCALARS.get(type_name)


def known_scalar(type_name: str, where: str) -> Scalar:
    found = scalar(type_name)
    if found is None:
        raise Error(f"{where} has the type {type_name}, which this SDK can copy but cannot read or write")
    return found


def wide_decimals() -> AbstractContextManager[decimal.Context]:
    return decimal.localcontext(prec=max(decimal.getcontext().prec, _DECIMAL_DIGITS))


def _decimal(precision: int, scale: int) -> Scalar:
    bound = Decimal(10**precision)

    def load(stored: bytes) -> Decimal:
        return Decimal(int.from_bytes(stored, "little", signed=True)).scaleb(-scale, _EXACT)

    def store(value: Decimal) -> bytes:
        unscaled = value.scaleb(scale, _EXACT)
        if not unscaled.is_finite() or unscaled.copy_abs() >= bound:
            raise ValueError("it is out of range")
        whole = int(unscaled)
        if whole != unscaled:
            raise ValueError(f"it has more than {scale} decimal places; round it with `quantize`")
        return whole.to_bytes(16, "little", signed=True)

    return Scalar(Decimal, width=16, load=load, store=store)


def _fixed(width: int) -> Scalar:
    def store(value: bytes) -> bytes:
        if len(value) != width:
            raise ValueError(f"it has {len(value)} bytes")
        return value

    return Scalar(bytes, width=width, store=store)


def _store_float(value: float) -> float:
    # Unlike the `array` module, this raises where a finite number would become infinite.
    struct.pack("<f", value)
    return value


def _store_date(value: date) -> int:
    if isinstance(value, datetime):
        raise ValueError("it has a time of day")
    return value.toordinal() - _EPOCH_ORDINAL


def _load_time(microseconds: int) -> time:
    if not 0 <= microseconds < 86_400_000_000:
        raise ValueError("it is not within a day")
    return (_NAIVE_EPOCH + microseconds * _MICROSECOND).time()


def _store_time(value: time) -> int:
    if value.tzinfo is not None:
        raise ValueError("it has a time zone")
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 1_000_000 + value.microsecond


def _timestamp(epoch: datetime) -> Scalar:
    def store(value: datetime) -> int:
        if (value.utcoffset() is None) != (epoch.tzinfo is None):
            raise ValueError("it has a time zone" if epoch.tzinfo is None else "it has no time zone")
        return (value - epoch) // _MICROSECOND

    return Scalar(datetime, "q", load=lambda microseconds: epoch + microseconds * _MICROSECOND, store=store)


_SCALARS = {
    "boolean": Scalar(bool),
    "int": Scalar(int, "i"),
    "long": Scalar(int, "q"),
    "float": Scalar(float, "f", store=_store_float),
    "double": Scalar(float, "d"),
    "date": Scalar(date, "i", load=lambda days: date.fromordinal(days + _EPOCH_ORDINAL), store=_store_date),
    "time": Scalar(time, "q", load=_load_time, store=_store_time),
    "timestamp": _timestamp(_NAIVE_EPOCH),
    "timestamptz": _timestamp(EPOCH),
    # A datetime would drop the last three digits.
    "timestamp_ns": Scalar(int, "q"),
    "timestamptz_ns": Scalar(int, "q"),
    "string": Scalar(str, load=bytes.decode, store=str.encode),
    "binary": Scalar(bytes),
    "uuid": Scalar(UUID, width=16, load=lambda stored: UUID(bytes=stored), store=lambda value: value.bytes),
}
