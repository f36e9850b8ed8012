"""Bitmaps, lowest bit first. Going through a big integer's digits keeps the loops in C."""

from collections.abc import Iterable

_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")
_FLAGS_TO_DIGITS = b"0" + b"1" * 255


def unpack(bitmap: bytes, length: int) -> bytes:
    """A byte, 0 or 1, for each of the first `length` bits."""
    digits = format(int.from_bytes(bitmap, "little"), f"0{length}b")
    return digits[::-1][:length].encode().translate(_DIGITS_TO_FLAGS)


def pack(flags: Iterable[int]) -> bytes:
    digits = bytes(flags).translate(_FLAGS_TO_DIGITS)[::-1]
    return int(digits or b"0", 2).to_bytes((len(digits) + 7) // 8, "little")


def both(left: bytes, right: bytes) -> bytes:
    """The AND of two equally long runs of flags."""
    return (int.from_bytes(left, "little") & int.from_bytes(right, "little")).to_bytes(len(left), "little")
