"""What a set of change events must give, and random tasks to try it on."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

from support.statements import write_properties
from support.tasks import task

VALUES = ("a", "b", "c")
EPOCH = datetime(2020, 1, 1, tzinfo=UTC)

# The columns of each kind of sequence, and their values for a number. A higher number comes later.
SEQUENCES: dict[str, tuple[str, Callable[[int], tuple]]] = {
    "number": ("seq BIGINT", lambda n: (n - 20,)),
    "time": ("seq TIMESTAMP", lambda n: (EPOCH + timedelta(microseconds=n * 251),)),
    "text": ("seq STRING", lambda n: (f'é"\\{n:04}',)),
    "pair": ("seq DATE, tie INT", lambda n: (date(2020, 1, 1) + timedelta(n // 4), n % 4)),
    "decimal": ("seq DECIMAL(30, 2)", lambda n: (Decimal(10**22 + n).scaleb(-2),)),
    "named pair": ("seq INT, tie STRING", lambda n: (n // 3, "xyz"[n % 3])),
    "double": ("seq DOUBLE", lambda n: ((n - 20) / 7,)),
}


class Event(NamedTuple):
    number: int
    op: str
    key: tuple
    values: tuple


@dataclass
class Rules:
    keeps_history: bool
    ignores_nulls: bool
    tracked: tuple[str, ...]
    truncates: bool
    key: tuple[str, ...]
    sequence: str
    stores_sequence: bool
    counts_by_key: bool
    partitioned_by: list[str]
    properties: dict[str, str]
    as_config: bool

    @classmethod
    def of(cls, seed: int, chance: Random) -> "Rules":
        """Consecutive seeds go through the kinds of target and of sequence in turn."""
        keeps_history, kind = seed % 2 == 1, seed % 6 // 2
        tracks_some = keeps_history and (kind == 2 or chance.random() < 0.4)
        return cls(
            keeps_history=keeps_history,
            ignores_nulls=kind == 1 or (kind == 2 and chance.random() < 0.6),
            tracked=tuple(chance.sample(VALUES, chance.randint(1, 2))) if tracks_some else VALUES,
            truncates=not keeps_history and (kind == 2 or chance.random() < 0.2),
            key=chance.choice([("id",), ("id", "region")]),
            sequence=list(SEQUENCES)[seed % len(SEQUENCES)],
            stores_sequence=(tracks_some or not keeps_history) and chance.random() < 0.4,
            counts_by_key=chance.random() < 0.4,
            partitioned_by=chance.choice([[], [], ["bucket(2, id)"], ["b"]]),
            properties=write_properties(chance.choice([2, 3]), chance.choice(["copy-on-write", "merge-on-read"])),
            as_config=chance.random() < 0.3,
        )

    @property
    def terms(self) -> list[str]:
        return [column.split()[0] for column in SEQUENCES[self.sequence][0].split(", ") if column[0].isalpha()]

    def create_source(self, name: str) -> str:
        columns = f"id BIGINT, region STRING, a STRING, b INT, c STRING, {SEQUENCES[self.sequence][0]}"
        return f"CREATE TABLE {name} ({columns}, op STRING, number INT)"

    def insert(self, name: str, events: list[Event]) -> str:
        def row(event: Event) -> str:
            values = (*event.key, *event.values, *SEQUENCES[self.sequence][1](event.number), event.op, event.number)
            return f"({', '.join(map(literal, values))})"

        return f"INSERT INTO {name} VALUES {', '.join(map(row, events))}"

    def task(self, source: str, **more) -> str:
        keys = {"track": {"table": source}, "create": True, "properties": self.properties} | more
        keys |= {"partitioned_by": self.partitioned_by} if self.partitioned_by else {}
        columns = [*self.key, *VALUES, *(self.terms if self.stores_sequence else [])]
        tracks_some = self.tracked != VALUES
        if self.as_config:
            config = {"sequence_by": self.terms, "delete_when": "op = 'delete'", "columns": columns}
            config |= {"ignore_null_updates": self.ignores_nulls, "scd_type": 1 + self.keeps_history}
            config |= {"truncate_when": "op = 'truncate'"} if self.truncates else {}
            config |= {"track_history_on": self.tracked} if tracks_some else {}
            return task(**keys, component="builtin:cdc", target="t", on=self.key, config=config)
        clauses = [
            f"AUTO CDC INTO t FROM {source} KEYS ({', '.join(self.key)})",
            self.ignores_nulls and "IGNORE NULL UPDATES",
            "APPLY AS DELETE WHEN op = 'delete'",
            self.truncates and "APPLY AS TRUNCATE WHEN op = 'truncate'",
            f"SEQUENCE BY {', '.join(self.terms)} COLUMNS {', '.join(columns)}",
            f"STORED AS SCD TYPE {1 + self.keeps_history}",
            tracks_some and f"TRACK HISTORY ON {', '.join(self.tracked)}",
        ]
        return task(**keys, sql=" ".join(filter(None, clauses)))

    def events(self, count: int, chance: Random) -> list[Event]:
        """In order. Values are few, so that many an event changes nothing."""
        regions = ["north", "south"] if "region" in self.key else ["north"]
        keys = [(n, region) for n in range(chance.randint(1, 5)) for region in regions]
        counters, events = dict.fromkeys(keys, 0), []
        for position in range(count):
            key = chance.choice(keys)
            counters[key] += 1
            values = tuple(chance.choice([None, *some]) for some in ("xy", (1, 2), "pqrstu"))
            op = "delete" if chance.random() < 0.2 else "put"
            events.append(Event(counters[key] if self.counts_by_key else position, op, key, values))
        for event in chance.sample(events[: count * 2 // 3], 2 * self.truncates):
            events.insert(events.index(event), Event(event.number, "truncate", (None, None), (None,) * 3))
        return events

    def table(self, events: set[Event]) -> list[dict]:
        """The target's rows after these events."""
        truncated = max((event.number for event in events if event.op == "truncate"), default=0)
        current, ended = {}, []
        for event in sorted(events, key=lambda event: event.number):
            if event.op == "truncate" or event.number < truncated:
                continue
            terms = dict(zip(self.terms, SEQUENCES[self.sequence][1](event.number), strict=True))
            at = terms if len(terms) > 1 else terms["seq"]
            old = current.pop(event.key, None)
            if event.op == "put":
                given = dict(zip(("id", "region", *VALUES), event.key + event.values, strict=True)) | terms
                if old and self.ignores_nulls:
                    given = {name: old[name] if value is None else value for name, value in given.items()}
                if old and all(old[name] == given[name] for name in self.tracked):
                    current[event.key] = old | given
                    continue
                current[event.key] = given | {"__START_AT": at}
            if old and self.keeps_history:
                ended.append(old | {"__END_AT": at})
        return ended + list(current.values())


def literal(value) -> str:
    match value:
        case None:
            return "NULL"
        case datetime():
            return f"TIMESTAMP '{value.isoformat()}'"
        case date():
            return f"DATE '{value}'"
        case Decimal():
            return f"{value}BD"
        case float():
            return f"{value!r}D"
    return repr(value)
