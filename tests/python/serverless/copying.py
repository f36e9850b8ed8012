"""Tasks that copy a ledger's payments, so that a row applied twice, or never, shows."""

from support.ledger import SCHEMA, Ledger

# No compiler is this quick, so a task that succeeds with it has compiled nothing.
NO_COMPILING = 'limits.compile_time = "1ms"'
BY_SQL = 'track.table = "payments"\nsql = "INSERT INTO copies SELECT * FROM payments"'
BY_BUILTIN = 'track.table = "payments"\ncomponent = "builtin:upsert"\ntarget = "upserts"\non = ["account", "amount"]'
UNTRACKED = 'sql = "INSERT INTO copies SELECT * FROM payments"'


def by_guest(component: str) -> str:
    return f'track.table = "payments"\ncomponent = "{component}"\ntarget = "copies"\nconfig.mode = "echo"'


def spec(*tasks: str) -> bytes:
    sections = (f'[[task]]\nname = "task{n}"\n{task}\n' for n, task in enumerate(tasks))
    return ('name = "copying"\n' + "".join(sections)).encode()


def create_target(ledger: Ledger, name: str = "copies") -> None:
    ledger.lake.catalog.create_table(("default", name), SCHEMA)


def is_copied(ledger: Ledger, name: str = "copies") -> bool:
    payments = ledger.lake.pyiceberg_rows("payments")
    return bool(payments) and ledger.lake.pyiceberg_rows(name) == payments


def is_untouched(ledger: Ledger, name: str = "copies") -> bool:
    return not ledger.lake.table(name).snapshots()
