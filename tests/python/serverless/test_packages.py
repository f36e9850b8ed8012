"""Completions, the release archive, and the check of an installed binary."""

import hashlib
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.servers import ROOT

COMPLETE = 'source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); _serac serac "${!#}" ""; echo "${COMPREPLY[@]}"'


def output_of(*command, **variables: str) -> str:
    return subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def script(path: Path, text: str) -> Path:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "elvish", "powershell"])
def test_completions_offer_what_help_shows(binary, shell):
    text = output_of(binary, "completions", shell)
    assert "bundle" in text and "max-bytes" in text
    assert "compile-component" not in text


def test_bash_completes_a_command_and_a_flag(binary, tmp_path):
    completions = tmp_path / "serac.bash"
    completions.write_text(output_of(binary, "completions", "bash"))
    for words, offered in [(["bun"], "bundle"), (["run", "--dead"], "--deadline")]:
        assert output_of("bash", "-c", COMPLETE, "bash", completions, "serac", *words).split() == [offered]


def test_an_unknown_shell_is_wrong_usage(binary):
    done = subprocess.run([binary, "completions", "csh"], capture_output=True, text=True)
    assert done.returncode == 2 and "zsh" in done.stderr


def test_a_release_is_an_archive_and_its_checksum(binary, tmp_path):
    # A debug binary takes too long to compress.
    stand_in = script(tmp_path / "stand-in", f'exec "{binary}" "$@"')
    archive = Path(output_of(ROOT / "scripts/release", tmp_path / "out", SERAC=str(stand_in)).strip())
    name = archive.name.removesuffix(".tar.gz")
    assert name.startswith(output_of(binary, "--version").strip().replace(" ", "-"))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert Path(f"{archive}.sha256").read_text() == f"{checksum}  {archive.name}\n"
    with tarfile.open(archive) as packed:
        files = {each.name.removeprefix(f"{name}/"): each for each in packed if each.isfile()}
        assert packed.extractfile(files["serac"]).read() == stand_in.read_bytes()
    completions = {f"completions/{file}" for file in ("serac.bash", "_serac", "serac.fish")}
    assert set(files) == {"serac", "LICENSE", "README.md", *completions}
    assert files["serac"].mode == 0o755 and all(each.size > 0 and each.uid == 0 for each in files.values())


def test_the_binary_works_far_from_the_checkout(binary):
    assert "works" in output_of(ROOT / "scripts/check-install", binary)


def test_the_check_of_an_installation_fails_a_binary_that_does_nothing(tmp_path):
    done = subprocess.run([ROOT / "scripts/check-install", script(tmp_path / "idle", "")], capture_output=True)
    assert done.returncode == 1 and b"serac demo" in done.stderr
