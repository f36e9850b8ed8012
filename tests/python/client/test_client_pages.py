"""The client's guide and examples, as their readers run them, and its wheel."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from support.servers import ROOT

CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks_of(page, language):
    return [content for own, content in CODE_BLOCK.findall(page.read_text(encoding="utf-8")) if own == language]


def output_of(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_example(name, programs):
    folder = shutil.copytree(ROOT / "examples" / name, name, ignore=shutil.ignore_patterns(".*"))
    script = "".join(blocks_of(Path(folder, "README.md"), "sh"))
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    return output_of("bash", "-euo", "pipefail", "-c", script, cwd=folder, env=environment)


def test_the_guide_prints_what_it_shows():
    guide = ROOT / "docs/guides/python-client.md"
    assert output_of(sys.executable, "-c", "".join(blocks_of(guide, "python"))) == "".join(blocks_of(guide, "text"))


def test_the_households_are_as_their_example_says(place):
    counts = "".join(f"{count} customers got another household\n" for count in [6, 3, 0])
    expected = (ROOT / "examples/households/expected.csv").read_text()
    assert run_example("households", Path(sys.executable).parent) == counts + expected


@pytest.mark.slow
def test_airflow_runs_its_example(tmp_path):
    # Airflow pins too many libraries to share the tests' environment.
    programs = tmp_path / "with-airflow/bin"
    output_of(sys.executable, "-m", "venv", programs.parent)
    output_of(programs / "pip", "install", "--no-compile", "apache-airflow==3.3.2", "pyarrow", "PyYAML")
    assert run_example("airflow", programs).endswith("currency,per_euro\nNOK,11.5\nSEK,11.25\n")


def test_the_wheel_works_with_nothing_else_installed(binary, tmp_path):
    build = [ROOT / "scripts/build-wheel", "--uncompressed", "wheels"]
    wheel = Path(output_of(*build, env=os.environ | {"SERAC": str(binary)}).strip())
    try:
        assert "works with nothing else installed" in output_of(ROOT / "scripts/check-install", wheel)
    finally:
        wheel.unlink()
    name, _, _, [tag] = parse_wheel_filename(wheel.name)
    assert (name, wheel.parent) == ("serac-iceberg", tmp_path / "wheels")
    assert tag in set(sys_tags())
    assert tag.platform.endswith(platform.machine())
    if sys.platform == "linux":
        needed = re.findall(rb"\0GLIBC_2\.(\d+)(?=[\0.])", binary.read_bytes())
        assert int(re.fullmatch(r"manylinux_2_(\d+)_.+", tag.platform)[1]) >= max(map(int, needed))
