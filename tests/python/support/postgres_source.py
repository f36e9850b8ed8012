"""A PostgreSQL database for tasks to track, and three kinds of task that can be checked against it.

A test file gets the fixture `db` by naming this module in `pytest_plugins`.
"""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby

import psycopg2
import pytest

from support.lake import Lake, in_order
from support.servers import Postgres

ACCOUNTS = "CREATE TABLE accounts (id int PRIMARY KEY, n int NOT NULL, doc text)"
SIGN = "CASE WHEN _change_type IN ('insert', 'update_postimage') THEN 1 ELSE -1 END"
# A change that is lost, applied twice or given a wrong old row leaves a wrong sum for good.
ADD_UP = f"""
    MERGE INTO sums t
    USING (SELECT id, sum({SIGN}) AS copies, sum({SIGN} * n) AS n, sum({SIGN} * coalesce(length(doc), 0)) AS letters
           FROM source GROUP BY id) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET copies = t.copies + s.copies, n = t.n + s.n, letters = t.letters + s.letters
    WHEN NOT MATCHED THEN INSERT *"""
KEEP_FEED = "INSERT INTO feed SELECT _commit_version, _change_type, id, n, md5(doc) FROM source"
TARGETS = (
    "CREATE TABLE sums (id BIGINT, copies BIGINT, n BIGINT, letters BIGINT)",
    "CREATE TABLE feed (version BIGINT, change STRING, id BIGINT, n BIGINT, doc STRING)",
)
MIRROR_ROWS = "SELECT id, n, md5(doc) FROM mirror"
SUMS = "SELECT * FROM sums WHERE copies <> 0 OR n <> 0 OR letters <> 0"
FEED = "SELECT * FROM feed"


def large(salt: object = "id") -> str:
    """An expression for a text that PostgreSQL stores out of line, and leaves out of the log while it stays."""
    return f"(SELECT string_agg(md5(concat({salt}, '/', part)), '') FROM generate_series(1, 300) part)"


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def write_workload(lake: Lake, *tasks: dict, name: str = "test") -> str:
    """Returns the file's name."""
    lines = [f"name = {toml(name)}"]
    for task in tasks:
        lines += ["[[task]]", *(f"{key} = {toml(value)}" for key, value in task.items())]
    (lake.folder / f"{name}.toml").write_text("\n".join(lines) + "\n")
    return f"{name}.toml"


def run(lake: Lake, workload: str, *options: str, status: int = 0) -> dict[str, dict]:
    """The tasks' reports, by their names."""
    report = json.loads(lake.call("run", workload, "--json", *options, status=status).stdout)
    return {task["name"]: task for task in report["tasks"]}


def failure_of(lake: Lake, workload: str) -> str:
    done = lake.call("run", workload, status=1)
    return done.stdout + done.stderr


def cure_in(message: str) -> str:
    """The first statement that an error tells its reader to run."""
    found = re.search(r"[Rr]un `([A-Z]+ [^`]+)`", message)
    assert found, message
    return found[1]


def replayed(feed: list[tuple]) -> list[tuple]:
    """The rows that a feed leaves. Each delete and pre-image must be of a row that is there, value for value."""
    rows = {}
    for version, commit in groupby(feed, key=lambda change: change[0]):
        changes = [change[1:] for change in commit]
        before = Counter(key for change, key, *_ in changes if change == "update_preimage")
        after = Counter(key for change, key, *_ in changes if change == "update_postimage")
        assert before == after, f"an update in {version} lacks an image"
        for change, key, *values in changes:
            if change in ("delete", "update_preimage"):
                assert rows.pop(key, None) == (key, *values), f"a wrong {change} in {version}"
        for change, key, *values in changes:
            if change in ("insert", "update_postimage"):
                assert key not in rows, f"a second row of {key} in {version}"
                rows[key] = (key, *values)
    return in_order(rows.values())


class Database:
    def __init__(self, server: Postgres, name: str):
        self.server = server
        self.name = name
        self.url = server.uri(name, "postgresql")

    def sql(self, *statements: str) -> list[tuple]:
        """Each statement is a transaction of its own. Returns the last one's rows."""
        with self.session() as cursor:
            for statement in statements:
                print(f"-- psql: {statement[:2000]}")
                cursor.execute(statement)
            return in_order(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def session(self) -> Iterator[psycopg2.extensions.cursor]:
        with closing(psycopg2.connect(self.url, client_encoding="UTF8")) as connection:
            connection.autocommit = True
            yield connection.cursor()

    def add_accounts(self, first: int, last: int) -> None:
        self.sql(f"INSERT INTO accounts SELECT id, id * 10, {large()} FROM generate_series({first}, {last}) id")

    def slots(self) -> dict[str, int]:
        """Each slot's name, and the position up to which it has let the log go."""
        query = "SELECT slot_name, (confirmed_flush_lsn - '0/0')::int8 FROM pg_replication_slots"
        return dict(self.sql(f"{query} WHERE database = current_database()"))

    def publications(self) -> list[str]:
        return [name for (name,) in self.sql("SELECT pubname FROM pg_publication")]

    def position(self) -> int:
        return self.sql("SELECT (pg_current_wal_flush_lsn() - '0/0')::int8")[0][0]

    def fill_log(self, megabytes: int) -> None:
        """Makes the log grow with nothing for any table."""
        message = "pg_logical_emit_message(false, 'filler', repeat('x', 1 << 20), true)"
        self.sql(f"SELECT {message} FROM generate_series(1, {megabytes})")

    def track(self, table: str = "accounts", **keys: object) -> dict:
        return {"postgres": self.url, "table": table} | keys

    def mirror(self, table: str = "accounts", target: str = "mirror", **track: object) -> dict:
        logic = {"component": "builtin:cdc", "target": target, "create": True, "new_columns": "add"}
        return {"name": target, "track": self.track(table, **track)} | logic

    def sums(self, **track: object) -> dict:
        return {"name": "sums", "track": self.track(**track), "sql": ADD_UP}

    def feed(self, **track: object) -> dict:
        return {"name": "feed", "track": self.track(**track), "sql": KEEP_FEED}

    def all_tasks(self, lake: Lake, **track: object) -> str:
        """Writes a workload with a task of each kind, and makes the targets that it needs."""
        lake.sql(*TARGETS)
        return write_workload(lake, self.mirror(**track), self.sums(**track), self.feed(**track))

    def rows(self) -> list[tuple]:
        return self.sql("SELECT id, n, md5(doc) FROM accounts")

    def expected_sums(self) -> list[tuple]:
        return self.sql("SELECT id, 1, n, coalesce(length(doc), 0) FROM accounts")

    def check_all(self, lake: Lake) -> None:
        mirror, sums, feed = lake.select(MIRROR_ROWS, SUMS, FEED)
        rows = self.rows()
        assert mirror == rows
        assert sums == self.expected_sums()
        assert replayed(feed) == rows


@contextmanager
def database_on(server: Postgres, options: str = "") -> Iterator[Database]:
    name = f"source_{uuid.uuid4().hex[:12]}"
    server.execute(f"CREATE DATABASE {name} {options}")
    try:
        yield Database(server, name)
    finally:
        # The database's slots go with it, once no session has them.
        sessions = f"pg_stat_activity WHERE datname = '{name}' AND backend_type = 'client backend'"
        server.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM {sessions}")
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(postgres):
    """A database of the test's own, with five rows in `accounts`."""
    with database_on(postgres) as database:
        database.sql(ACCOUNTS)
        database.add_accounts(1, 5)
        yield database
