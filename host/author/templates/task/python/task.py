"""A plain upsert, for tables with any columns."""

from dataclasses import dataclass

from serac_sdk import Action, insert, rows, update


@dataclass
class Source:
    """Add a field for each source column that the logic needs, such as `version: int` or `name: str | None`."""


@dataclass
class Target:
    """The same, for the row that is already in the target."""


# Serac copies the columns that the tables share. To write values of your own, pass a dataclass to `update` or
# `insert`, and annotate the result as `Action[ThatClass]`. There are also `delete` and `reject`; None keeps the row.
@rows(copy="all")
def merge(source: Source, target: Target | None) -> Action | None:
    return insert() if target is None else update()
