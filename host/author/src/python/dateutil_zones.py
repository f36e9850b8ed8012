"""Replaces the time zones of python-dateutil 2 with those of tzdata. It takes the archive and tzdata's folder.

On a machine, that version reads the system's zones. A component has none, so it turns to its own archive, which is as
old as its release. It cannot read tzdata's files as they are: it knows only TZif version 1, which lists each change of
the clocks until 2038 and has no rule for later ones.

It runs on the machine's Python, which may be as old as 3.9.
"""

from __future__ import annotations

import io
import struct
import sys
import tarfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

HEADER = struct.Struct(">20s6l")
FIRST = -(2**31)
LAST = 2**31 - 1
# No rule changes the clocks twice within this many seconds.
STEP = 60 * 86_400
LocalTime = tuple[int, bool, str]
"""The offset in seconds, whether it is summer time, and the abbreviation."""


def version_one(tzif: bytes) -> bytes:
    zone = ZoneInfo.from_file(io.BytesIO(tzif))
    times = [FIRST, *(time for time in listed_changes(tzif) if FIRST < time < LAST)]
    times += changes_after(times[-1], zone)
    # After the last of these, dateutil assumes standard time.
    times.append(LAST)
    local_times = [local_time(time, zone) for time in times]
    kinds = list(dict.fromkeys(local_times))
    records = b""
    names = b""
    for offset, is_summer, name in kinds:
        records += struct.pack(">lbB", offset, is_summer, len(names))
        names += name.encode() + b"\0"
    header = HEADER.pack(b"TZif", 0, 0, 0, len(times), len(kinds), len(names))
    return header + struct.pack(f">{len(times)}l", *times) + bytes(map(kinds.index, local_times)) + records + names


def listed_changes(tzif: bytes) -> tuple[int, ...]:
    """They are in the second part of the file, with 64 bits each."""
    _, utc_flags, standard_flags, leaps, changes, kinds, letters = HEADER.unpack_from(tzif)
    second_part = HEADER.size + utc_flags + standard_flags + 8 * leaps + 5 * changes + 6 * kinds + letters
    count = HEADER.unpack_from(tzif, second_part)[4]
    return struct.unpack_from(f">{count}q", tzif, second_part + HEADER.size)


def changes_after(start: int, zone: ZoneInfo) -> Iterator[int]:
    for before in range(max(start, 0), LAST, STEP):
        after = min(before + STEP, LAST)
        earlier = local_time(before, zone)
        if local_time(after, zone) == earlier:
            continue
        while after - before > 1:
            middle = (before + after) // 2
            if local_time(middle, zone) == earlier:
                before = middle
            else:
                after = middle
        yield after


def local_time(time: int, zone: ZoneInfo) -> LocalTime:
    moment = zone.fromutc(datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=time))
    offset = moment.utcoffset() or timedelta()
    return int(offset.total_seconds()), bool(moment.dst()), moment.tzname() or ""


def main(archive: Path, tzdata: Path) -> None:
    # dateutil reads it uncompressed too, and compressors differ between machines.
    with tarfile.open(archive, "w", format=tarfile.USTAR_FORMAT) as tar:
        for name in sorted((tzdata / "zones").read_text(encoding="utf-8").split()):
            content = version_one((tzdata / "zoneinfo" / name).read_bytes())
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
