"""A workload's `notify` posts its failures and its lag, to addresses that the operator allows."""

import json
import time

import pytest
import shop
from records import all_stored
from shop import ADD_UP, FAILING
from support.proxy import Reply, proxy
from support.serving import eventually

SECRET_PATH = "h8Zq41xTk"


@pytest.fixture
def receiver():
    with proxy("") as front:
        front.handle = lambda _: Reply(204)
        yield front


@pytest.fixture
def hook(receiver):
    return f"{receiver.uri}/hooks/shop"


@pytest.fixture
def client(make_server, receiver):
    server = make_server(f'[server]\nwatch_every = "50ms"\nwebhooks = ["{receiver.uri}/hooks/"]\n')
    return shop.stocked(server.add_tenant())


def events(receiver, count: int) -> list[dict]:
    eventually(lambda: len(receiver.requests) >= count, f"{count} posts")
    return [json.loads(request.body) for request in receiver.requests]


def test_by_default_no_address_is_allowed(tenant, hook):
    assert tenant.get("me")["has_webhooks"] is False
    shop.stocked(tenant)
    spec = {"name": "w", "task": [ADD_UP], "notify": {"url": hook}}
    assert tenant.refusal("PUT", "workloads/w", spec)[:2] == (403, "forbidden")


def test_an_address_must_lie_under_an_allowed_one(client, receiver):
    assert client.get("me")["has_webhooks"] is True
    with proxy("") as other:
        for url in [
            f"{other.uri}/hooks/shop",
            f"{receiver.uri}/hooks2/shop",
            f"{receiver.uri}/hooks/../admin",
            f"{receiver.uri}/hooks/%2e%2e/admin",
            f"{receiver.uri}@{other.uri.removeprefix('http://')}/hooks/shop",
            f"{receiver.uri.replace('http', 'https')}/hooks/shop",
        ]:
            client.set_secret("hook", url)
            for named in (url, {"secret": "hook"}):
                spec = {"name": "w", "task": [ADD_UP], "notify": {"url": named}}
                assert client.refusal("PUT", "workloads/w", spec)[:2] == (403, "forbidden"), url


def test_each_failed_run_that_is_not_dry_is_posted(client, receiver, hook):
    client.put_workload("good", ADD_UP, notify={"url": hook})
    client.put_workload("bad", FAILING | {"track": shop.STUCK["track"]}, notify={"url": hook})
    client.run("good")
    client.run("bad", "failed", dry_run=True)
    runs = [client.run("bad", "failed") for _ in range(2)]
    first, second = sorted(events(receiver, 2), key=lambda event: event["run"])
    expected = {"event": "failure", "tenant": client.tenant, "workload": "bad", "lag_seconds": None}
    assert first.items() >= (expected | {"run": runs[0]["id"], "error": shop.failure_of(runs[0])}).items()
    assert "bad" in first["text"] and shop.moment(first["at"]) >= shop.moment(runs[0]["created_at"])
    assert second["run"] == runs[1]["id"] and second["id"] != first["id"]
    request = receiver.requests[0]
    assert (request.method, request.path, request.headers["Content-Type"]) == (
        "POST",
        "/hooks/shop",
        "application/json",
    )


def test_lag_is_posted_once_each_time_that_it_passes_the_bound(client, receiver, hook):
    client.put_workload("w", ADD_UP, notify={"url": hook, "lag": "1s"})
    [event] = events(receiver, 1)
    assert (event["event"], event["workload"], event["run"]) == ("lag", "w", None)
    eventually(lambda: client.get("workloads/w")["lag_seconds"] >= event["lag_seconds"] + 2, "more lag")
    assert len(receiver.requests) == 1
    client.run("w")
    eventually(lambda: client.get("workloads/w")["lag_seconds"] == 0, "no lag")
    client.sql(shop.payment((1, 1)))
    assert [each["lag_seconds"] >= 1 for each in events(receiver, 2)] == [True, True]


def test_a_post_is_tried_again_also_after_a_kill_and_never_redirected(client, receiver, hook):
    receiver.handle = lambda _: Reply(307, headers={"Location": f"{receiver.uri}/hooks/elsewhere"})
    client.put_workload("w", FAILING, notify={"url": hook})
    client.run("w", "failed")
    eventually(lambda: "try 2 of 6" in client.server.log_file.read_text(), "two tries to fail")
    client.server.kill()
    receiver.handle = lambda _: Reply(204)
    before = len(receiver.requests)
    client.server.start()
    assert len({event["id"] for event in events(receiver, before + 1)}) == 1
    assert {request.path for request in receiver.requests} == {"/hooks/shop"}


def test_an_address_may_be_a_secret_which_is_checked_when_it_is_used(client, receiver, hook):
    client.set_secret("hook", f"{hook}/{SECRET_PATH}")
    client.put_workload("w", FAILING, notify={"url": {"secret": "hook"}})
    assert client.refusal("DELETE", "secrets/hook").status == 409
    receiver.handle = lambda _: None if len(receiver.requests) == 1 else Reply(204)
    client.run("w", "failed")
    events(receiver, 2)
    assert receiver.requests[1].path == f"/hooks/shop/{SECRET_PATH}"
    assert SECRET_PATH not in client.server.log_file.read_text() + str(client.runs("w"))
    assert SECRET_PATH.encode() not in all_stored(client.server.home, None)

    client.set_secret("hook", f"{receiver.uri}/admin")
    client.run("w", "failed")
    time.sleep(1.5)
    assert len(receiver.requests) == 2
