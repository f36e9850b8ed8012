"""A figure counts only if the result was right."""

from collections.abc import Collection

from . import duck
from .datasets import Dataset

# Computing and reading tens of millions of these again would take longer than the merges that are measured.
COSTLY_COLUMNS = ("code",)


class WrongResult(Exception):
    pass


def require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongResult(f"{what}: found {found}, and expected {expected}")


def checksum(dataset: Dataset, query: str, without: Collection[str] = ()) -> tuple[int, ...]:
    """The number of rows, and the sum of a hash of each whole row, so their order does not matter."""
    values = ", ".join(f"CAST({name} AS {kind})" for name, kind in dataset.types.items() if name not in without)
    return duck.totals(f"SELECT count(*), sum(hash({values})) FROM ({query})")


def require_same_rows(dataset: Dataset, found: str, expected: str, without: Collection[str] = ()) -> None:
    require_equal(
        f"the count and checksum of {dataset.name}",
        checksum(dataset, found, without),
        checksum(dataset, expected, without),
    )


def totals_of_guests(relation: str) -> str:
    """A cheap aggregate that needs every column and that no file's statistics answer. Serac and DuckDB both run it."""
    return f"""SELECT count(*), sum(id), sum(ascii(code)), sum(length(name)), sum(amount), sum(version)
        FROM {relation}"""
