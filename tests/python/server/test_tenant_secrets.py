"""A tenant's secrets reach its components, and nothing else shows them."""

import json

import pytest
import shop
from records import all_stored
from shop import FIRST_PAYMENTS, balances, only_task
from support.proxy import Reply

VALUE = "h8Zq41xTk"
# The test guest takes the secret as its mode, and quotes a mode that it does not know.
SECRET_TASK = shop.component_task("guest", config={"mode": {"secret": "the-mode"}})


def test_a_secret_is_set_listed_replaced_and_deleted(tenant):
    first = tenant.set_secret("b", VALUE)
    assert set(first) == {"name", "updated_at"}
    other = tenant.set_secret("a", VALUE)
    second = tenant.set_secret("b", "another value")
    assert shop.moment(second["updated_at"]) > shop.moment(first["updated_at"])
    assert tenant.pages("secrets?limit=1") == [[other], [second]]
    assert tenant.refusal("GET", "secrets/a").status == 405
    tenant.delete("secrets/a")
    assert tenant.refusal("DELETE", "secrets/a").status == 404
    assert tenant.names("secrets") == ["b"]


def test_names_values_and_their_number_have_bounds(tenant):
    for name in ("Upper", "a.b", "a" * 64):
        assert tenant.refusal("PUT", f"secrets/{name}", VALUE).status == 400, name
    for value in (b"", b"abc", b"\xff\xfe\xfd\xfc"):
        assert tenant.refusal("PUT", "secrets/a", value).status in (400, 422), value
    assert tenant.refusal("PUT", "secrets/a", "x" * (64 * 1024 + 1)).status == 413
    tenant.set_secret("longest", "x" * 64 * 1024)
    for number in range(199):
        tenant.set_secret(f"s{number}", "four")
    assert tenant.refusal("PUT", "secrets/one-more", VALUE).status == 409
    tenant.set_secret("s0", VALUE)


def test_each_run_gets_the_value_of_the_moment(with_guest):
    client = with_guest
    client.set_secret("the-mode", "echo")
    assert client.put_workload("w", SECRET_TASK)["spec"]["task"][0]["config"] == SECRET_TASK["config"]
    client.run("w")
    assert balances(client) == FIRST_PAYMENTS
    client.set_secret("the-mode", "sum-repeats")
    client.sql(shop.payment((1, 1)))
    client.run("w")
    assert balances(client) == [(1, 11), (2, 20)]


def test_a_workload_needs_its_own_tenants_secret_and_keeps_it_from_deletion(with_guest, add_tenant):
    client = with_guest
    add_tenant().set_secret("the-mode", "echo")
    refusal = client.refusal("PUT", "workloads/w", {"name": "w", "task": [SECRET_TASK]})
    assert refusal.status == 422 and "the-mode" in refusal.message
    client.set_secret("the-mode", "echo")
    client.put_workload("user", SECRET_TASK)
    refusal = client.refusal("DELETE", "secrets/the-mode")
    assert refusal.status == 409 and "user" in refusal.message
    client.delete("workloads/user")
    client.delete("secrets/the-mode")


def test_the_servers_variables_are_no_tenants_secrets(make_server):
    client = shop.stocked(make_server(SERAC_SECRET_COLUMN="n").add_tenant())
    task = shop.component_task("builtin:upsert", config={"version_column": {"secret": "column"}})
    refusal = client.refusal("PUT", "workloads/w", {"name": "w", "task": [task]})
    assert refusal.status == 422 and "secret" in refusal.message


def test_no_answer_file_or_log_holds_a_secret(make_server, database, guest):
    server = make_server("", database)
    client = shop.stocked(server.add_tenant())
    client.upload("guest", guest)
    client.set_secret("the-mode", VALUE)
    client.put_workload("w", SECRET_TASK)
    run = client.run("w", "failed", save_batch=True)
    assert "has no mode `***`" in shop.failure_of(run)["message"]
    batch = client.request("GET", f"runs/{run['id']}/batch?task=apply")
    assert shop.is_sound_batch(batch.content) and b"***" in batch.content

    quoting = shop.component_task("builtin:upsert", config={"version_column": {"secret": "the-mode"}})
    validation = client.post("workloads/w/validate", {"name": "w", "task": [quoting]})
    assert "***" in validation["tasks"][0]["error"]["message"]

    paths = ["secrets", "workloads", "workloads/w/revisions", "runs", f"runs/{run['id']}", f"runs/{run['id']}/spec"]
    assert VALUE not in json.dumps([validation, *map(client.get, paths)])
    stored = all_stored(server.home, database)
    assert b"the-mode" in stored
    for content in (batch.content, stored, *shop.files_in(server.folder).values()):
        assert VALUE.encode() not in content


@pytest.mark.parametrize("value", [f'"{VALUE}\\', f"{VALUE}\nå{VALUE}"], ids=["quotes", "lines"])
def test_a_secret_is_hidden_also_where_it_is_escaped(with_guest, value):
    with_guest.set_secret("odd", value)
    # The guest wants a number here, and quotes what it gets with escapes.
    task = shop.component_task("guest", config={"mode": "echo", "amount": {"secret": "odd"}})
    refusal = with_guest.refusal("PUT", "workloads/w", {"name": "w", "task": [task]})
    assert "***" in refusal.message and VALUE not in refusal.message


def test_a_components_log_hides_a_secret(with_guest):
    with_guest.set_secret("the-mode", "panic")
    with_guest.put_workload("w", SECRET_TASK | {"config": SECRET_TASK["config"] | {"amount": 1}})
    assert "line 0 before the ***" in only_task(with_guest.run("w", "failed"))["component"]["log"]


def test_a_preview_hides_a_secret_and_the_table_gets_the_rows_as_they_are(tenant, guest):
    tenant.upload("guest", guest)
    tenant.sql("CREATE TABLE payments AS SELECT 1 AS id, 'an echo' AS v", "CREATE TABLE balances (id INT, v STRING)")
    tenant.set_secret("the-mode", "echo")
    tenant.put_workload("w", SECRET_TASK)
    [action] = only_task(tenant.run("w", dry_run=True))["preview"]
    assert action["row"]["v"] == "an ***"
    tenant.run("w")
    assert tenant.rows("TABLE balances") == [(1, "an echo")]


def test_a_catalogs_header_of_any_name_is_not_echoed(make_server, remote):
    client = make_server().add_tenant(None, {"local": remote.keys | {"header.X-Shop": VALUE}})
    remote.front.handle = lambda request: Reply.error(400, message=f"unknown shop {request.headers['X-Shop']}")
    assert "unknown shop ***" in client.sql_refusal("SHOW TABLES").message


def test_the_commands(with_guest):
    client = with_guest
    client.command("secret", "set", "the-mode", stdin="echo\n")
    client.put_workload("w", SECRET_TASK)
    client.run("w")
    assert shop.json_lines(client.command("secret", "list").stdout) == client.items("secrets")
    client.command("secret", "delete", "the-mode", status=1)
    client.delete("workloads/w")
    client.command("secret", "delete", "the-mode")
    assert (client.names("secrets"), balances(client)) == ([], FIRST_PAYMENTS)


def test_without_a_server_a_secret_comes_from_the_environment(lake, guest):
    lake.sql(*shop.TABLES, shop.payment(*FIRST_PAYMENTS))
    (lake.folder / "guest.wasm").write_bytes(guest)
    (lake.folder / "w.toml").write_text(shop.as_toml("w", SECRET_TASK | {"component": "guest.wasm"}))
    done = lake.call("run", "w.toml", status=1)
    assert "the-mode" in done.stderr and "SERAC_SECRET_" in done.stderr

    lake.environment["SERAC_SECRET_THE_MODE"] = VALUE
    done = lake.call("run", "w.toml", "--verbose", "--save-batch", "saved.batch", status=1)
    assert "***" in done.stdout + done.stderr and VALUE not in done.stdout + done.stderr
    assert VALUE.encode() not in (lake.folder / "saved.batch").read_bytes()

    lake.environment["SERAC_SECRET_THE_MODE"] = "echo"
    lake.call("run", "w.toml")
    assert lake.pyiceberg_rows("balances") == FIRST_PAYMENTS
