"""Materialized views on a server: what starts their refresh, where they stand, and who may change them."""

import time

import pytest
import shop
from processes import page_faults_of_ended_children
from support.lake import sqlite_keys
from support.serving import OPEN_STATUSES, eventually

TABLES = "catalogs/local/namespaces/default/tables"
OWNERS = ("CREATE TABLE owners (id BIGINT, name STRING)", "INSERT INTO owners VALUES (1, 'ada'), (2, 'bo')")
QUERY = "SELECT name, sum(n) AS n FROM payments JOIN owners USING (id) GROUP BY name"
# On tables this small, AUTO may find a full refresh cheaper.
TOTALS = f"MATERIALIZED VIEW totals REFRESH POLICY INCREMENTAL STRICT AS {QUERY}"
REFRESH = {"name": "totals", "sql": "REFRESH MATERIALIZED VIEW totals"}
DECLARE = {"name": "totals", "sql": f"CREATE OR REFRESH {TOTALS}"}
LARGE = {"name": "large", "sql": "CREATE OR REFRESH MATERIALIZED VIEW large AS SELECT * FROM totals WHERE n > 15"}
RENAMING = "UPDATE owners SET name = 'cy' WHERE id = 2"


@pytest.fixture
def client(client):
    client.sql(*OWNERS)
    return client


def rows(client, view: str = "totals") -> list[tuple]:
    return client.rows(f"SELECT name, n FROM {view} ORDER BY name")


def nth_run(client, number: int, workload: str = "w") -> dict:
    """Waits for it to start by itself, and to succeed."""
    runs = eventually(lambda: client.runs(workload)[number - 1 :], f"run {number} of {workload}")
    return client.finished(runs[0])


def standing(client) -> dict:
    [task] = client.get("workloads/w/status")["tasks"]
    return task


def unread(sources: list[dict]) -> dict[str, int]:
    return {source["table"]["name"]: source["progress"]["pending_snapshots"] for source in sources}


def newest(client, table: str) -> str:
    return client.get(f"{TABLES}/{table}")["current_snapshot"]


@pytest.mark.parametrize("task", [REFRESH, DECLARE], ids=["refresh", "create-or-refresh"])
def test_a_commit_to_any_source_starts_one_run(client, task):
    if task is REFRESH:
        client.sql(f"CREATE {TOTALS}")
    client.put_workload("w", task, schedule="on-change")
    nth_run(client, 1)

    client.sql(shop.payment((1, 1)))
    assert shop.only_task(nth_run(client, 2))["refresh"]["strategy"] == "incremental"
    assert rows(client) == [("ada", 11), ("bo", 20)]
    client.sql(RENAMING)
    assert shop.only_task(nth_run(client, 3))["refresh"]["strategy"] == "incremental"
    assert rows(client) == [("ada", 11), ("cy", 20)]
    assert len(client.runs("w")) == 3


def test_after_an_idle_spell_a_commit_from_outside_to_either_catalog_is_noticed(make_server, lake):
    server = make_server('server.watch_every = "50ms"')
    client = shop.stocked(server.add_tenant(None, {"far": lake.keys}))
    lake.configure(far=lake.keys, local=sqlite_keys(client.folder))
    lake.sql("CREATE NAMESPACE far.default", "USE far.default", *OWNERS)
    task = DECLARE | {"sql": DECLARE["sql"].replace("owners", "far.default.owners")}
    client.put_workload("w", task, schedule="on-change")
    nth_run(client, 1)

    def rounds_pass_with_no_worker():
        before = page_faults_of_ended_children(server.process.pid)
        time.sleep(1.5)
        return page_faults_of_ended_children(server.process.pid) == before > 0

    eventually(rounds_pass_with_no_worker, "thirty rounds with no worker")
    lake.sql("USE far.default", RENAMING)
    nth_run(client, 2)
    assert rows(client) == [("ada", 10), ("cy", 20)]

    eventually(rounds_pass_with_no_worker, "thirty rounds with no worker")
    lake.sql(shop.payment((1, 1)))
    nth_run(client, 3)
    assert rows(client) == [("ada", 11), ("cy", 20)]


@pytest.mark.parametrize("workloads", [1, 2])
def test_a_change_passes_down_a_chain_of_views(client, workloads):
    if workloads == 1:
        client.put_workload("w", DECLARE, LARGE | {"after": "totals"}, schedule="on-change")
    else:
        client.put_workload("w", DECLARE, schedule="on-change")
        nth_run(client, 1)
        client.put_workload("next", LARGE, schedule="on-change")
    nth_run(client, 1, "w" if workloads == 1 else "next")
    assert rows(client, "large") == [("bo", 20)]

    client.sql(shop.payment((1, 9)))
    eventually(lambda: rows(client, "large") == [("ada", 19), ("bo", 20)], "a payment to reach the last view")
    client.sql(RENAMING)
    eventually(lambda: rows(client, "large") == [("ada", 19), ("cy", 20)], "a new name to reach the last view")
    assert {run["status"] for run in client.items("runs")} <= {"succeeded", *OPEN_STATUSES}


def test_the_status_gives_each_sources_lag_and_the_workload_has_the_longest(client):
    client.put_workload("w", DECLARE)
    assert unread(standing(client)["view_sources"]) == {"payments": 1, "owners": 1}
    client.run("w")
    client.sql("INSERT INTO owners VALUES (3, 'di')", "INSERT INTO owners VALUES (4, 'ed')")
    eventually(lambda: client.get("workloads/w")["lag_seconds"], "the workload to have a lag")

    behind = standing(client)
    progress = {source["table"]["name"]: source["progress"] for source in behind["view_sources"]}
    assert unread(behind["view_sources"]) == {"payments": 0, "owners": 2}
    assert progress["payments"]["lag_seconds"] == 0
    assert behind["source"]["lag_seconds"] == progress["owners"]["lag_seconds"] > 0
    assert behind["source"]["pending_snapshots"] == 2
    assert (behind["target_table"]["name"], behind["target_snapshot"]) == ("totals", newest(client, "totals"))

    report = shop.only_task(client.run("w"))
    assert report["lag_at_start_seconds"] > 0
    assert unread(report["refresh"]["sources"]) == unread(standing(client)["view_sources"])
    assert standing(client)["source"]["pending_snapshots"] == 0
    assert client.get("workloads/w")["lag_seconds"] == 0


def test_each_source_and_the_view_name_the_task_among_their_positions(client):
    client.sql(f"CREATE {TOTALS}")
    # The task's statement names neither source.
    client.put_workload("w", REFRESH)
    read = {table: newest(client, table) for table in ("payments", "owners", "totals")}
    client.sql(RENAMING)

    def positions(table):
        found = client.get(f"{TABLES}/{table}")["positions"]
        return [(each["task"], each["role"], each["snapshot"], each["pending_snapshots"]) for each in found]

    assert positions("payments") == [("totals", "source", read["payments"], 0)]
    assert positions("owners") == [("totals", "source", read["owners"], 1)]
    assert positions("totals") == [("totals", "target", read["totals"], 1)]
    assert positions("balances") == []


def test_a_refresh_task_has_a_full_refresh_but_no_reset_and_no_replay(client):
    client.put_workload("w", DECLARE)
    client.run("w")
    reset = client.refusal("POST", "workloads/w/reset", {"task": "totals", "to": "now", "confirm": True})
    assert "materialized view" in reset.message
    replay = client.run("w", "failed", replay={"from": None, "to": newest(client, "payments")})
    assert "materialized view" in shop.failure_of(replay)["message"]
    assert shop.only_task(client.run("w"))["refresh"]["strategy"] == "none"
    assert shop.only_task(client.run("w", full_refresh=True))["refresh"]["strategy"] == "full"
    assert rows(client) == [("ada", 10), ("bo", 20)]


def test_a_script_creates_and_refreshes_a_view(client):
    assert client.sql(f"CREATE {TOTALS}")["changed"]["inserted"] == 2
    client.sql(RENAMING)
    assert rows(client) == [("ada", 10), ("bo", 20)]
    answer = client.sql(REFRESH["sql"])
    assert (answer["changed"]["inserted"], answer["changed"]["deleted"]) == (1, 1)
    assert "incremental" in " ".join(answer["notices"]).lower()
    assert rows(client) == [("ada", 10), ("cy", 20)]


def test_a_reader_can_query_a_view_and_cannot_change_one(client):
    client.sql(f"CREATE {TOTALS}", RENAMING)
    before = newest(client, "totals")
    reader = client.with_role("read")
    for statement in [
        "CREATE MATERIALIZED VIEW other AS SELECT * FROM payments",
        f"CREATE OR REPLACE {TOTALS}",
        DECLARE["sql"],
        REFRESH["sql"],
        f"{REFRESH['sql']} FULL",
        f"EXPLAIN ANALYZE {REFRESH['sql']}",
        "DROP MATERIALIZED VIEW totals",
    ]:
        assert reader.sql_refusal(statement).status == 403, statement
    assert rows(reader) == [("ada", 10), ("bo", 20)]
    assert newest(client, "totals") == before
    assert "other" not in shop.tables(client)
