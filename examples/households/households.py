"""Gives customers who share an email address or a phone number, directly or through others, the same household."""

import re
from collections.abc import Iterator

import pyarrow as pa
import serac


def contacts_of(email: str | None, phone: str | None) -> Iterator[str]:
    if email:
        yield re.sub(r"\+.*@", "@", email.strip().lower())
    if digits := re.sub(r"\D", "", phone or ""):
        yield digits[-8:]


class Groups:
    """Union-find. A group goes by its lowest id."""

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}

    def group_of(self, member: int) -> int:
        while (parent := self.parents.setdefault(member, member)) != member:
            self.parents[member] = self.parents[parent]
            member = parent
        return member

    def join(self, one: int, other: int) -> None:
        low, high = sorted([self.group_of(one), self.group_of(other)])
        self.parents[high] = low


def main() -> None:
    lake = serac.connect()
    groups = Groups()
    first_with: dict[str, int] = {}
    stored: dict[int, int | None] = {}
    for batch in lake.sql("SELECT id, email, phone, household FROM customers"):
        for row in batch.to_pylist():
            stored[row["id"]] = row["household"]
            for contact in contacts_of(row["email"], row["phone"]):
                groups.join(row["id"], first_with.setdefault(contact, row["id"]))

    moved = [customer for customer, household in stored.items() if groups.group_of(customer) != household]
    households = pa.table({"id": moved, "household": [groups.group_of(customer) for customer in moved]})
    # The table's other columns keep their values.
    changes = lake.merge("customers", households, on="id")
    print(f"{changes.updated} customers got another household")


if __name__ == "__main__":
    main()
