"""Draws shapes.svg from shapes.json: a panel of bars for each shape, on a scale of its own."""

import json
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .engines import ENGINES
from .markdown import duration

BEST_PEER_COLOUR = "#8b95a1"
# These are always drawn. Of the other peers, only a shape's best is.
COLOURS = {"spark": "#c3c9d1", "serac-sql": "#5aa9e6", "serac-component": "#1464b4"}
WIDTH, MARGIN, HEADING = 760, 20, 66
BARS_LEFT, LONGEST_BAR, LINE, PANEL_GAP = 330, 350, 18, 20
STYLE = (
    "text{font-family:Helvetica,Arial,sans-serif;font-size:12px;fill:#1f2328}"
    ".title{font-size:15px}.title,.name{font-weight:bold}.note,.engine{fill:#59636e}.engine{text-anchor:end}"
)


@dataclass(frozen=True)
class Bar:
    title: str
    seconds: float
    colour: str
    is_peer: bool


def draw(folder: Path) -> Path:
    races = json.loads((folder / "shapes.json").read_text())["figures"]
    first = races[0]
    rounds = max(map(len, first["runs"].values()), default=0)
    panel_height = max(2, *(len(bars(race)) for race in races)) * LINE + PANEL_GAP
    height = HEADING + len(races) * panel_height
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        f"<style>{STYLE}</style>",
        # Its own background keeps it legible on a dark page.
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
        text(MARGIN, 28, f"A versioned upsert into {first['rows']:,} rows", "title"),
        text(MARGIN, 47, f"Median time of {rounds} rounds; shorter is better. Each shape has its own scale.", "note"),
    ]
    for n, race in enumerate(races):
        elements += panel(race, top=HEADING + n * panel_height)
    file = folder / "shapes.svg"
    file.write_text("\n".join([*elements, "</svg>\n"]))
    return file


def bars(race: dict[str, Any]) -> list[Bar]:
    medians = {engine: statistics.median(run["seconds"] for run in runs) for engine, runs in race["runs"].items()}
    peers = [engine for engine in medians if ENGINES[engine].is_peer]
    best = min(peers, key=lambda engine: medians[engine], default=None)
    drawn = [
        Bar(ENGINES[engine].title, medians[engine], colour, ENGINES[engine].is_peer)
        for engine, colour in COLOURS.items()
        if engine in medians and engine != best
    ]
    if best:
        drawn.insert(0, Bar(f"Best peer: {ENGINES[best].title}", medians[best], BEST_PEER_COLOUR, is_peer=True))
    return drawn


def panel(race: dict[str, Any], top: int) -> Iterator[str]:
    drawn = bars(race)
    yield f'<path d="M{MARGIN} {top - PANEL_GAP // 2 + 2}H{WIDTH - MARGIN}" stroke="#e4e8ec"/>'
    yield text(MARGIN, top + 14, race["name"], "name")
    yield text(MARGIN, top + 14 + LINE, f"{race['changes']:,} changes", "note")
    for n, bar in enumerate(drawn):
        y = top + n * LINE
        length = max(1, round(LONGEST_BAR * bar.seconds / max(each.seconds for each in drawn)))
        yield text(BARS_LEFT - 8, y + 14, bar.title, "engine")
        yield f'<rect x="{BARS_LEFT}" y="{y + 3}" width="{length}" height="{LINE - 4}" fill="{bar.colour}"/>'
        yield text(BARS_LEFT + length + 6, y + 14, duration(bar.seconds), "note" if bar.is_peer else "name")


def text(x: int, y: int, content: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" class="{style}">{content}</text>'
