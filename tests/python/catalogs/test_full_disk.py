"""Runs the tests of `on_small_disk.py` in a mount namespace of their own, which needs no privilege."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PRIVATE = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize("catalog", ["sqlite", "rest"])
def test_a_full_disk(catalog, tmp_path):
    mount = [*PRIVATE, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(mount).returncode != 0:
        pytest.skip("this system does not let `unshare` mount a tmpfs")
    test = f"{Path(__file__).with_name('on_small_disk.py')}::test_{catalog}"
    subprocess.run([*PRIVATE, sys.executable, "-m", "pytest", f"--basetemp={tmp_path}/inner", test], check=True)
