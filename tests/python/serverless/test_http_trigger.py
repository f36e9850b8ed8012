"""`serac http`, as Cloud Run or Knative would call it."""

import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from copying import BY_SQL, UNTRACKED, create_target, is_copied, spec
from holding import commit_together, holding, is_upload
from instances import Instance, instances
from runners import reports_in, write_states
from support.servers import HOST, PATIENCE_SECONDS

TOKEN = "trigger-token-5d2a"


@pytest.fixture
def start(ledger, runner, tmp_path):
    """Starts one more instance, by default on the ledger's workload."""
    with instances(runner, tmp_path) as start_instance:
        yield partial(start_instance, SERAC_WORKLOAD=str(ledger.lake.folder / "workload.toml"))


def test_a_backlog_drains(ledger, start):
    instance = start(SERAC_MAX_SNAPSHOTS="1")
    reports = [instance.run()]
    ledger.pay()
    ledger.pay()
    seen = []
    for _ in range(3):
        reports.append(instance.run(json={"message": "any body"}))
        (task,) = reports[-1]["tasks"]
        seen.append((task["write_state"], task["source"]["pending_snapshots"], ledger.applied()))
    assert seen == [("published", 1, 2), ("published", 0, 3), ("unchanged", 0, 3)]
    assert reports_in(instance.log) == reports


def test_only_a_post_with_the_token_runs(ledger, start):
    instance = start(SERAC_TRIGGER_TOKEN=TOKEN)
    for given in (None, "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", TOKEN):
        instance.run(401, headers={"Authorization": given})
    right = {"Authorization": f"Bearer {TOKEN}"}
    assert instance.request("GET", "/healthz").status_code == 200
    assert instance.request("GET", headers=right).status_code == 405
    assert instance.request("POST", "/other", headers=right).status_code == 404
    assert ledger.applied() == 0
    assert write_states(instance.run(headers=right)) == ["published"]
    assert TOKEN not in instance.log.read_text()


def test_it_does_not_listen_off_loopback_for_anyone(runner):
    def error_of(*flags: str, **variables: str) -> str:
        return runner.call("http", "spec.toml", *flags, status=1, **variables).stderr

    # While the port is taken on loopback, nothing can listen on it everywhere.
    with socket.create_server((HOST, 0)) as taken:
        port = str(taken.getsockname()[1])
        everywhere = f"--listen=0.0.0.0:{port}"
        assert "set SERAC_TRIGGER_TOKEN" in error_of(everywhere)
        assert "set SERAC_TRIGGER_TOKEN" in error_of(PORT=port)
        assert "set SERAC_TRIGGER_TOKEN" in error_of(everywhere, SERAC_TRIGGER_TOKEN="\n")
        assert "set SERAC_TRIGGER_TOKEN" in error_of(everywhere, SERAC_PLATFORM_CHECKS_CALLERS="false")
        assert "cannot listen" in error_of(everywhere, SERAC_TRIGGER_TOKEN=TOKEN)
        assert "cannot listen" in error_of(everywhere, "--platform-checks-callers")


def test_a_token_counts_although_the_platform_checks_too(ledger, start):
    instance = start(SERAC_TRIGGER_TOKEN=f"{TOKEN}\n", SERAC_PLATFORM_CHECKS_CALLERS="true")
    instance.run(401)
    assert write_states(instance.run(headers={"Authorization": f"Bearer {TOKEN}"})) == ["published"]


def test_a_web_page_cannot_start_a_run_on_loopback(ledger, start):
    start().run(401, headers={"Origin": "https://example.com"})
    assert ledger.applied() == 0


def test_a_failure_is_a_500_and_the_next_request_reads_the_spec_again(ledger, start, upload):
    instance = start(SERAC_WORKLOAD=upload("spec.toml", spec(UNTRACKED)))
    assert "no `track`" in instance.run(500)["error"]["message"]
    upload("spec.toml", spec(BY_SQL))
    assert instance.run(500)["tasks"][0]["error"]["kind"] == "not-found"
    create_target(ledger)
    assert write_states(instance.run()) == ["published"]
    assert is_copied(ledger)


def test_concurrent_and_duplicate_requests_apply_a_payment_once(ledger, rest, start):
    instances = [start(), start()]
    commit_together(rest, "balances", 2)
    with ThreadPoolExecutor(6) as pool:
        reports = list(pool.map(Instance.run, instances * 3))
    assert sorted(write_states(*reports)) == ["published"] + ["unchanged"] * 5
    assert sum(request.is_commit("balances") for request in rest.requests) == 2, "an instance's requests take turns"
    assert ledger.applied() == 1


def test_a_stuck_run_ends_at_its_deadline_and_one_that_waits_is_turned_away(ledger, s3, start):
    instance = start(SERAC_DEADLINE="4s")
    with holding(s3, is_upload, then_drop=True), ThreadPoolExecutor(2) as pool:
        answers = {answer.status_code: answer.json() for answer in pool.map(Instance.request, [instance] * 2)}
    assert sorted(answers) == [429, 500]
    assert answers[429]["error"]["retryable"] and answers[500]["tasks"][0]["error"]["kind"] == "limit"
    assert ledger.applied() == 0


def test_a_run_outlives_a_caller_that_hangs_up(ledger, s3, start):
    instance = start()
    with holding(s3, is_upload) as arrived, socket.create_connection((HOST, instance.port)) as caller:
        caller.sendall(b"POST / HTTP/1.1\r\nHost: serac\r\nContent-Length: 0\r\n\r\n")
        assert arrived.wait(PATIENCE_SECONDS)
        caller.shutdown(socket.SHUT_WR)
        assert caller.recv(1) == b""
    assert write_states(instance.run()) == ["unchanged"]
    assert ledger.applied() == 1


def test_sigterm_cancels_the_run_in_hand(ledger, s3, start):
    instance = start()
    with holding(s3, is_upload, then_drop=True) as arrived, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(instance.run, 500)
        assert arrived.wait(PATIENCE_SECONDS)
        instance.process.terminate()
        assert (answer.result()["status"], write_states(answer.result())) == ("cancelled", ["not-published"])
        assert instance.process.wait(PATIENCE_SECONDS) == 0
    assert ledger.applied() == 0

    idle = start()
    assert write_states(idle.run()) == ["published"]
    idle.process.terminate()
    assert idle.process.wait(PATIENCE_SECONDS) == 0


def test_an_address_that_is_taken_is_refused(runner):
    with socket.create_server((HOST, 0)) as taken:
        address = f"{HOST}:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}" in runner.call("http", "spec.toml", "--listen", address, status=1).stderr
