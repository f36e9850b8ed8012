"""How a task names its database, who may use it, and that its password stays hidden."""

import subprocess
from urllib.parse import quote

import pytest
from support.delta import append
from support.postgres_source import ADD_UP, MIRROR_ROWS, SUMS, TARGETS, failure_of, run, write_workload
from support.servers import HOST, dead_end
from support.serving import eventually

pytest_plugins = ["support.postgres_source"]


def files_with(folder, text: str) -> list[str]:
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("place", ["file", "environment"])
def test_a_connection_has_a_name(lake, db, place):
    workload = write_workload(lake, db.mirror(postgres="shop"))
    assert "no connection `shop`" in failure_of(lake, workload)
    if place == "file":
        (lake.home / "serac.toml").write_text(f'[connection.shop]\nuri = "{db.url}"\n')
    else:
        lake.environment["SERAC_CONNECTION__SHOP"] = db.url
    run(lake, workload)
    assert lake.rows(MIRROR_ROWS) == db.rows()


def test_the_password_is_in_no_output_and_no_file(lake, db):
    lake.sql(*TARGETS)
    workload = write_workload(lake, db.sums())
    commands = [
        ["validate", workload],
        ["run", workload, "--json"],
        ["status", workload],
        ["reset", workload, "--to", "now"],
        ["drop-slot", workload],
        ["mirror", db.url, "--into", "shop"],
    ]
    for command in commands:
        done = lake.call(*command, "--verbose")
        assert db.server.password not in done.stdout + done.stderr, command
    assert files_with(lake.folder, db.server.password) == [workload]


def test_the_password_is_in_no_error(lake, db):
    secret = db.server.password
    with dead_end() as nowhere:
        addresses = [
            db.url.replace(secret, f"{secret}-wrong"),
            db.url.replace(db.name, "absent"),
            db.url.replace("postgresql:", "mysql:"),
            db.url.replace(f":{db.server.port}", ":port"),
            f"{db.url}?sslmode=sometimes",
            f"postgresql://serac:{secret}@{nowhere}/shop",
            f"postgresql://{nowhere}/shop?password={secret}",
            f"host={HOST} password={secret}",
        ]
        for address in addresses:
            assert secret not in failure_of(lake, write_workload(lake, db.mirror(postgres=address))), address
            assert secret not in lake.call("mirror", address, "--into", "shop", status=1).stderr, address


@pytest.mark.parametrize("mistake", [('"accounts"', '"accounts", tabel = 1'), ('"accounts"', "accounts")])
def test_the_password_is_not_quoted_from_a_workload_with_a_mistake(lake, db, mistake):
    file = lake.folder / write_workload(lake, db.mirror())
    file.write_text(file.read_text().replace(*mistake))
    assert db.server.password not in failure_of(lake, file.name)


def test_a_password_may_have_any_letters(lake, db):
    role = f"odd_{db.name}"
    secret = "p@ss:w/rd?#%é"
    db.sql(f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD '{secret}'")
    url = f"postgresql://{role}:{quote(secret, safe='')}@{HOST}:{db.server.port}/{db.name}"
    lake.call("mirror", url, "--into", "shop")
    assert lake.rows("SELECT count(*) FROM shop.accounts") == [(5,)]
    assert f'"postgresql://{role}@{HOST}:{db.server.port}/{db.name}"' in (lake.folder / "shop.toml").read_text()


def granting(db) -> dict:
    return {"connections": {"shop": {"uri": db.url}}}


def test_a_tenant_uses_only_the_connections_that_it_is_granted(make_server, db):
    server = make_server('server.watch_every = "200ms"')
    ann = server.add_tenant("ann", grants=granting(db))
    bob = server.add_tenant("bob")

    def workload(database):
        return {"name": "w", "task": [{"name": "sums", "track": db.track(postgres=database), "sql": ADD_UP}]}

    for client in (ann, bob):
        client.sql(*TARGETS)
    assert "not a URL" in ann.refusal("PUT", "workloads/w", workload(db.url)).message
    assert "no connection `shop`" in bob.refusal("PUT", "workloads/w", workload("shop")).message
    assert db.slots() == {}

    ann.put_workload("w", *workload("shop")["task"], schedule="on-change")
    for statement in ["SELECT", "UPDATE accounts SET n = n + 1", "DELETE FROM accounts WHERE id = 1"]:
        before = db.position()
        db.sql(statement)
        eventually(lambda: sorted(ann.rows(SUMS)) == db.expected_sums(), f"a run after {statement}")
    eventually(lambda: min(db.slots().values()) > before, "the slot to move")
    assert {run["trigger"] for run in ann.runs("w")} == {"source-change"}
    assert files_with(server.folder, db.server.password) == []

    server.change_tenant(ann, grants={})
    assert "no connection `shop`" in ann.run("w", "failed")["tasks"][0]["error"]["message"]


def test_the_servers_own_connections_are_not_a_tenants(make_server, db):
    client = make_server(f'[connection.shop]\nuri = "{db.url}"\n', SERAC_CONNECTION__OTHER=db.url).add_tenant()
    for name in ("shop", "other"):
        workload = {"name": "w", "task": [db.mirror(postgres=name)]}
        assert f"no connection `{name}`" in client.refusal("PUT", "workloads/w", workload).message


def test_two_tenants_with_one_workload_name_have_a_slot_each_and_a_purge_drops_only_its_own(make_server, db):
    server = make_server()
    slots = {}
    for name in ("ann", "bob"):
        client = server.add_tenant(name, grants=granting(db))
        client.put_workload("w", db.mirror(postgres="shop"))
        client.run("w")
        [slots[name]] = set(db.slots()) - set(slots.values())
    rows = db.rows()
    server.operator.delete("tenants/ann?purge=true")
    assert list(db.slots()) == [slots["bob"]]
    assert db.rows() == rows


def test_a_tenant_cannot_name_a_slot(make_server, db):
    client = make_server().add_tenant(grants=granting(db))
    workload = {"name": "w", "task": [db.mirror(postgres="shop", slot="theirs")]}
    assert "cannot choose a `slot`" in client.refusal("PUT", "workloads/w", workload).message
    assert db.slots() == {}


def test_a_bundle_follows_a_database_and_a_delta_table_from_an_empty_home(lake, db):
    theirs = lake.folder / "theirs"
    copy = {"name": "t", "track": {"delta": str(theirs)}, "create": True, "sql": "INSERT INTO t SELECT id FROM source"}
    lake.call("bundle", write_workload(lake, db.mirror(postgres="shop"), copy), "--out", "bundle")
    catalog = {f"SERAC_CATALOG__LOCAL__{key.upper()}": value for key, value in lake.keys.items()}
    for n in (1, 2):
        append(theirs, n)
        db.sql("UPDATE accounts SET n = n + 1")
        settings = {"SERAC_HOME": str(lake.folder / f"home{n}"), "SERAC_CONNECTION__SHOP": db.url}
        subprocess.run([lake.folder / "bundle/serac", "run"], env=catalog | settings, check=True, timeout=600)
    assert lake.rows(MIRROR_ROWS) == db.rows()
    assert lake.rows("SELECT id FROM t") == [(1,), (2,)]
