"""The server's own database: SQLite for one server, and PostgreSQL for several."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import shop
from shop import ADD_UP, FIRST_PAYMENTS, balances, only_task
from support.servers import HOST
from support.serving import eventually

SERVE = ("serve", "--listen", f"{HOST}:0")
LEASE_SECONDS = 2
SETTINGS = f'[server]\nlease = "{LEASE_SECONDS}s"\nwatch_every = "200ms"\n'


def test_the_main_flow_and_a_restart(make_server, database):
    server = make_server(SETTINGS, database)
    client = shop.stocked(server.add_tenant())
    client.upload("logic", shop.UPSERT)
    client.upload("logic", shop.UPSERT_AGAIN)
    client.post("components/logic/promote", {"version": 2})
    client.put_workload("Ünder way", shop.component_task("logic"))
    assert only_task(client.run("Ünder way"))["rows"] == shop.counts(read=2, inserted=2)
    lists = ("runs", "components", "tokens", "usage")
    before = [client.items(path) for path in lists]
    assert server.stop() == 0
    server.start()
    assert [client.items(path) for path in lists] == before
    client.put_workload("Ünder way", shop.component_task("logic"), schedule="on-change", status=200)
    # A new revision starts a run of its own, which must not take the change.
    client.finished(eventually(lambda: client.runs("Ünder way")[1:], "the revision's first run")[0])
    client.sql(shop.payment((2, 21), (3, 30)))
    run = eventually(lambda: client.runs("Ünder way")[2:], "a run on the change")[0]
    assert only_task(client.finished(run))["rows"] == shop.counts(read=2, inserted=1, updated=1)
    assert balances(client) == [(1, 10), (2, 21), (3, 30)]
    assert (server.home / "server.db").exists() == (database is None)


def test_a_newer_schema_is_refused(make_server, database, request):
    server = make_server("", database)
    assert server.stop() == 0
    newer = "UPDATE serac_schema SET version = version + 1000"
    if database:
        request.getfixturevalue("postgres").execute(newer, database.rsplit("/", 1)[1])
    else:
        with closing(sqlite3.connect(server.home / "server.db")) as connection, connection:
            connection.execute(newer)
    for command in (SERVE, ("tenant", "list")):
        assert "upgrade Serac" in server.command(*command, status=1).stderr


def test_sqlite_takes_one_server(make_server):
    server = make_server()
    assert "another server" in server.command(*SERVE, status=1).stderr
    assert server.add_tenant().rows("SELECT 1") == [(1,)]


def test_postgres_holds_no_token_and_the_log_no_password(make_server, postgres, postgres_url):
    server = make_server("", postgres_url)
    client, name = server.add_tenant("findable"), postgres_url.rsplit("/", 1)[1]
    tables = postgres.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", name)
    stored = str([postgres.execute(f"SELECT t::text FROM {table} t", name) for (table,) in tables])
    assert "findable" in stored
    assert client.token[-20:] not in stored and client.token[-20:].encode().hex() not in stored
    failure = server.command(*SERVE, "--database", f"{postgres_url}_missing", status=1).stderr
    assert f"{name}_missing" in failure
    assert postgres.password not in failure + server.log_file.read_text()


def test_a_run_outlasts_a_database_that_is_away(make_server, postgres, postgres_url, remote):
    server, name = make_server("", postgres_url), postgres_url.rsplit("/", 1)[1]
    client = shop.stocked(server.add_tenant(None, {"local": remote.keys}))
    client.put_workload("w", shop.UNTRACKED)
    remote.hold_next_commit("late")
    run = client.start("w")
    remote.wait_for_commit()
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'")
    remote.released.set()
    assert [client.refusal("GET", path).status for path in ("/healthz", "runs")] == [503, 503]
    eventually(lambda: any("record" in str(line) for line in server.log()), "the run's end to go unrecorded")
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert only_task(client.finished(run))["write_state"] == "published"
    assert remote.balances() == FIRST_PAYMENTS


def test_two_servers_start_each_scheduled_run_once(make_server, postgres_url):
    first, _ = make_server(SETTINGS, postgres_url), make_server(SETTINGS, postgres_url)
    client = shop.stocked(first.add_tenant())
    # With `skip`, a second start for the same time would leave a run too.
    client.put_workload("w", shop.UNTRACKED, schedule="* * * * * *", overlap="skip")
    eventually(lambda: len(client.runs("w")) >= 5, "five runs")
    client.post("workloads/w/pause")
    runs = [client.once(run, lambda _: False) for run in client.runs("w")]
    seconds = [int(shop.moment(run["created_at"]).timestamp()) for run in runs]
    assert len(set(seconds)) == len(seconds)
    statuses = [run["status"] for run in runs]
    assert set(statuses) - {"skipped"} == {"succeeded"}
    assert balances(client) == sorted(FIRST_PAYMENTS * statuses.count("succeeded"))


def test_two_servers_share_keys_tokens_and_cancellations(make_server, postgres_url, guest):
    first, second = make_server(SETTINGS, postgres_url), make_server(SETTINGS, postgres_url)
    client = shop.stocked(first.add_tenant())
    both = [client, client.at(second)]
    client.put_workload("w", shop.UNTRACKED)

    def start(through):
        return through.call("POST", "workloads/w/runs?wait=true", headers={"Idempotency-Key": "k"})["id"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(start, both * 4))) == 1
    assert balances(client) == FIRST_PAYMENTS
    client.upload("guest", guest)
    client.put_workload("stuck", shop.STUCK)
    for starter, canceller in (both, both[::-1]):
        canceller.cancel(starter.running(starter.start("stuck")))
    [token] = both[1].items("tokens")
    client.delete(f"tokens/{token['id']}")
    assert both[1].refusal("GET", "me").status == 401


def test_a_run_is_taken_over_when_its_server_dies_and_no_sooner(make_server, postgres_url, remote):
    first = make_server(SETTINGS, postgres_url)
    client = shop.stocked(first.add_tenant(None, {"local": remote.keys}))
    client.put_workload("w", ADD_UP)
    remote.hold_next_commit("lost")
    run = client.start("w")
    remote.wait_for_commit()
    client = client.at(make_server(SETTINGS, postgres_url))
    time.sleep(2 * LEASE_SECONDS)
    assert (client.refreshed(run)["status"], remote.balances()) == ("running", [])
    first.kill()
    assert only_task(client.finished(run))["write_state"] == "published"
    assert remote.balances() == FIRST_PAYMENTS
