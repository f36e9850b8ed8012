"""A promotion or a rollback checks the workloads that follow the component, and says what it changes."""

import pytest
import shop
from shop import UPSERT, UPSERT_AGAIN, component_task

PROMOTE = "components/logic/promote"
ROLLBACK = "components/logic/rollback"


@pytest.fixture
def client(client):
    """With two versions of `logic`, of which the first is promoted."""
    client.upload("logic", UPSERT)
    client.upload("logic", UPSERT_AGAIN)
    return client


def promoted(client) -> int:
    return client.get("components/logic")["promoted"]


def test_the_answer_names_the_workloads_that_follow_and_those_that_are_pinned(client):
    client.put_workload("follows", component_task("logic"))
    client.put_workload("stays", component_task("logic@1"))
    client.put_workload("unrelated", shop.ADD_UP)
    users = {"following": ["follows"], "pinned": [{"workload": "stays", "version": 1}]}
    assert client.post(PROMOTE, {"version": 2}).items() >= (users | {"promoted": 2}).items()
    assert client.post(ROLLBACK).items() >= (users | {"promoted": 1}).items()


def test_a_version_that_a_follower_cannot_open_is_promoted_only_by_force(client, guest):
    client.put_workload("orders", component_task("logic", name="merge"))
    # The guest wants a config that this workload lacks.
    client.upload("logic", guest)
    refusal = client.refusal("POST", PROMOTE, {"version": 3})
    assert refusal.status == 422 and "orders" in refusal.message and "merge" in refusal.message
    assert "orders" in client.command("component", "promote", "logic", "3", status=1).stderr
    assert promoted(client) == 1
    client.command("component", "promote", "logic", "3", "--force")
    assert shop.failure_of(client.run("orders", "failed"))["kind"] == "component"


def test_a_rollback_is_checked_in_the_same_way(client, guest):
    client.upload("logic", guest)
    client.post(PROMOTE, {"version": 3})
    client.put_workload("orders", component_task("logic", config={"mode": "echo"}))
    refusal = client.refusal("POST", ROLLBACK)
    assert refusal.status == 422 and "orders" in refusal.message
    assert promoted(client) == 3
    assert client.post(ROLLBACK, {"force": True})["promoted"] == 1


def test_a_promotion_that_would_change_nothing_that_runs_is_refused(client, tmp_path):
    (tmp_path / "logic.wasm").write_bytes(UPSERT)
    (tmp_path / "w.toml").write_text(shop.as_toml("deployed", component_task("logic.wasm")))
    client.command("deploy", str(tmp_path / "w.toml"))
    refusal = client.refusal("POST", PROMOTE, {"version": 2})
    assert refusal.status == 409 and "deployed" in refusal.message
    assert promoted(client) == 1
    assert client.post(PROMOTE, {"version": 2, "force": True})["pinned"] == [{"workload": "deployed", "version": 1}]

    client.put_workload("deployed", component_task("logic@2"), status=200)
    assert "deployed" in client.command("component", "rollback", "logic", status=1).stderr
    assert promoted(client) == 2
    client.command("component", "rollback", "logic", "--force")
    assert promoted(client) == 1


def test_a_rollback_from_a_stale_view_is_a_conflict(client):
    client.upload("logic", UPSERT + b"\x00\x06\x05third")
    client.post(PROMOTE, {"version": 2})
    client.post(PROMOTE, {"version": 3})
    assert client.refusal("POST", ROLLBACK, {"version": 1}).status == 409
    assert client.post(ROLLBACK, {"version": 2})["promoted"] == 2
    assert client.refusal("POST", ROLLBACK, {"version": 2, "force": True}).status == 409
    assert promoted(client) == 2
