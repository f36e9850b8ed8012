"""The operator's commands, and a tenant's commands through a server."""

import json

import pytest
import shop
from support.servers import dead_end
from support.serving import Client


def lines(done) -> list[dict]:
    return shop.json_lines(done.stdout)


@pytest.fixture
def serac(client):
    return client.command


@pytest.fixture
def write(tmp_path):
    def write_workload(*tasks, **keys):
        (tmp_path / "w.toml").write_text(shop.as_toml("w", *tasks, **keys))
        return str(tmp_path / "w.toml")

    return write_workload


@pytest.mark.parametrize("way", ["directly", "remotely"])
def test_the_operator_manages_tenants_and_tokens(server, tmp_path, way):
    serac = server.command if way == "directly" else server.operator.command
    catalogs = tmp_path / "catalogs.toml"
    catalogs.write_text(f'[catalog.more]\nuri = "sqlite:///{tmp_path}/more.db"\nwarehouse = "file://{tmp_path}/more"\n')
    added = serac("tenant", "add", way, "--quota", "memory_bytes=512MB", "--catalogs", str(catalogs))
    admin = Client(server, added.stdout.removesuffix("\n"))
    assert "already" in serac("tenant", "add", way, status=1).stderr
    serac("tenant", "set", way, "--quota", "workloads=3")
    assert admin.get("me")["quotas"].items() >= {"memory_bytes": 512 * 2**20, "workloads": 3}.items()
    assert admin.names("catalogs") == ["local", "more"]
    assert server.operator.get(f"tenants/{way}") in lines(serac("tenant", "list"))
    assert "colour" in serac("tenant", "set", way, "--quota", "colour=1", status=1).stderr

    reader = Client(server, serac("token", "add", "--tenant", way, "--role", "read", "--label", "bi").stdout.strip())
    assert reader.get("me").items() >= {"tenant": way, "role": "read"}.items()
    tokens = lines(serac("token", "list", "--tenant", way))
    assert tokens == admin.items("tokens")
    serac("token", "revoke", next(token["id"] for token in tokens if token["label"] == "bi"))
    assert reader.refusal("GET", "me").status == 401


def test_sql_prints_as_it_does_without_a_server(serac, lake):
    query = "SELECT id, 'a,\"b' AS s, NULLIF(id, 1) AS z, CAST(n / 8 AS DECIMAL(9, 3)) AS d FROM payments ORDER BY id"
    lake.sql(*shop.TABLES, shop.payment(*shop.FIRST_PAYMENTS))
    for form in ("table", "csv", "jsonl"):
        assert serac("sql", query, "--format", form).stdout == lake.call("sql", query, "--format", form).stdout
    done = serac("sql", shop.ADD_UP["sql"])
    assert done.stdout == "" and "2 inserted" in done.stderr
    assert "missing" in serac("sql", "SELECT * FROM missing", status=1).stderr


def test_sql_prints_every_statements_result_as_it_does_without_a_server(serac, lake):
    script = "SELECT 1 AS a; CREATE TABLE t AS SELECT 2 AS b; SELECT * FROM t WHERE false; TABLE t; TABLE missing"
    for form in ("table", "csv", "jsonl"):
        printed = serac("sql", script, "--format", form, status=1).stdout
        assert printed == lake.call("sql", script, "--format", form, status=1).stdout
        assert "1" in printed and "2" in printed
        serac("sql", "DROP TABLE t")
        lake.sql("DROP TABLE t")


def test_a_script_keeps_its_session(serac):
    script = "CREATE NAMESPACE other; USE other; CREATE TABLE t AS SELECT 7 AS id; SELECT * FROM other.t"
    assert lines(serac("sql", script, "--format", "jsonl")) == [{"id": 7}]


def test_a_wrong_token_or_address_is_told(server, tenant):
    assert "token" in server.command("sql", "SELECT 1", "--server", server.url, "--token", "made-up", status=1).stderr
    with dead_end() as nowhere:
        done = server.command("sql", "SELECT 1", "--server", f"http://{nowhere}", "--token", tenant.token, status=1)
    assert nowhere in done.stderr and tenant.token not in done.stderr
    tenant.command("tenant", "list", status=1)


def test_deploy_uploads_and_pins_a_files_components(serac, client, write, tmp_path):
    file = write(shop.component_task("logic.wasm"))
    for content, pinned in [(shop.UPSERT, "logic@1"), (shop.UPSERT, "logic@1"), (shop.UPSERT_AGAIN, "logic@2")]:
        (tmp_path / "logic.wasm").write_bytes(content)
        serac("deploy", file)
        assert client.get("workloads/w")["spec"]["task"][0]["component"] == pinned
    [run] = lines(serac("run", "w", "--json"))
    assert shop.only_task(run)["component"]["digest"] == shop.sha256(shop.UPSERT_AGAIN)
    assert shop.balances(client) == shop.FIRST_PAYMENTS


@pytest.mark.parametrize("command", [["run"], ["status"], ["reset", "--to", "now"]], ids=lambda words: words[0])
def test_a_file_that_differs_from_what_is_deployed_is_refused(serac, client, write, tmp_path, command):
    task = shop.component_task("logic.wasm")
    (tmp_path / "logic.wasm").write_bytes(shop.UPSERT)
    file = write(task)
    serac("deploy", file)

    write(task, retries=1)
    assert "serac deploy" in serac(*command, file, status=1).stderr
    write(task)
    (tmp_path / "logic.wasm").write_bytes(shop.UPSERT_AGAIN)
    assert "serac deploy" in serac(*command, file, status=1).stderr
    assert (client.runs("w"), shop.snapshots(client, "balances")) == ([], [])

    (tmp_path / "logic.wasm").write_bytes(shop.UPSERT)
    serac(*command, file)


def test_a_workload_that_is_not_valid_is_not_deployed(serac, client, write):
    serac("validate", write(shop.ADD_UP))
    for command in ("validate", "deploy"):
        done = serac(command, write({"name": "t", "sql": "INSERT INTO missing SELECT 1"}), status=1)
        assert "missing" in done.stdout + done.stderr
    assert client.names("workloads") == []


def test_run_status_and_reset(serac, client, write):
    def run(*flags, status=0):
        return json.loads(serac("run", "w", "--json", *flags, status=status).stdout)

    serac("deploy", write(shop.ADD_UP, shop.FAILING | {"track": shop.STUCK["track"]}))
    assert shop.states(run("--task", "add", "--dry-run")) == {"add": ("succeeded", "not-published")}
    serac("status", "w", "--max-lag", "0s", status=1)
    serac("status", "w", "--max-lag", "1h")
    once = ("--task", "add", "--idempotency-key", "k")
    assert run(*once)["id"] == run(*once)["id"]
    client.sql(shop.payment((1, 1)), shop.payment((1, 2)))
    assert shop.only_task(run("--task", "add", "--max-snapshots", "1"))["source"]["pending_snapshots"] == 1
    assert '"pending_snapshots":1' in serac("status", "w", "--json").stdout
    serac("reset", "w", "--task", "add", "--to", "now")
    assert shop.states(run(status=1)) == {"add": ("succeeded", "unchanged"), "divide": ("failed", "not-published")}
    assert shop.balances(client) == [(1, 11), (2, 20)]


def test_workload_commands(serac, with_guest):
    client = with_guest
    client.put_workload("A name", shop.STUCK)
    for command, is_paused in [("pause", True), ("resume", False)]:
        serac("workload", command, "A name")
        assert [(each["name"], each["paused"]) for each in lines(serac("workload", "list"))] == [("A name", is_paused)]
    run = client.running(client.start("A name"))
    serac("workload", "cancel", run["id"])
    client.finished(run, "cancelled")
    assert lines(serac("workload", "runs", "A name")) == client.runs("A name")
    serac("workload", "delete", "A name")
    assert client.names("workloads") == []


def test_component_commands(serac, client, tmp_path):
    for number, content in enumerate([shop.UPSERT, shop.UPSERT_AGAIN], 1):
        (tmp_path / "a.wasm").write_bytes(content)
        assert lines(serac("component", "upload", "logic", str(tmp_path / "a.wasm")))[0]["version"] == number
    client.put_workload("w", shop.component_task("logic"))
    [run] = lines(serac("run", "w", "--json", "--dry-run", "--with", "logic@2"))
    assert shop.only_task(run)["component"]["digest"] == shop.sha256(shop.UPSERT_AGAIN)
    assert lines(serac("component", "promote", "logic", "2"))[0]["promoted"] == 2
    assert lines(serac("component", "rollback", "logic"))[0]["promoted"] == 1
    assert lines(serac("component", "list")) == client.items("components")
