"""An upsert that keeps the higher version, a row at a time."""

from dataclasses import dataclass

from serac_sdk import Action, insert, rows, update


@dataclass
class Versioned:
    version: int


@rows(copy="all")
def merge(source: Versioned, target: Versioned | None) -> Action | None:
    if target is None:
        return insert()
    return update() if source.version > target.version else None
