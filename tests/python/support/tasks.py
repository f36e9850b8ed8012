"""Tasks written as Python values, and the checks that tests of any source make."""

import json
import os
import random
import signal
import time
from contextlib import ExitStack

from support.lake import Lake

CREATE_SUMS = "CREATE TABLE t (id BIGINT, n BIGINT)"
COPY = "INSERT INTO t BY NAME SELECT * FROM source"


def adding(amount: str = "n") -> str:
    """A statement that adds amounts by key, so that a row shows if it is applied twice or never."""
    return (
        f"MERGE INTO t USING (SELECT id, sum({amount}) AS n FROM source GROUP BY id) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *"
    )


def task(**keys) -> str:
    """A task's settings as TOML."""
    return "\n".join(f"{key} = {toml(value)}" for key, value in keys.items())


def toml(value) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = ", ".join(f"{key} = {toml(item)}" for key, item in value.items())
    return f"{{ {pairs} }}"


def run(lake: Lake, settings: str, *flags: str, status: int = 0) -> dict:
    """Returns the task's report."""
    done = lake.call("run", lake.write_workload(settings), "--json", *flags, status=status)
    return json.loads(done.stdout)["tasks"][0]


def failure_of(lake: Lake, settings: str, *flags: str) -> str:
    """The message of a run that must fail, and publish nothing."""
    report = run(lake, settings, *flags, status=1)
    assert report["write_state"] == "not-published"
    return report["error"]["message"]


def progress_of(lake: Lake, settings: str) -> dict:
    done = lake.call("status", lake.write_workload(settings), "--json")
    return json.loads(done.stdout)["tasks"][0]["source"]


def reset(lake: Lake, settings: str, to: str, *flags: str) -> None:
    lake.call("reset", lake.write_workload(settings), "--to", to, *flags)


def table_names(lake: Lake) -> list[str]:
    return sorted(name for _, name in lake.catalog.list_tables("default"))


def column_names(lake: Lake) -> list[str]:
    return [field.name for field in lake.table().schema().fields]


def roll_back(lake: Lake, snapshot: int | str) -> None:
    lake.sql(f"CALL system.rollback_to_snapshot('t', {snapshot})")


def race_and_kill(lake: Lake, settings: str, chance: random.Random) -> int:
    command = ("run", lake.write_workload(settings))
    return kill_midway(lake, chance, command, command, fewest=0)


def kill_midway(lake: Lake, chance: random.Random, *commands: tuple[str, ...], files: int = 20, fewest: int = 1) -> int:
    """Starts the commands, and kills them once they have written some files. Returns how many were still running."""

    def count_files() -> int:
        return sum(len(names) for _, _, names in os.walk(lake.home / "warehouse"))

    enough = count_files() + chance.randrange(fewest, files)
    with ExitStack() as stack:
        runs = [stack.enter_context(lake.started(*command)) for command in commands]
        while any(one.poll() is None for one in runs) and count_files() < enough:
            time.sleep(0.001)
        for one in runs:
            one.kill()
        for one in runs:
            _, errors = one.communicate()
            assert one.returncode in (0, -signal.SIGKILL), errors
    return sum(one.returncode != 0 for one in runs)


def race(lake: Lake, *arguments: str) -> None:
    """Runs one command three times at once. Each must succeed."""
    with ExitStack() as stack:
        runs = [stack.enter_context(lake.started(*arguments)) for _ in range(3)]
        for one in runs:
            _, errors = one.communicate()
            assert one.returncode == 0, errors
