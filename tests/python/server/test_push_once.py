"""A push with an idempotency key lands once, whatever becomes of the server or the answer."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import shop
from shop import FIRST_PAYMENTS, FIRST_PAYMENTS_CSV, balances
from support.seeds import seeds
from support.serving import keyed, refusal_in
from wire import half_pushed


def push(client, key: str = "k") -> tuple[int, bool]:
    answer = client.push("balances", FIRST_PAYMENTS_CSV, key=key)
    return answer["rows"], answer["repeated"]


def forget_what_follows(server):
    """Returns a function that puts the server's database back as it is now."""
    server.kill()
    copy = server.folder / "copy"
    copy.mkdir()
    for file in server.home.glob("server.db*"):
        shutil.copy(file, copy)
    server.start()

    def forget():
        server.kill()
        for file in server.home.glob("server.db*"):
            file.unlink()
        shutil.copytree(copy, server.home, dirs_exist_ok=True)
        server.start()

    return forget


def test_a_repeat_gives_the_same_count_and_no_commit(client, add_tenant):
    assert [push(client), push(client)] == [(2, False), (2, True)]
    [snapshot] = shop.snapshots(client, "balances")
    assert "serac.write" in snapshot["summary"]
    assert push(client, "another") == (2, False)
    assert push(add_tenant()) == (2, False)
    assert balances(client) == sorted(FIRST_PAYMENTS * 2)


def test_a_key_stands_for_one_body_table_and_set_of_options(client):
    push(client)
    for table, body, options in [
        ("balances", "id,n\n1,10\n2,21\n", {}),
        ("payments", FIRST_PAYMENTS_CSV, {}),
        ("balances", FIRST_PAYMENTS_CSV, {"skipFooter": "1"}),
    ]:
        assert refusal_in(client.send_rows(table, body, key="k", **options)).status == 409, (table, body, options)
    assert balances(client) == client.rows("SELECT * FROM payments ORDER BY id") == FIRST_PAYMENTS


def test_a_key_is_not_both_a_pushs_and_a_scripts(client):
    script = {"sql": shop.UNTRACKED["sql"]}
    push(client, "pushed")
    client.call("POST", "sql", script, headers=keyed("scripted"))
    assert client.refusal("POST", "sql", script, keyed("pushed")).status == 409
    assert client.send_rows("balances", FIRST_PAYMENTS_CSV, key="scripted").status_code == 409
    assert balances(client) == sorted(FIRST_PAYMENTS * 2)


def test_a_key_has_one_to_two_hundred_ascii_characters(client):
    for key in ("", "k" * 201, "å"):
        assert refusal_in(client.send_rows("balances", FIRST_PAYMENTS_CSV, key=key)).status == 400, key
    assert push(client, "k" * 200) == (2, False)


def test_a_push_that_failed_can_be_sent_again(tenant):
    tenant.sql("CREATE TABLE balances (id BIGINT)")
    assert refusal_in(tenant.send_rows("balances", FIRST_PAYMENTS_CSV, key="k")).status == 422
    tenant.sql("ALTER TABLE balances ADD COLUMN n BIGINT")
    assert push(tenant) == (2, False)


def test_a_key_is_remembered_after_its_snapshot_expires(client):
    push(client)
    client.sql("INSERT INTO balances VALUES (3, 30)", "CALL system.maintain('balances', keep_snapshots => 1)")
    assert all("serac.write" not in snapshot["summary"] for snapshot in shop.snapshots(client, "balances"))
    assert push(client) == (2, True)


def test_pushes_at_once_with_one_key_make_one_table_and_one_commit(tenant):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(push, [tenant] * 4)) == [(2, False), (2, True), (2, True), (2, True)]
    assert balances(tenant) == FIRST_PAYMENTS


def test_pushes_at_once_with_no_key_all_land(tenant):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(push, [tenant] * 3, [None] * 3)) == [(2, False)] * 3
    assert balances(tenant) == sorted(FIRST_PAYMENTS * 3)


def test_two_servers_take_one_key_once(make_server, postgres_url):
    first = make_server("", postgres_url)
    client = shop.stocked(first.add_tenant())
    both = [client, client.at(make_server("", postgres_url))]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(push, both * 2)) == [(2, False), (2, True), (2, True), (2, True)]
    assert balances(client) == FIRST_PAYMENTS


def test_a_kill_while_the_body_arrives(make_server):
    server = make_server()
    client = shop.stocked(server.add_tenant())
    with half_pushed(client, "balances", b"id,n\n1,10\n", "Idempotency-Key: k"):
        server.kill()
    server.start()
    assert push(client) == (2, False)
    assert balances(client) == FIRST_PAYMENTS


@pytest.mark.parametrize(("fate", "is_repeat"), [("lost", False), ("lands", True)])
def test_a_kill_during_the_commit(make_server, remote, fate, is_repeat):
    server = make_server()
    client = shop.stocked(server.add_tenant(None, {"local": remote.keys}))
    remote.hold_next_commit(fate)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(push, client)
        remote.wait_for_commit()
        server.kill()
    assert isinstance(first.exception(), requests.ConnectionError)
    server.start()
    assert push(client) == (2, is_repeat)
    assert remote.balances() == FIRST_PAYMENTS


def test_the_commit_is_proof_enough_when_the_server_has_no_record_of_it(make_server):
    server = make_server()
    client = server.add_tenant()
    forget = forget_what_follows(server)
    push(client)
    client.sql("INSERT INTO balances VALUES (3, 30)")
    forget()
    assert refusal_in(client.send_rows("balances", "id,n\n4,40\n", key="k")).status == 409
    assert push(client) == (2, True)
    assert balances(client) == [*FIRST_PAYMENTS, (3, 30)]


@pytest.mark.parametrize("seed", seeds(1))
def test_kills_at_any_moment(make_server, seed):
    chance = random.Random(seed)
    server = make_server()
    client = server.add_tenant()
    rounds = 8
    for number in range(rounds):
        with ThreadPoolExecutor() as pool:
            pool.submit(push, client, f"key-{number}")
            time.sleep(chance.random() * 0.2)
            server.kill()
        server.start()
        push(client, f"key-{number}")
    assert balances(client) == sorted(FIRST_PAYMENTS * rounds)


def test_load_takes_a_key_with_a_server_and_without(tenant, lake):
    file = lake.folder / "rows.csv"
    for serac in (tenant.command, lake.call):
        file.write_text(shop.FIRST_PAYMENTS_CSV)
        serac("load", "balances", str(file), "--idempotency-key", "k")
        serac("load", "balances", str(file), "--idempotency-key", "k")
        file.write_text("id,n\n1,10\n2,21\n")
        assert "key" in serac("load", "balances", str(file), "--idempotency-key", "k", status=1).stderr
    assert balances(tenant) == lake.pyiceberg_rows("balances") == FIRST_PAYMENTS
