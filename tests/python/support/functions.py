"""The test guest's SQL functions, and variants of a component."""

import hashlib

GUEST = "guest.wasm"
# DuckDB has an `add` of its own.
MACROS = ("shout(text) AS upper(text)", "or_zero(n) AS coalesce(n, 0)", "answer() AS 42")


def temporary(*names: str, component: str = GUEST) -> list[str]:
    return [f"CREATE TEMPORARY FUNCTION {name} USING COMPONENT '{component}'" for name in names]


def stored(name: str, export: str, component: str = GUEST, create: str = "CREATE FUNCTION") -> str:
    return f"{create} {name} AS '{export}' USING COMPONENT '{component}'"


def define_in_duckdb(connection) -> None:
    for macro in MACROS:
        connection.execute(f"CREATE MACRO {macro}")


def digest_of(component: bytes) -> str:
    return f"sha256:{hashlib.sha256(component).hexdigest()}"


def digests_in(summary: dict) -> dict[str, str]:
    """Of the functions that a snapshot's summary names."""
    prefix = "serac.function."
    return {key.removeprefix(prefix): value for key, value in summary.items() if key.startswith(prefix)}


def last_digests(table) -> dict[str, str]:
    return digests_in(table.current_snapshot().summary.additional_properties)


def sized(content: bytes) -> bytes:
    """After its length in LEB128."""
    length = len(content)
    head = b""
    while length > 0x7F:
        head += bytes([length & 0x7F | 0x80])
        length >>= 7
    return head + bytes([length]) + content


def with_section(component: bytes, name: str, content: bytes) -> bytes:
    return component + b"\0" + sized(sized(name.encode()) + content)


def with_edition(component: bytes, edition: str) -> bytes:
    """`read_file('/edition')` then tells the variants apart."""
    return with_section(component, "serac-file:/edition", edition.encode())
