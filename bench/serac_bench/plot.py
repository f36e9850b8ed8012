"""Draws shapes.svg from shapes.json: a panel of bars for each shape, on a scale of its own."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .engines import ENGINES
from .markdown import duration

COLOURS = {"delta-rs": "#c3c9d1", "ducklake": "#8b95a1", "serac-sql": "#5aa9e6", "serac-component": "#1464b4"}
WIDTH, MARGIN, HEADING = 760, 20, 66
BARS_LEFT, LONGEST_BAR, LINE, PANEL_GAP = 280, 400, 18, 20
STYLE = (
    "text{font-family:Helvetica,Arial,sans-serif;font-size:12px;fill:#1f2328}"
    ".title{font-size:15px}.title,.name{font-weight:bold}.note,.engine{fill:#59636e}.engine{text-anchor:end}"
)


def draw(folder: Path) -> Path:
    races = json.loads((folder / "shapes.json").read_text())["figures"]
    first = races[0]
    rounds = len(next(iter(first["runs"].values())))
    panel_height = max(len(first["runs"]), 2) * LINE + PANEL_GAP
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


def panel(race: dict[str, Any], top: int) -> Iterator[str]:
    medians = {engine: statistics.median(run["seconds"] for run in runs) for engine, runs in race["runs"].items()}
    yield f'<path d="M{MARGIN} {top - PANEL_GAP // 2 + 2}H{WIDTH - MARGIN}" stroke="#e4e8ec"/>'
    yield text(MARGIN, top + 14, race["name"], "name")
    yield text(MARGIN, top + 14 + LINE, f"{race['changes']:,} changes", "note")
    for n, (engine, seconds) in enumerate(medians.items()):
        y, length = top + n * LINE, max(1, round(LONGEST_BAR * seconds / max(medians.values())))
        yield text(BARS_LEFT - 8, y + 14, ENGINES[engine].title, "engine")
        yield f'<rect x="{BARS_LEFT}" y="{y + 3}" width="{length}" height="{LINE - 4}" fill="{COLOURS[engine]}"/>'
        yield text(BARS_LEFT + length + 6, y + 14, duration(seconds), "note" if ENGINES[engine].is_peer else "name")


def text(x: int, y: int, content: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" class="{style}">{content}</text>'
