"""A server's own database, opened behind its back."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2


@contextmanager
def cursor_in(home: Path, database: str | None) -> Iterator:
    """What is done with it is committed on the way out."""
    connection = psycopg2.connect(database) if database else sqlite3.connect(home / "server.db")
    with closing(connection), connection:
        yield connection.cursor()


def all_stored(home: Path, database: str | None) -> bytes:
    """SQLite's files with their free pages, or every value of every row in PostgreSQL."""
    if not database:
        return b"".join(file.read_bytes() for file in home.glob("server.db*"))
    values = []
    with cursor_in(home, database) as cursor:
        cursor.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in cursor.fetchall():
            cursor.execute(f"SELECT * FROM {table}")
            values += [value for row in cursor.fetchall() for value in row]
    return b"\n".join(bytes(value) if isinstance(value, memoryview) else str(value).encode() for value in values)
