"""`serac lambda` under cargo-lambda's emulator."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pyarrow as pa
import pytest
from copying import BY_SQL, UNTRACKED, create_target, is_copied, is_untouched, spec
from holding import commit_together, holding, is_upload
from runners import reports_in, write_states
from support.ledger import SCHEMA, TASK
from support.proxy import Reply, proxy


@pytest.fixture
def start(ledger, runner, emulator, tmp_path):
    """Starts one more runtime, by default on the ledger's workload, and returns its log."""
    logs = (tmp_path / f"runtime-{n}.log" for n in count())
    with ExitStack() as stack:

        def start_runtime(**variables: str):
            log, workload = next(logs), {"SERAC_WORKLOAD": str(ledger.lake.folder / "workload.toml")}
            variables = emulator.variables | workload | variables
            stack.enter_context(runner.started([runner.binary, "lambda"], log, **variables))
            return log

        yield start_runtime


def test_a_backlog_of_snapshots_drains(ledger, emulator, start):
    log = start(SERAC_MAX_SNAPSHOTS="2", AWS_LAMBDA_FUNCTION_MEMORY_SIZE="128")
    reports = [emulator.invoke()]
    for _ in range(3):
        ledger.pay()
    seen = []
    for event in ({"source": "aws.events"}, [1, 2], "any text"):
        reports.append(emulator.invoke(event))
        (task,) = reports[-1]["tasks"]
        seen.append((task["write_state"], task["source"]["pending_snapshots"], ledger.applied()))
    assert seen == [("published", 1, 3), ("published", 0, 4), ("unchanged", 0, 4)]
    assert reports_in(log) == reports
    assert reports[0]["resources"]["memory_bytes"] == 48 << 20 and reports[0]["resources"]["threads"] <= 2


def test_one_large_first_load_drains(ledger, emulator, start, upload):
    create_target(ledger)
    payments = ledger.lake.table("payments")
    payments.append(pa.table([range(3_000), [ledger.random.getrandbits(60) for _ in range(3_000)]], schema=SCHEMA))
    size = int(payments.current_snapshot().summary["total-files-size"])
    start(SERAC_WORKLOAD=upload("spec.toml", spec(BY_SQL)), SERAC_MAX_BYTES=f"{size * 2 // 5}B")
    copied = [0]
    while "partial" in (source := emulator.invoke()["tasks"][0]["source"]):
        copied.append(len(ledger.lake.pyiceberg_rows("copies")))
        assert copied[-2] < copied[-1] == source["partial"]["rows"] < source["partial"]["of_rows"] == 3_005
        assert source["pending_snapshots"] > 0
    assert len(copied) > 2 and source["pending_snapshots"] == 0
    assert is_copied(ledger)


def test_concurrent_and_duplicate_invocations_apply_a_payment_once(ledger, emulator, rest, start):
    logs = [start() for _ in range(3)]
    commit_together(rest, "balances", 3)
    with ThreadPoolExecutor(5) as pool:
        reports = list(pool.map(emulator.invoke, [{"id": "the same event"}] * 5))
    assert sorted(write_states(*reports)) == ["published"] + ["unchanged"] * 4
    assert all(reports_in(log) for log in logs)
    assert ledger.applied() == 1 and len(ledger.lake.table("balances").snapshots()) == 1


def test_a_failure_is_a_function_error_and_the_runtime_goes_on(ledger, emulator, start, upload):
    log = start(SERAC_WORKLOAD=upload("spec.toml", spec(TASK, BY_SQL)))
    answer = emulator.invoke()
    (report,) = reports_in(log)
    assert answer == {"errorType": "not-found", "errorMessage": report["tasks"][1]["error"]["message"]}
    assert "copies" in answer["errorMessage"]
    create_target(ledger)
    assert write_states(emulator.invoke()) == ["unchanged", "published"]
    assert ledger.applied() == 1 and is_copied(ledger)


def test_the_spec_is_read_each_time_and_needs_track(ledger, emulator, start, upload):
    create_target(ledger)
    start(SERAC_WORKLOAD=upload("spec.toml", spec(UNTRACKED)))
    answer = emulator.invoke()
    assert answer["errorType"] == "invalid-input" and "no `track`" in answer["errorMessage"]
    assert is_untouched(ledger)
    upload("spec.toml", spec(BY_SQL))
    assert write_states(emulator.invoke()) == ["published"]


def test_the_deadline_is_the_invocations(ledger, emulator, s3, start):
    """The emulator's deadline is fixed, and is not a time of day as Lambda's is, so a proxy replaces it."""
    allowed_seconds = iter([3, 600])

    def as_lambda(request):
        request.target = f"/.rt{request.target}"
        reply = front.forward(request)
        if not request.path.endswith("/next"):
            return reply
        deadline = {"lambda-runtime-deadline-ms": str(round((time.time() + next(allowed_seconds)) * 1000))}
        return Reply(reply.status, reply.body, reply.headers | deadline)

    with proxy(emulator.uri) as front:
        front.handle = as_lambda
        start(AWS_LAMBDA_RUNTIME_API=front.uri.removeprefix("http://"), SERAC_DEADLINE="1h")
        with holding(s3, is_upload, then_drop=True):
            answer = emulator.invoke()
        assert answer["errorType"] == "limit" and "deadline" in answer["errorMessage"]
        assert ledger.applied() == 0
        assert write_states(emulator.invoke()) == ["published"]


def test_a_sooner_deadline_can_be_set(ledger, emulator, s3, start):
    start(SERAC_DEADLINE="1s")
    with holding(s3, is_upload, then_drop=True):
        assert emulator.invoke()["errorType"] == "limit"
    assert ledger.applied() == 0


def test_it_is_refused_outside_lambda(runner):
    assert "AWS_LAMBDA_RUNTIME_API is not set" in runner.call("lambda", "spec.toml", status=1).stderr
