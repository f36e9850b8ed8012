"""Uploaded components as SQL functions, in statements and in workloads."""

import json
from uuid import uuid4

import pytest
import shop
from shop import UPSERT, UPSERT_AGAIN, failure_of, only_task, sha256
from support.functions import digests_in, stored, temporary, with_edition, with_section
from support.serving import eventually

RECORD = {"name": "record", "sql": "INSERT INTO editions SELECT read_file('/edition') AS edition", "create": True}
ENDLESS = "CREATE TEMPORARY FUNCTION endless_loop USING COMPONENT 'guest'"


@pytest.fixture
def editions(guest):
    return [with_edition(guest, edition) for edition in ("old", "new")]


@pytest.fixture
def with_editions(tenant, editions):
    for edition in editions:
        tenant.upload("texts", edition)
    return tenant


def edition_of(client, reference: str) -> str:
    [(edition,)] = client.rows(*temporary("read_file", component=reference), "SELECT read_file('/edition')")
    return edition


def edition_run_by(client, workload: str, **options) -> str:
    client.sql("DROP TABLE IF EXISTS editions")
    client.run(workload, **options)
    [(edition,)] = client.rows("SELECT * FROM editions")
    return edition


def test_a_statement_follows_or_pins_and_a_stored_function_keeps_its_copy(with_editions, editions):
    client = with_editions
    assert [edition_of(client, name) for name in ("texts", "texts@2")] == ["old", "new"]
    client.sql(stored("kept", "read_file", "texts"))
    client.post("components/texts/promote", {"version": 2})
    assert [edition_of(client, name) for name in ("texts", "texts@1")] == ["new", "old"]
    client.delete("components/texts")
    client.sql("CREATE TABLE t AS SELECT kept('/edition') AS edition")
    assert client.rows("SELECT * FROM t") == [("old",)]
    assert digests_in(shop.snapshots(client, "t")[-1]["summary"]) == {"local.default.kept": sha256(editions[0])}


def test_a_statement_reaches_no_file_and_no_other_tenants_component(server, with_guest, add_tenant, guest):
    other = add_tenant()
    own_file = other.folder / "warehouse/guest.wasm"
    own_file.parent.mkdir(parents=True)
    for path in (own_file, server.folder / "guest.wasm"):
        path.write_bytes(guest)
    references = ["guest", "guest@1", "shared:guest", f"../{with_guest.tenant}/guest", f"guest@{sha256(guest)}"]
    references += ["guest.wasm", str(server.folder / "guest.wasm"), f"file://{own_file}", "builtin:upsert", ""]
    for reference in references:
        assert other.sql_refusal(*temporary("add", component=reference)).status in (404, 422), reference
        spec = {
            "name": "w",
            "functions": {"add": reference},
            "task": [RECORD | {"sql": "CREATE TABLE t AS SELECT 1 a"}],
        }
        assert other.refusal("PUT", "workloads/w", spec).status == 422, reference
    with_guest.sql(stored("plus", "add", "guest"))
    assert "`plus`" in other.sql_refusal("SELECT plus(1, 2)").message


def test_a_shared_component_is_called_and_never_copied(server, tenant, editions):
    name = f"c-{uuid4().hex}"
    server.operator.upload(name, editions[0])
    assert edition_of(tenant, f"shared:{name}") == edition_of(tenant, f"shared:{name}@1") == "old"
    assert tenant.sql_refusal(stored("f", "shout", f"shared:{name}")).kind == "forbidden"
    assert shop.tables(tenant) == []
    tenant.put_workload("w", RECORD, functions={"read_file": f"shared:{name}"})
    assert edition_run_by(tenant, "w") == "old"
    assert server.operator.refusal("DELETE", f"components/{name}").status == 409


def test_a_reader_calls_functions_and_stores_none(with_guest):
    with_guest.sql(stored("plus", "add", "guest"))
    reader = with_guest.with_role("read")
    answer = reader.sql(*temporary("say", component="guest"), "SELECT plus(1, 2), say('hello')")
    assert answer["rows"] == [[3, "hello"]] and "hello" in "".join(answer["notices"])
    for statement in (stored("f", "add", "guest"), "DROP FUNCTION plus"):
        assert reader.sql_refusal(statement).status == 403
    assert reader.rows("SELECT name FROM serac_functions") == [("plus",)]


def test_ceilings_bind_every_way_to_name_a_function(server, with_guest):
    client = with_guest
    client.sql(
        stored("default_hog", "memory_hog", "guest"), stored("roomy", "add", "guest") + " LIMITS (memory='64MB')"
    )
    server.change_tenant(client, limits={"memory": "32MB"})
    [create] = temporary("add", component="guest")
    assert client.rows(f"{create} LIMITS ('memory' = '32MB')", "SELECT add(1, 2)") == [(3,)]
    for statement in (f"{create} LIMITS ('memory' = '33MB')", "SELECT roomy(1, 2)"):
        assert "limits.memory" in client.sql_refusal(statement).message
    assert "32 MiB" in client.sql_refusal("SELECT default_hog(1)").message
    functions = {"add": {"component": "guest", "limits": {"memory": "33MB"}}}
    refusal = client.refusal("PUT", "workloads/w", {"name": "w", "task": [shop.ADD_UP], "functions": functions})
    assert refusal.status == 422 and "limits.memory" in refusal.message


def test_queries_use_up_sandbox_time(server, with_guest):
    client = with_guest
    client.sql(stored("plus", "add", "guest"))
    client.put_workload("w", {"name": "add", "sql": "INSERT INTO balances SELECT id, plus(n, 1) FROM payments"})
    server.set_quotas(client, sandbox_seconds_per_day=1)
    assert client.sql_refusal(ENDLESS, "SELECT endless_loop(1)").kind == "quota"
    assert sum(day["sandbox_ms"] for day in client.items("usage")) >= 1000
    assert client.sql_refusal("SELECT plus(1, 2)").kind == failure_of(client.run("w", "failed"))["kind"] == "quota"
    assert client.rows("SELECT abs(-1)") == [(1,)]


def test_threads_change_no_result_and_a_cancelled_run_ends_its_function(with_guest):
    client = with_guest
    client.sql("INSERT INTO payments SELECT id, id FROM range(3, 20000)", "INSERT INTO payments VALUES (0, NULL)")
    task = {"name": "add", "sql": "INSERT OVERWRITE balances SELECT id, add(n, id) FROM payments"}
    for pool in ("single", "default"):
        client.put_workload(pool, task, functions={"add": "guest"}, compute=pool)
        client.run(pool)
        assert client.rows(
            "SELECT count(*), count_if(b.n <=> p.n + id) FROM balances b JOIN payments p USING (id)"
        ) == [(20000, 20000)]
    endless = {"endless_loop": {"component": "guest", "limits": {"call_time": "1h"}}}
    client.put_workload("w", task | {"sql": "DELETE FROM balances WHERE endless_loop(id) > 0"}, functions=endless)
    assert only_task(client.cancel(client.running(client.start("w"))))["write_state"] == "not-published"


def test_a_workloads_functions_are_promoted_rolled_back_and_kept_while_used(with_editions, editions):
    client = with_editions
    client.put_workload("following", RECORD, functions={"read_file": "texts"})
    client.put_workload("pinned", RECORD, functions={"read_file": {"component": "texts@2"}})
    answer = client.post("components/texts/promote", {"version": 2})
    assert (answer["following"], answer["pinned"]) == (["following"], [{"workload": "pinned", "version": 2}])
    assert edition_run_by(client, "following") == "new"
    client.post("components/texts/rollback")
    assert [edition_run_by(client, name) for name in ("following", "pinned")] == ["old", "new"]
    run = client.refreshed(client.runs("pinned")[-1])
    assert [used["digest"] for used in run["components"] + only_task(run)["functions"]] == [sha256(editions[1])] * 2

    for path in ("texts", "texts/versions/2"):
        assert client.refusal("DELETE", f"components/{path}").status == 409
    client.upload("texts", UPSERT)
    refusal = client.refusal("POST", "components/texts/promote", {"version": 3})
    assert refusal.status == 422 and "following" in refusal.message


def test_a_tracking_workload_with_functions_is_watched_and_reset(with_guest):
    client = with_guest
    task = shop.ADD_UP | {"latest": {"key": ["add(id, 0)"]}, "expect": {"known": "add(id, 0) > 0"}}
    client.put_workload("w", task, functions={"add": "guest"}, schedule="on-change")
    eventually(lambda: shop.balances(client) == shop.FIRST_PAYMENTS, "the first run")
    client.sql(shop.payment((3, 30)))
    eventually(lambda: len(shop.balances(client)) == 3, "the second run")
    client.post("workloads/w/pause")
    for run in client.runs("w"):
        client.finished(run)
    client.post("workloads/w/reset", {"to": "all", "confirm": True})
    [standing] = client.get("workloads/w/status")["tasks"]
    assert (standing["error"], standing["target_table"]["name"]) == (None, "balances")
    client.run("w")
    assert shop.balances(client) == [(1, 20), (2, 40), (3, 60)]


def test_a_dry_run_compares_two_versions_of_a_function(with_editions):
    client = with_editions
    client.sql("CREATE TABLE editions (edition STRING)")
    client.put_workload("w", RECORD, functions={"read_file": "texts"})
    tried = only_task(client.run("w", dry_run=True, components=["texts@2"]))
    assert [shown["row"] for shown in tried["preview"]] == [{"edition": "new"}]
    differing = {shown["action"]: shown["row"]["edition"] for shown in tried["difference"]["rows"]}
    assert differing == {"before": "old", "after": "new"}


def test_deploy_uploads_and_pins_a_files_functions(server, tenant, editions, tmp_path):
    component = tmp_path / "texts.wasm"
    component.write_bytes(editions[0])
    functions = {"read_file": "${name}.wasm", "Loud": {"component": "texts.wasm", "function": "shout"}}
    file = tmp_path / "w.toml"
    file.write_text(shop.as_toml("w", RECORD, functions=functions, vars={"name": "texts"}))
    tenant.command("deploy", str(file))
    pinned = {"read_file": "texts@1", "Loud": {"component": "texts@1", "function": "shout"}}
    assert tenant.get("workloads/w")["spec"]["functions"] == pinned
    assert json.loads(tenant.command("run", str(file), "--json").stdout)["status"] == "succeeded"

    component.write_bytes(editions[1])
    assert "deploy" in tenant.command("run", str(file), status=1).stderr
    tenant.command("deploy", str(file))
    tenant.command("run", str(file))
    assert tenant.rows("SELECT * FROM editions ORDER BY 1") == [("new",), ("old",)]
    tenant.command("workload", "rollback", "w")
    assert edition_run_by(tenant, "w") == "old"


def test_two_builds_of_the_same_inputs_are_one_version(client, add_tenant, tmp_path):
    def build(code: bytes, inputs: bytes) -> bytes:
        return with_section(code, "serac-build-inputs", inputs * 32)

    first = client.upload("logic", build(UPSERT, b"a"))
    again = build(UPSERT_AGAIN, b"a")
    assert client.upload("logic", again, status=200) == first
    assert client.upload("logic", build(UPSERT, b"b"))["version"] == 2
    assert client.upload("other", again)["digest"] == add_tenant().upload("logic", again)["digest"] == sha256(again)

    (tmp_path / "logic.wasm").write_bytes(again)
    (tmp_path / "w.toml").write_text(shop.as_toml("w", shop.component_task("logic.wasm")))
    client.command("deploy", str(tmp_path / "w.toml"))
    run = json.loads(client.command("run", str(tmp_path / "w.toml"), "--json").stdout)
    assert only_task(run)["component"]["digest"] == first["digest"]
