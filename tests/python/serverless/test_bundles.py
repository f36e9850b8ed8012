"""`serac bundle`, and which machine code a run trusts."""

import filecmp
import json
import os
import platform
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from copying import BY_BUILTIN, BY_SQL, NO_COMPILING, by_guest, create_target, is_copied, is_untouched, spec
from runners import pin, write_states
from support.serving import Server, serving

ARCHITECTURE = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
OLDEST_CPU, DEFAULT_CPU = {"x86_64": ("x86-64", "x86-64-v2"), "aarch64": ("armv8", "armv8")}[ARCHITECTURE]
GUEST_TASK = f"{by_guest('built/guest.wasm')}\n{NO_COMPILING}"
BUILTIN_TASK = f"{BY_BUILTIN}\n{NO_COMPILING}"
# A debug binary takes too long to compress.
STAND_IN = b"#!/bin/sh\n"


@pytest.fixture
def lake(make_lake):
    return make_lake()


@pytest.fixture
def ledger(ledger):
    create_target(ledger)
    create_target(ledger, "upserts")
    return ledger


@pytest.fixture(scope="module")
def original(binary, guest):
    """A folder that was bundled under a lax umask, from files that are gone."""
    with tempfile.TemporaryDirectory(prefix="serac-bundle-") as scratch:
        project = Path(scratch, "project")
        (project / "built").mkdir(parents=True)
        (project / "built/guest.wasm").write_bytes(guest)
        (project / "spec.toml").write_bytes(spec(GUEST_TASK, BUILTIN_TASK))
        command = [binary, "bundle", "spec.toml", "--out", "../bundle"]
        subprocess.run(command, cwd=project, env={"PATH": os.defpath}, umask=0, check=True)
        shutil.rmtree(project)
        yield Path(scratch, "bundle")


@pytest.fixture
def place(original):
    """A new path on the original's file system, so that the binary can be linked and not copied."""
    with tempfile.TemporaryDirectory(dir=original.parent) as scratch:
        yield Path(scratch, "another name")


@pytest.fixture
def bundle(original, place, runner):
    """A copy to spoil, whose binary the runner starts."""
    shutil.copytree(original, place, ignore=shutil.ignore_patterns("serac"))
    runner.binary = place / "serac"
    os.link(original / "serac", runner.binary)
    return place


@pytest.fixture
def guest_code(bundle, guest):
    return bundle / "compiled" / f"{pin(guest)[1:].replace(':', '-')}.cwasm"


def assert_went_to_the_compiler(report: dict) -> None:
    errors = [task["error"] for task in report["tasks"]]
    assert errors and all(error and "compile_time" in error["message"] for error in errors), report


def test_a_folder_holds_all_that_a_run_needs(original, binary, guest):
    manifest = json.loads((original / "bundle.json").read_text())
    assert (manifest["version"], manifest["cpu"]) == (1, DEFAULT_CPU) and manifest["target"].startswith(ARCHITECTURE)
    assert filecmp.cmp(original / "serac", binary, shallow=False)
    own, builtin = (task["component"] for task in tomllib.loads((original / "workload.toml").read_text())["task"])
    assert own.endswith(pin(guest)) and (original / own.removesuffix(pin(guest))).read_bytes() == guest
    assert builtin == "builtin:upsert" and len(list(original.glob("compiled/*.cwasm"))) == 2
    modes = {path.stat().st_mode & 0o777 for path in [original, *original.rglob("*")]}
    assert modes == {0o644, 0o755}, "another user can read it, and cannot write it"


def test_a_folder_runs_its_own_workload_and_compiles_nothing(ledger, runner, bundle):
    assert write_states(runner.run()) == ["published"] * 2
    assert is_copied(ledger) and is_copied(ledger, "upserts")


def test_functions_run_from_the_bundles_code(ledger, runner, original, place, guest):
    task = BY_SQL.replace("SELECT *", "SELECT plus(account, 0), or_zero(amount)")
    plus = f'plus = {{ component = "guest.wasm", function = "add", {NO_COMPILING} }}'
    (runner.folder / "spec.toml").write_bytes(spec(task) + f'[functions]\n{plus}\nOr_Zero = "guest.wasm"\n'.encode())
    (runner.folder / "guest.wasm").write_bytes(guest)
    (runner.folder / "stand-in").write_bytes(STAND_IN)
    runner.call("bundle", "spec.toml", "--out", str(place), "--binary", "stand-in")
    (runner.folder / "guest.wasm").unlink()
    functions = tomllib.loads((place / "workload.toml").read_text())["functions"]
    assert functions["Or_Zero"] == functions["plus"]["component"] and functions["Or_Zero"].endswith(pin(guest))

    runner.binary = place / "serac"
    runner.binary.unlink()
    os.link(original / "serac", runner.binary)
    assert write_states(runner.run()) == ["published"] and is_copied(ledger)


def test_a_link_to_the_binary_finds_the_bundle(ledger, runner, bundle):
    runner.binary = runner.folder / "serac"
    runner.binary.symlink_to(bundle / "serac")
    assert write_states(runner.run()) == ["published"] * 2


def test_bundling_keeps_a_workloads_progress(ledger, runner, bundle):
    (runner.folder / "spec.toml").write_bytes(spec(BY_SQL))
    ledger.lake.call("run", str(runner.folder / "spec.toml"))
    assert write_states(runner.run()) == ["unchanged", "published"]
    assert is_copied(ledger)


def test_a_zip_starts_on_lambda_through_bootstrap(ledger, runner, original, place, emulator, tmp_path):
    (runner.folder / "spec.toml").write_bytes(spec(BUILTIN_TASK))
    (runner.folder / "stand-in").write_bytes(STAND_IN)
    runner.call("bundle", "spec.toml", "--out", "out/function.zip", "--binary", "stand-in", "--cpu", OLDEST_CPU)
    with zipfile.ZipFile(runner.folder / "out/function.zip") as archive:
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, place), entry.external_attr >> 16 & 0o777)
    place.chmod(0o755)
    assert (place / "serac").read_bytes() == STAND_IN and os.access(place / "serac", os.X_OK)
    assert json.loads((place / "bundle.json").read_text())["cpu"] == OLDEST_CPU
    (place / "serac").unlink()
    os.link(original / "serac", place / "serac")
    with runner.started([place / "bootstrap"], tmp_path / "log", **emulator.variables):
        assert write_states(emulator.invoke(), emulator.invoke()) == ["published", "unchanged"]
    assert is_copied(ledger, "upserts")


def test_code_beside_a_spec_is_not_loaded(ledger, runner, bundle, binary):
    runner.binary, runner.folder = binary, bundle
    assert_went_to_the_compiler(runner.run("workload.toml", status=1))
    assert_went_to_the_compiler(runner.run(f"file://{bundle}/workload.toml", status=1))


def test_a_server_that_lies_in_a_bundle_does_not_load_its_code(bundle, tmp_path):
    with serving(Server(bundle / "serac", tmp_path / "server", tmp_path / "compiled")) as server:
        tenant = server.add_tenant()
        tenant.sql(*(f"CREATE TABLE {name} AS SELECT 1 AS account, 2 AS amount" for name in ("payments", "upserts")))
        answer = tenant.request("PUT", "workloads/copying", tomllib.loads(spec(BUILTIN_TASK).decode()))
    assert not answer.ok and "compile_time" in answer.text


def test_code_without_a_manifest_is_not_loaded(ledger, runner, bundle):
    (bundle / "bundle.json").unlink()
    assert_went_to_the_compiler(runner.run(bundle / "workload.toml", status=1))


@pytest.mark.parametrize("writers", [0o020, 0o002], ids=["group", "others"])
def test_code_that_others_can_write_is_not_loaded(ledger, runner, bundle, guest_code, writers):
    for path in (bundle, guest_code.parent, guest_code):
        mode = path.stat().st_mode
        path.chmod(mode | writers)
        done = runner.call("run", "--json", "--task", "task0", status=1)
        assert_went_to_the_compiler(json.loads(done.stdout))
        assert "is not used" in done.stderr
        path.chmod(mode)


def test_code_behind_a_link_is_not_loaded(ledger, runner, guest_code):
    guest_code.symlink_to(shutil.move(guest_code, runner.folder))
    assert_went_to_the_compiler(runner.run("--task", "task0", status=1))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_code_of_another_owner_is_not_loaded(ledger, runner, guest_code):
    shutil.chown(guest_code, "nobody")
    assert_went_to_the_compiler(runner.run("--task", "task0", status=1))


def test_code_that_does_not_suit_the_binary_is_an_error(ledger, runner, guest_code):
    guest_code.write_bytes(guest_code.read_bytes()[:100])
    error = runner.run("--task", "task0", status=1)["tasks"][0]["error"]
    assert error["kind"] == "unsupported" and "bundle it again" in error["message"]
    assert is_untouched(ledger)


def test_a_changed_component_breaks_its_pin(ledger, runner, bundle, guest):
    (component,) = bundle.glob("components/*.wasm")
    component.write_bytes(guest + b"\0")
    error = runner.run(status=1)["error"]
    assert error["kind"] == "invalid-input" and pin(guest)[1:] in error["message"]


def test_a_later_format_is_refused(runner, bundle):
    manifest = bundle / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    error = runner.run(status=1)["error"]
    assert error["kind"] == "unsupported" and "bundle.json" in error["message"]


@pytest.mark.parametrize(
    ("task", "flags", "words"),
    [
        (BY_SQL, ["--target", "riscv64gc-unknown-linux-gnu"], "riscv64gc"),
        (BY_SQL, ["--target", f"{ARCHITECTURE}-unknown-freebsd"], "--binary"),
        (BY_SQL, ["--cpu", "pentium"], DEFAULT_CPU),
        (BY_SQL, ["--binary", "absent"], "cannot read absent"),
        (by_guest("absent.wasm"), ["--binary", "spec.toml"], "absent.wasm"),
        (by_guest("spec.toml"), ["--binary", "spec.toml"], "component"),
    ],
    ids=["architecture", "system", "cpu", "binary", "missing-component", "not-a-component"],
)
def test_a_refusal_leaves_nothing(runner, task, flags, words):
    (runner.folder / "spec.toml").write_bytes(spec(task))
    assert words in runner.call("bundle", "spec.toml", "--out", "out", *flags, status=1).stderr
    assert os.listdir(runner.folder) == ["spec.toml"]


def test_nothing_is_overwritten(runner):
    (runner.folder / "spec.toml").write_bytes(spec(BY_SQL))
    (runner.folder / "empty").mkdir()
    (runner.folder / "old.zip").write_text("kept")
    for out in ("empty", "old.zip"):
        assert f"{out} exists" in runner.call("bundle", "spec.toml", "--out", out, status=1).stderr
    assert (runner.folder / "old.zip").read_text() == "kept" and not os.listdir(runner.folder / "empty")
