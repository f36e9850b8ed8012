import json
import os
from datetime import datetime, timedelta
from importlib import metadata, resources
from pathlib import Path
from zoneinfo import ZoneInfo

from dateutil import tz

from serac_sdk import function

HERE = Path(__file__).resolve().parent
EARLY = (HERE / "early.txt").read_text()


@function
def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def offsets(zone):
    # The later date is past the last change of the clocks that a zone's file may list.
    return [datetime(*day, tzinfo=zone).utcoffset() / timedelta(hours=1) for day in [(2024, 1, 1), (2035, 7, 1)]]


@function
def look_around() -> str:
    import colorsys

    import markupsafe
    import yaml

    seen = {
        "open": read("data/included.txt"),
        "pathlib": (HERE / "shop/greeting.txt").read_text(),
        "resources": resources.files("shop").joinpath("greeting.txt").read_text(),
        "at import": EARLY,
        "listed": sorted(os.listdir(HERE / "shop")),
        "version": metadata.version("markupsafe"),
        "zoneinfo": offsets(ZoneInfo("Europe/Berlin")),
        "dateutil": offsets(tz.gettz("Europe/Berlin")),
        # Paraguay stopped changing its clocks after this version of dateutil came out.
        "dateutil, recent": offsets(tz.gettz("America/Asuncion")),
        "yaml": yaml.safe_load("a: [1]"),
        "markupsafe": markupsafe.escape("<"),
        "late standard module": colorsys.__file__,
    }
    return json.dumps(seen)
