"""A workload's earlier revisions, and going back to one."""

import shop
from shop import ADD_UP, balances
from support.serving import keyed

ROLLBACK = "workloads/w/rollback"


def times(factor: int) -> dict:
    return ADD_UP | {"sql": ADD_UP["sql"].replace("sum(n)", f"{factor} * sum(n)")}


def save(client, *factors: int) -> list[dict]:
    """A revision for each factor. Returns their specs."""
    statuses = [201] + [200] * (len(factors) - 1)
    return [client.put_workload("w", times(n), status=s)["spec"] for n, s in zip(factors, statuses, strict=True)]


def history(client) -> list[tuple]:
    return [(each["revision"], each["restored_from"]) for each in client.items("workloads/w/revisions?limit=2")]


def test_a_rollback_is_a_new_revision_that_keeps_progress(client):
    first, second = save(client, 1, 100)
    earlier_run = client.run("w")
    restored = client.post(ROLLBACK)
    assert (restored["revision"], restored["spec"]) == (3, first)
    client.sql(shop.payment((1, 1)))
    later_run = client.run("w")
    assert balances(client) == [(1, 1001), (2, 2000)]
    assert history(client) == [(3, 1), (2, None), (1, None)]
    assert [client.get(f"runs/{run['id']}/spec") for run in (earlier_run, later_run)] == [second, first]


def test_repeated_rollbacks_go_further_back(client):
    first, second, third = save(client, 1, 2, 3)
    assert [client.post(ROLLBACK)["spec"] for _ in range(2)] == [second, first]
    assert client.refusal("POST", ROLLBACK).status == 409
    assert client.post(ROLLBACK, {"revision": 3})["spec"] == third


def test_a_rollback_that_is_stale_unknown_or_no_longer_valid_changes_nothing(client):
    client.sql("CREATE TABLE old (id INT)")
    client.put_workload("w", {"name": "t", "sql": "INSERT INTO old VALUES (1)"})
    client.put_workload("w", ADD_UP, status=200)
    assert client.refusal("POST", ROLLBACK, {"if_revision": 1}).status == 409
    assert client.refusal("POST", ROLLBACK, {"revision": 9}).status == 404
    client.sql("DROP TABLE old")
    assert client.refusal("POST", ROLLBACK, {"if_revision": 2})[:2] == (422, "not-found")
    assert history(client) == [(2, None), (1, None)]


def test_the_last_twenty_revisions_are_kept_until_the_workload_is_deleted(client):
    save(client, *range(1, 23))
    assert [revision for revision, _ in history(client)] == list(range(22, 2, -1))
    assert client.refusal("POST", ROLLBACK, {"revision": 2}).status == 404
    client.delete("workloads/w")
    save(client, 7)
    assert len(history(client)) == 1


def test_a_save_that_is_sent_again_under_its_key_succeeds_once(client):
    def send(factor, key):
        spec = {"name": "w", "task": [times(factor)]}
        return client.request("PUT", "workloads/w?if_revision=0", spec, keyed(key)).status_code

    assert [send(1, "k"), send(1, "k"), send(1, "another"), send(2, "k")] == [201, 200, 409, 409]
    assert history(client) == [(1, None)]
    client.put_workload("w", times(3), status=200)
    assert send(1, "k") == 409


def test_a_run_has_no_spec_until_it_starts(server, client):
    server.set_quotas(client, concurrent_runs=0)
    save(client, 1)
    assert client.refusal("GET", f"runs/{client.start('w')['id']}/spec").status == 404


def test_an_earlier_runs_rejects_are_found_after_its_task_is_renamed(with_guest):
    client = with_guest
    client.sql(shop.payment((3, -1)))
    client.put_workload("w", shop.guest_task("reject-negative", rejects="rejected"))
    run = client.run("w")
    renamed = shop.guest_task("reject-negative", name="renamed", id="apply", rejects="elsewhere")
    client.put_workload("w", renamed, status=200)
    assert len(client.get(f"runs/{run['id']}/rejects?task=apply")["rows"]) == 1


def test_validation_tells_of_progress_that_a_deleted_workload_left(client):
    def validated():
        return client.post("workloads/w/validate", {"name": "w", "task": [ADD_UP]})["tasks"][0]

    assert (validated()["progress"], validated()["notices"]) == (None, [])
    client.put_workload("w", ADD_UP)
    read = shop.only_task(client.run("w"))["source"]["to_snapshot"]
    assert (validated()["progress"]["from_snapshot"], validated()["notices"]) == (read, [])
    client.delete("workloads/w")
    assert validated()["progress"]["from_snapshot"] == read
    assert "progress" in validated()["notices"][0]


def test_the_commands(client):
    specs = save(client, 1, 2, 3)
    assert shop.json_lines(client.command("workload", "revisions", "w").stdout) == client.items("workloads/w/revisions")
    for arguments, spec in [([], specs[1]), (["3"], specs[2])]:
        client.command("workload", "rollback", "w", *arguments)
        assert client.get("workloads/w")["spec"] == spec
