"""A figure counts only if the result was right."""

from collections.abc import Collection
from functools import cache

from . import duck
from .datasets import Dataset

# Computing and reading tens of millions of these again would take longer than the merges that are measured.
COSTLY_COLUMNS = ("code",)
# A cheap aggregate that needs every column, and that no file's statistics answer. Serac and DuckDB both run it.
TOTALS_OF_GUESTS = "count(*), sum(id), sum(ascii(code)), sum(length(name)), sum(amount), sum(version)"


class WrongResult(Exception):
    pass


def require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongResult(f"{what}: found {found}, and expected {expected}")


def checksum_of(dataset: Dataset, without: Collection[str] = ()) -> str:
    """The number of rows, and the sum of a hash of each whole row, so their order does not matter."""
    values = ", ".join(f"CAST({name} AS {kind})" for name, kind in dataset.types.items() if name not in without)
    return f"count(*), sum(hash({values}))"


def aggregate(sums: str, rows: str) -> tuple[int, ...]:
    return duck.totals(f"SELECT {sums} FROM ({rows})")


@cache
def aggregate_unchanged(sums: str, dataset: Dataset, version: int = 0) -> tuple[int, ...]:
    return aggregate(sums, dataset.all_rows(version))
