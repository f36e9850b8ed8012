"""Deadlines that count only the hours in which an office is open."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from serac_sdk import Error, function


@dataclass
class Office:
    zone: str
    days: list[int]
    opens: time
    closes: time
    holidays: list[date]

    def open_periods(self, start: datetime) -> Iterator[tuple[datetime, datetime]]:
        """From `start` on, in UTC, where a difference is real time even across a change of the clocks."""
        zone = ZoneInfo(self.zone)
        day = start.astimezone(zone).date()
        while True:
            opens = datetime.combine(day, self.opens, zone).astimezone(UTC)
            closes = datetime.combine(day, self.closes, zone).astimezone(UTC)
            if day.weekday() in self.days and day not in self.holidays and closes > start:
                yield max(opens, start), closes
            day += timedelta(days=1)


@cache
def offices() -> dict[str, Office]:
    text = files(__name__).joinpath("offices.toml").read_text(encoding="utf-8")
    return {name: Office(**settings) for name, settings in tomllib.loads(text).items()}


@function
def is_office(name: str) -> bool:
    return name in offices()


@function
def add_business_hours(start: datetime, hours: int, office: str) -> datetime:
    if not is_office(office):
        raise Error(f"there is no office `{office}`")
    if hours < 0:
        raise Error(f"cannot add {hours} hours")
    left = timedelta(hours=hours)
    periods = offices()[office].open_periods(start)
    opens, closes = next(periods)
    while left > closes - opens:
        left -= closes - opens
        opens, closes = next(periods)
    return opens + left
