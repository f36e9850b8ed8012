"""Workloads on each back end."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from support.ledger import SCHEMA

UPSERT = """
track = { table = "t" }
latest = { key = "id", by = "version" }
component = "builtin:upsert"
target = "current"
on = ["id"]
config = { version_column = "version" }
"""


def test_a_sql_task_applies_each_append_once(ledger):
    for appends in (2, 1, 3):
        for _ in range(appends):
            ledger.pay()
        assert ledger.run()["write_state"] == "published"
        assert ledger.applied() == ledger.paid
    assert ledger.run()["write_state"] == "unchanged"


def test_the_upsert_component_keeps_the_highest_version(lake):
    lake.sql(*(f"CREATE TABLE {name} (id BIGINT, version BIGINT)" for name in ("t", "current")))
    for ids, versions in [([1, 1, 2], [1, 2, 5]), ([2, 3], [4, 1]), ([1], [3])]:
        lake.table().append(pa.table({"id": ids, "version": versions}))
        assert lake.run_task(UPSERT)["rows"]["read"] == len(set(ids))
    assert lake.pyiceberg_rows("current") == [(1, 3), (2, 5), (3, 1)]


def test_one_of_several_racing_runners_publishes(ledger):
    with ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            ledger.pay()
            states = sorted(report["write_state"] for report in pool.map(lambda _: ledger.run(), range(4)))
            assert states == ["published", "unchanged", "unchanged", "unchanged"]
            assert ledger.applied() == ledger.paid


def test_racing_writers_lose_no_commit(lake):
    lake.catalog.create_table("default.t", SCHEMA)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda w: lake.sql(*(f"INSERT INTO t VALUES ({w}, {n})" for n in range(4))), range(3)))
    assert lake.pyiceberg_rows() == [(w, n) for w in range(3) for n in range(4)]


def test_progress_survives_the_loss_of_the_runners_own_files(ledger):
    ledger.pay()
    ledger.catch_up()
    ledger.pay()
    lake = ledger.lake
    lake.home = lake.folder / "another"
    lake.home.mkdir()
    lake.environment["SERAC_HOME"] = str(lake.home)
    lake.configure(local=lake.keys)
    ledger.catch_up()
