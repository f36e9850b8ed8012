"""The records and flags of `wit/`, spelt as componentize-py spells them."""

from dataclasses import dataclass, field

SOURCE, TARGET, REPEAT = 1, 2, 4
UPDATE, INSERT, DELETE, REJECT = 1, 2, 3, 4
COPY, WRITE = 16, 32

Options = list[tuple[str, str]]


@dataclass
class Field:
    name: str
    type_name: str
    required: bool
    children: int
    options: Options = field(default_factory=list)


@dataclass
class Array:
    length: int
    validity: bytes
    offsets: bytes
    values: bytes


@dataclass
class Context:
    source: list[Field]
    target: list[Field]
    keys: list[tuple[int, int]]
    config: str
    run_id: str
    run_timestamp: int
    options: Options = field(default_factory=list)


@dataclass
class TargetFilter:
    column: int
    value: Array


@dataclass
class Plan:
    source_columns: list[int]
    target_columns: list[int]
    written_columns: list[int]
    copied_columns: list[tuple[int, int]]
    takes_repeats: bool
    target_filters: list[TargetFilter]
    options: Options = field(default_factory=list)


@dataclass
class Batch:
    length: int
    sides: bytes
    source: list[Array]
    target: list[Array]
    options: Options = field(default_factory=list)


@dataclass
class Actions:
    kinds: bytes
    rows: bytes
    values: list[Array]
    reasons: list[str]
    options: Options = field(default_factory=list)


@dataclass
class Signature:
    name: str
    parameters: list[Field]
    returns: list[Field]
    options: Options = field(default_factory=list)


@dataclass
class Arguments:
    length: int
    values: list[Array]
    options: Options = field(default_factory=list)


@dataclass
class Results:
    values: list[Array]
    options: Options = field(default_factory=list)
