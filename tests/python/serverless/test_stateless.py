"""A run needs the binary, some variables and a catalog."""

import json
import shutil
import subprocess

import pytest
from copying import BY_SQL, NO_COMPILING, by_guest, create_target, is_copied, is_untouched, spec
from holding import holding
from runners import pin, write_states

PRIVATE = ["unshare", "--map-root-user", "--mount"]
READ_ONLY = """
mount --bind "$TMPDIR" "$TMPDIR"
for folder in / /tmp /var/tmp /dev/shm "$PWD"; do
    mount -o remount,bind,ro "$(findmnt --noheadings --first-only --output TARGET --target "$folder")"
    test ! -w "$folder"
done
exec "$@"
"""
WRONG_PIN = pin(b"something else")


@pytest.fixture
def ledger(ledger):
    create_target(ledger)
    return ledger


@pytest.fixture
def read_only(runner):
    """The runner, in a mount namespace where only its temporary folder can be written."""
    mount = [*PRIVATE, "mount", "--bind", runner.temporary, runner.temporary]
    if not shutil.which("unshare") or subprocess.run(mount).returncode != 0:
        pytest.skip("this system does not let `unshare` mount a folder")
    runner.wrapper = [*PRIVATE, "sh", "-ec", READ_ONLY, "sh"]
    return runner


def test_a_pinned_spec_and_component_run_from_a_bucket_on_a_read_only_system(ledger, read_only, upload, guest):
    upload("guest.wasm", guest)
    task = by_guest(f"../guest.wasm{pin(guest)}")
    report = read_only.run(SERAC_WORKLOAD=upload("specs/cold.toml", spec(task)) + pin(spec(task)))
    assert f"@{report['tasks'][0]['component']['digest']}" == pin(guest)
    assert is_copied(ledger)
    (private,) = read_only.temporary.iterdir()
    assert private.stat().st_mode & 0o777 == 0o700

    ledger.pay()
    warm = upload("specs/warm.toml", spec(f"{task}\n{NO_COMPILING}"))
    assert read_only.run(SERAC_WORKLOAD=warm)["tasks"][0]["rows"]["read"] == 5
    assert is_copied(ledger)


def test_a_runner_that_keeps_nothing_goes_on_where_the_last_stopped(ledger, read_only, upload):
    read_only.environment |= {"SERAC_WORKLOAD": upload("spec.toml", spec(BY_SQL)), "SERAC_MAX_SNAPSHOTS": "1"}
    read_only.run()
    ledger.pay()
    ledger.pay()
    seen = []
    for _ in range(3):
        shutil.rmtree(read_only.temporary)
        read_only.temporary.mkdir()
        (task,) = read_only.run()["tasks"]
        seen.append((task["write_state"], task["source"]["pending_snapshots"]))
    assert seen == [("published", 1), ("published", 0), ("unchanged", 0)]
    assert is_copied(ledger)


def test_the_default_catalog_does_not_move_to_the_temporary_folder(read_only):
    read_only.environment = {name: value for name, value in read_only.environment.items() if "CATALOG" not in name}
    assert ".serac" in read_only.call("sql", "CREATE TABLE t (id BIGINT)", status=1).stderr
    assert not list(read_only.temporary.rglob("catalog.db"))


def test_a_wrong_pin_runs_no_task(ledger, runner, upload, guest):
    component, content = upload("guest.wasm", guest), spec(BY_SQL)
    (runner.folder / "here.toml").write_bytes(content)
    cases = [
        (upload("spec.toml", content) + WRONG_PIN, content),
        (f"here.toml{WRONG_PIN}", content),
        (f"file://{runner.folder}/here.toml{WRONG_PIN}", content),
        (upload("second.toml", spec(BY_SQL, by_guest(component + WRONG_PIN))), guest),
    ]
    for workload, found in cases:
        report = runner.run(workload, status=1)
        assert (report["error"]["kind"], report["tasks"]) == ("invalid-input", [])
        assert all(digest[1:] in report["error"]["message"] for digest in (WRONG_PIN, pin(found)))
    assert is_untouched(ledger)


def test_a_missing_object_is_named(ledger, runner, upload):
    present = upload("spec.toml", spec(by_guest("absent.wasm")))
    for workload, missing in [(f"{present}.absent", "spec.toml.absent"), (present, "absent.wasm")]:
        error = runner.run(workload, status=1)["error"]
        assert error["kind"] == "not-found" and present.replace("spec.toml", missing) in error["message"]


def test_the_other_commands_take_a_pinned_url(ledger, runner, upload):
    location = upload("spec.toml", spec(BY_SQL))
    for command in (["validate"], ["status"], ["reset", "--to", "now"]):
        assert WRONG_PIN[1:] in runner.call(*command, location + WRONG_PIN, status=1).stderr
    workload = location + pin(spec(BY_SQL))
    runner.call("validate", workload)
    runner.call("reset", workload, "--to", "now")
    assert '"pending_snapshots": 0' in json.dumps(json.loads(runner.call("status", workload, "--json").stdout))
    assert write_states(runner.run(workload)) == ["unchanged"]


def test_a_store_that_never_gives_the_spec_does_not_outlast_the_deadline(runner, upload, s3):
    workload = upload("spec.toml", spec(BY_SQL))
    with holding(s3, lambda request: True, then_drop=True):
        error = runner.run(workload, status=1, SERAC_DEADLINE="1s")["error"]
    assert "deadline" in error["message"] and error["retryable"]


def test_a_bad_setting_is_wrong_usage(runner):
    assert "<FILE>" in runner.call("run", status=2).stderr
    for name, value in {"MAX_SNAPSHOTS": "0", "MAX_BYTES": "plenty", "DEADLINE": "soon", "MEMORY": "much"}.items():
        assert f"'{value}'" in runner.call("run", "spec.toml", status=2, **{f"SERAC_{name}": value}).stderr
