"""A tenant's pipeline: tables that tasks create, rejects, refreshes, variables and upkeep."""

import json

import pytest
import shop

SILVER = {
    "name": "silver",
    "track": {"table": "payments"},
    "sql": "INSERT INTO clean.silver SELECT id, 100 DIV n AS n FROM payments",
    "create": True,
    "expect": {"has_id": "id > 0"},
    "on_error": "reject",
    "rejects": "bad",
}
GOLD = {
    "name": "gold",
    "track": {"table": "clean.silver"},
    "sql": "INSERT INTO gold SELECT id, n + 1 AS n FROM clean.silver",
    "create": True,
}
GOLD_ROWS = "SELECT * FROM gold ORDER BY id"


@pytest.fixture
def serac(client):
    return client.command


def test_a_graph_is_tried_before_its_tables_exist_and_leaves_nothing(client):
    def state():
        return client.rows("SHOW NAMESPACES"), client.rows("SHOW TABLES"), sorted(client.folder.rglob("*.parquet"))

    before = state()
    wrong = {"name": "w", "task": [SILVER, GOLD | {"sql": GOLD["sql"].replace("n + 1", "nope")}]}
    assert "nope" in client.refusal("PUT", "workloads/w", wrong).message
    client.put_workload("w", SILVER, GOLD)
    assert [task["rows"]["inserted"] for task in client.run("w", dry_run=True)["tasks"]] == [2, 2]
    assert state() == before
    client.run("w")
    assert client.rows(GOLD_ROWS) == [(1, 11), (2, 6)]


def test_rejects_are_counted_and_retried(client, serac):
    client.sql(shop.payment((3, 0), (-4, 1)))
    client.put_workload("w", SILVER, GOLD)
    silver = client.run("w")["tasks"][0]
    assert (silver["rows"]["rejected"], silver["expectations"]) == (2, {"has_id": 1})

    client.sql("UPDATE bad SET `row` = replace(replace(`row`, ':0', ':50'), '-4', '4')")
    serac("rejects", "retry", "w", "--task=silver", "--where=reason = 'has_id'")
    assert client.rows("SELECT count(*) FROM bad") == [(1,)]
    client.run("w", task="silver", retry_rejects="true")
    client.run("w")
    assert client.rows(GOLD_ROWS) == [(1, 11), (2, 6), (3, 3), (4, 101)]
    assert client.rows("SELECT count(*) FROM bad") == [(0,)]


def test_a_refresh_of_a_task_reaches_those_downstream(client, serac):
    client.put_workload("w", SILVER, shop.ADD_UP, GOLD)
    client.run("w")
    client.sql("DELETE FROM payments WHERE id = 1")
    run = json.loads(serac("run", "w", "--full-refresh", "--task=silver", "--json").stdout)
    assert [task["write_state"] for task in run["tasks"]] == ["published", "unchanged", "published"]
    assert (client.rows(GOLD_ROWS), shop.balances(client)) == ([(2, 6)], shop.FIRST_PAYMENTS)

    assert client.refusal("POST", "workloads/w/runs", {"full_refresh": True, "max_snapshots": 1}).status == 422
    client.run("w", full_refresh=True)
    client.sql(shop.payment((3, 100)))
    client.run("w")
    assert (client.rows(GOLD_ROWS), shop.balances(client)) == ([(2, 6), (3, 2)], [(2, 20), (3, 100)])


def test_deploy_stores_the_sql_file_and_the_values(client, serac, tmp_path):
    (tmp_path / "add.sql").write_text("INSERT INTO balances SELECT id, n * :factor FROM payments")
    task = {"name": "add", "track": {"table": "${from}"}, "sql_file": "add.sql"}
    (tmp_path / "w.toml").write_text(shop.as_toml("w-${stage}", task, vars={"factor": 1}))
    serac("deploy", str(tmp_path / "w.toml"), "--var=factor=3", "--var=stage=dev", SERAC_VAR_FROM="payments")
    (tmp_path / "add.sql").unlink()
    client.run("w-dev")
    assert shop.balances(client) == [(1, 30), (2, 60)]
    assert "--var" in serac("run", "w-dev", "--var=factor=4", status=None).stderr


def test_a_tenant_gets_neither_the_servers_files_nor_its_variables(make_server, tmp_path):
    client = shop.stocked(make_server(SERAC_VAR_WORD="7").add_tenant())
    (tmp_path / "own.sql").write_text(shop.UNTRACKED["sql"])
    for keys, cause in [
        ({"sql_file": str(tmp_path / "own.sql")}, "sql_file"),
        ({"sql": "INSERT INTO balances SELECT 1, :word"}, "word"),
        ({"sql": shop.UNTRACKED["sql"], "namespace": "${word}"}, "word"),
    ]:
        assert cause in client.refusal("PUT", "workloads/w", {"name": "w", "task": [{"name": "t"} | keys]}).message


def test_upkeep_by_a_workload_a_call_and_the_command(client, serac):
    compact = {
        "name": "compact",
        "sql": "CALL system.rewrite_data_files('payments', options => map('rewrite-all', 'true'))",
    }
    client.put_workload("w", shop.ADD_UP, compact, maintenance={"keep_snapshots": 1, "every": "0s"})
    for _ in range(2):
        client.sql(shop.payment((1, 1)))
        assert shop.states(client.run("w"))["compact"] == ("succeeded", "published")
    assert len(shop.snapshots(client, "balances")) == 1

    client.run("w")
    assert client.with_role("read").sql_refusal("CALL system.maintain(keep_snapshots => 1)").status == 403
    assert len(shop.snapshots(client, "payments")) == 6
    serac("maintain", "--all", "--keep-snapshots=1")
    # The task has yet to read past the last compaction.
    assert len(shop.snapshots(client, "payments")) == 2
    assert shop.balances(client) == [(1, 12), (2, 20)]
