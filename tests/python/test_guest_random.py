"""No two instances of a component draw the same random numbers."""

import json
import re

import pytest

DRAWING = """
import random
import uuid
from dataclasses import dataclass

from serac_sdk import Action, insert, rows

MADE_AT_IMPORT = random.Random()


@dataclass
class Source:
    id: int


@dataclass
class Drawn:
    a: str
    b: str
    c: str


@rows(copy="all")
def merge(source: Source) -> Action[Drawn]:
    return insert(Drawn(uuid.uuid4().hex, random.randbytes(16).hex(), MADE_AT_IMPORT.randbytes(16).hex()))
"""


def test_each_round_of_each_task_has_its_own_numbers(lake, guest):
    (lake.folder / "guest.wasm").write_bytes(guest)
    lake.sql(
        "CREATE TABLE s AS SELECT id, md5(CAST(id AS STRING)) AS v FROM range(200000)",
        "CREATE TABLE t (id BIGINT, v STRING)",
        "CREATE TABLE u (id BIGINT, v STRING)",
    )
    size = int(lake.table("s").current_snapshot().summary["added-files-size"])
    task = "track.table = 's'\ncomponent = 'guest.wasm'\non = 'id'\nconfig.mode = 'look-around-in-open'\n"
    workload = lake.write_workload(task + "target = 't'", task + "target = 'u'")
    # So little memory makes a bounded run go in several rounds.
    done = lake.call("run", workload, "--json", "--memory=16MB", f"--max-bytes={size * 9 // 10}B")
    first, second = (
        re.findall(r"random: (\d+)", task["component"]["log"]) for task in json.loads(done.stdout)["tasks"]
    )
    assert len(first) >= len(lake.table("t").snapshots()) > 1
    assert len(set(first + second)) == len(first) + len(second) > len(first)


@pytest.mark.slow
def test_python_tasks_of_one_run_draw_different_keys(lake):
    lake.call("new", "drawing", "--lang", "python")
    (lake.folder / "drawing/task.py").write_text(DRAWING)
    component = lake.call("build", "drawing").stdout.strip()
    lake.sql("CREATE TABLE s AS SELECT id FROM range(50)")
    lake.sql(*(f"CREATE TABLE {name} (id BIGINT, a STRING, b STRING, c STRING)" for name in "tu"))
    task = f"track.table = 's'\ncomponent = '{component}'\nlimits.compile_time = '20m'\n"
    lake.call("run", lake.write_workload(task + "target = 't'", task + "target = 'u'"))
    drawn = lake.rows("SELECT a, b, c FROM t UNION ALL SELECT a, b, c FROM u")
    assert len({key for row in drawn for key in row}) == 2 * 50 * 3
