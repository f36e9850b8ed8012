"""Times `serac run` on a versioned upsert, from process start to exit. Usage: python3 bench/upsert.py SERAC [ROWS]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RUNS = 5
LOGIC = {
    "SQL": """sql = '''MERGE INTO {target} t USING changes s ON t.{key} = s.{key}
        WHEN MATCHED AND s.version > t.version THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *'''""",
    "Component": "component = 'builtin:upsert'\ntarget = '{target}'\non = '{key}'\nconfig.version_column = 'version'",
}


@dataclass(frozen=True)
class Case:
    name: str
    changes_per_million: int
    newest_share: float
    key: str


CASES = [
    Case("Few rows, anywhere", 100, 1.0, "id"),
    Case("In the newest 5%", 10_000, 0.05, "id"),
    Case("Anywhere", 10_000, 1.0, "id"),
    Case("Anywhere, by an unsorted string key", 10_000, 1.0, "code"),
    Case("Half of the table", 500_000, 1.0, "id"),
]


def rows_of(ids: str, version: int) -> str:
    return f"""SELECT id, md5(string(id)) AS code, concat('guest ', pmod(hash(id, {version}), 1000000)) AS name,
        pmod(hash({version}, id), 100000) AS amount, {version} AS version FROM ({ids})"""


def changed_ids(case: Case, rows: int, version: int) -> str:
    """One id from each of equal strides, in random order. The last tenth are new keys."""
    count = rows * case.changes_per_million // 1_000_000
    old = count * 9 // 10
    stride = int(rows * case.newest_share) // old
    stored = f"{rows - 1} - id * {stride} - pmod(hash(id, {version}), {stride})"
    picked = f"SELECT IF(id < {old}, {stored}, {rows + version * count} + id) AS id FROM range({count})"
    return f"SELECT id FROM ({picked}) ORDER BY hash(id) LIMIT {count}"


def serac(home: Path, *arguments: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    environment = {**os.environ, "SERAC_HOME": str(home)}
    with subprocess.Popen(
        [sys.argv[1], *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        printed = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(printed)
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measure(case: Case, rows: int, home: Path) -> list[str]:
    serac(home, "sql", f"CREATE TABLE changes AS {rows_of('SELECT 0L AS id WHERE false', 0)}")
    for target, logic in LOGIC.items():
        serac(home, "sql", f"CREATE TABLE {target} AS {rows_of(f'SELECT id FROM range({rows})', 0)}")
        task = logic.format(target=target, key=case.key)
        (home / f"{target}.toml").write_text(
            f"name = 'bench'\n[[task]]\nname = 'upsert'\ntrack.table = 'changes'\n{task}"
        )
        # With nothing to apply, this only compiles the component.
        serac(home, "run", str(home / f"{target}.toml"))
    results: dict[str, list[tuple[float, float]]] = {target: [] for target in LOGIC}
    for version in range(1, RUNS + 1):
        serac(home, "sql", f"INSERT INTO changes {rows_of(changed_ids(case, rows, version), version)}")
        for target, runs in results.items():
            runs.append(serac(home, "run", str(home / f"{target}.toml")))
    return [
        f"{statistics.median(s for s, _ in runs):.2f} s, {max(m for _, m in runs):,.0f} MB" for runs in results.values()
    ]


def main() -> None:
    rows = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000_000
    print(f"| Changes | Rows | {' | '.join(LOGIC)} |\n|---|---|---|---|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as home:
            cells = measure(case, rows, Path(home))
        print(f"| {case.name} | {rows * case.changes_per_million // 1_000_000:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
