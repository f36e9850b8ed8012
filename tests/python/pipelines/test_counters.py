"""What a component counts is reported once for each row that the run applies, however often that was computed."""

import random

import pyarrow as pa
import pytest
from support.functions import GUEST
from support.lake import Lake
from support.memory_catalog import MemoryCatalog
from support.proxy import proxy

from .workloads import REJECTING, TRACK, error_of, insert, run, write

TABLES = [f"CREATE TABLE {name} (id BIGINT, n BIGINT)" for name in ("source", "t")]
COUNT = {"track": TRACK, "component": GUEST, "target": "t", "on": "id", "config": {"mode": "count"}}


def stock(lake: Lake, guest: bytes) -> None:
    (lake.folder / GUEST).write_bytes(guest)
    lake.sql(*TABLES, insert((1, 0), (2, 0), table="t"), insert((1, 1), (3, 3), (4, -4)))


def counters(report: dict) -> dict[str, int]:
    return report["component"].get("counters", {})


def test_a_dry_run_and_a_run_count_alike_and_the_next_run_starts_at_nothing(lake, guest):
    stock(lake, guest)
    lake.sql("INSERT INTO source SELECT id, id FROM range(10, 20010)")
    write(lake, COUNT)
    assert counters(run(lake, "--dry-run")) == counters(run(lake)) == {"matched": 1, "unmatched": 20002}
    lake.sql(insert((3, 5)))
    assert "count   matched: 1\n" in lake.call("run", "workload.toml").stdout


def test_rounds_add_up(lake, guest):
    stock(lake, guest)
    write(lake, COUNT | {"source": "SELECT id, n FROM source"})
    run(lake)
    lake.sql("ALTER TABLE source ADD COLUMN padding BINARY")
    # Together they are more than a first round takes on.
    for id in range(2, 7):
        padding = random.Random(id).randbytes(4 << 20)
        lake.table("source").append(pa.table({"id": [id], "n": [1], "padding": [padding]}))
    before = len(lake.table().snapshots())
    assert counters(run(lake, "--deadline", "60s")) == {"matched": 3, "unmatched": 2}
    assert len(lake.table().snapshots()) > before + 1


def test_a_rejected_row_is_not_counted_and_the_others_only_once(lake, guest):
    stock(lake, guest)
    lake.sql("DROP TABLE t", "CREATE TABLE t (id BIGINT, n BIGINT NOT NULL)", insert((5, None), (6, 6), (7, None)))
    write(lake, COUNT | REJECTING | {"expect": {"positive": "n IS NULL OR n > 0"}})
    for report in (run(lake, "--dry-run"), run(lake)):
        assert (counters(report), report["rows"]["rejected"]) == ({"unmatched": 3}, 3)


@pytest.mark.parametrize(
    ("rival", "expected"),
    [((3, 0), {"matched": 2, "unmatched": 1}), ((99, 0), {"matched": 1, "unmatched": 2})],
    ids=["computed-again", "reused"],
)
def test_after_a_conflict_only_the_committed_work_counts(make_lake, guest, tmp_path, rival, expected):
    catalog = MemoryCatalog()
    catalog.warehouse = f"file://{tmp_path}/warehouse"
    with proxy("") as front:
        front.handle = catalog.handle
        lake = make_lake({"type": "rest", "uri": front.uri})
        stock(lake, guest)

        def let_a_rival_commit_first(request):
            if request.is_commit("t"):
                front.handle = catalog.handle
                lake.sql(insert(rival, table="t"))
            return catalog.handle(request)

        front.handle = let_a_rival_commit_first
        write(lake, COUNT)
        assert counters(run(lake)) == expected
        assert front.handle == catalog.handle


def test_names_are_bounded_over_all_batches(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)
    lake.sql("CREATE TABLE t (id BIGINT, name STRING)")

    def write_with(rows: int) -> None:
        source = f"SELECT id, 'n' || (id DIV 1000) AS name FROM range({rows})"
        write(lake, {"component": GUEST, "source": source, "target": "t", "config": {"mode": "count-names"}})

    write_with(32_001)
    assert "more than 32 names" in error_of(lake)["message"]
    write_with(32_000)
    assert counters(run(lake)) == {f"n{number}": 1000 for number in range(32)}
