"""The Markdown files' links, and the commands of the tutorial, the guides, the reference and some examples."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import pytest
from support.servers import HOST, PATIENCE_SECONDS, ROOT, free_ports, install

CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`]*`")
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")

TUTORIAL_ADDRESS = "127.0.0.1:8420"
END_OF_STEP = "end-of-step"


class Step(NamedTuple):
    commands: str
    output: str


def pages() -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"]
    names = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


def prose_of(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them, which numbers a heading that repeats."""
    anchors = set()
    seen = Counter()
    for heading in HEADING.findall(prose_of(page)):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return anchors


def relative_links_of(page: Path) -> list[str]:
    links = LINK.findall(CODE_SPAN.sub("", prose_of(page)))
    return [link for link in links if not urlsplit(link).scheme]


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / unquote(path) if path else page
    if not anchor:
        return target.exists()
    return target.is_file() and anchor in anchors_of(target)


def steps_of(page: str) -> list[Step]:
    """Each `sh` block, with the `text` block after it as its output."""
    steps = []
    for language, content in CODE_BLOCK.findall(page):
        if language == "sh":
            steps.append(Step(content, ""))
        else:
            assert language == "text" and not steps[-1].output, f"neither commands nor their output:\n{content}"
            steps[-1] = steps[-1]._replace(output=content)
    return steps


def run_in_one_shell(steps: list[Step], folder: Path, environment: dict[str, str]) -> list[str]:
    """What each step prints, on standard output and standard error together."""
    script = "".join(f"{step.commands}echo {END_OF_STEP}\n" for step in steps)
    log = folder / "output"
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        command = ["bash", "-euo", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
    try:
        status = shell.wait(PATIENCE_SECONDS)
    finally:
        # A step that fails or hangs leaves the server running, in the shell's process group.
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
        # pytest shows this when the test fails.
        print(log.read_text())
    assert status == 0
    return log.read_text().split(f"{END_OF_STEP}\n")[:-1]


def blocks_of(page: Path, language: str) -> list[str]:
    return [content for own, content in CODE_BLOCK.findall(page.read_text(encoding="utf-8")) if own == language]


def run_page(page: Path, folder: Path, environment: dict[str, str]) -> str:
    """What the page's `sh` blocks print."""
    return "".join(run_in_one_shell([Step(commands, "") for commands in blocks_of(page, "sh")], folder, environment))


def rows_of(printed: str) -> list[str]:
    """The rows of the one table that was printed, with a space between their values."""
    _, *rows = [" ".join(line.replace("|", " ").split()) for line in printed.splitlines() if line.startswith("|")]
    return rows


def without_what_varies(outputs: list[str]) -> list[str]:
    """Times are blanked. Snapshots are numbered as they appear, so that equal ids must still be equal."""
    numbers = {}

    def numbered(snapshot: re.Match) -> str:
        return f"snapshot #{numbers.setdefault(snapshot[1], len(numbers))}"

    timeless = [re.sub(r"\b\d+ (ms|s)\b", r"N \1", output) for output in outputs]
    return [re.sub(r"snapshot (-?\d+)", numbered, output) for output in timeless]


def test_every_relative_link_resolves():
    links = [(page, link) for page in pages() for link in relative_links_of(page)]
    assert (ROOT / "README.md", "docs/tutorial.md") in links
    broken = [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)]
    assert not broken, "\n".join(broken)


@pytest.fixture
def environment(binary, compiled, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "serac").symlink_to(binary)
    # A developer's own SERAC_* settings must not send the commands to a real home, catalog or server.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("SERAC_")}
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    return inherited | {"PATH": path, "SERAC_COMPILED": str(compiled)}


def test_the_tutorial_prints_what_it_shows(environment, tmp_path):
    [port] = free_ports(1)
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    assert f"--listen {TUTORIAL_ADDRESS}" in page
    steps = steps_of(page.replace(TUTORIAL_ADDRESS, f"{HOST}:{port}"))

    printed = run_in_one_shell(steps, tmp_path, environment)
    assert without_what_varies(printed) == without_what_varies([step.output for step in steps])


@pytest.mark.parametrize("name", ["sql", "views"])
def test_a_reference_pages_examples_print_what_they_show(environment, tmp_path, name):
    blocks = CODE_BLOCK.findall((ROOT / f"docs/reference/{name}.md").read_text(encoding="utf-8"))
    steps = [Step(first[1], second[1]) for first, second in pairwise(blocks) if (first[0], second[0]) == ("sh", "text")]
    assert steps
    assert run_in_one_shell(steps, tmp_path, environment) == [step.output for step in steps]


@pytest.mark.parametrize(
    ("guide", "rows"),
    [
        ("upsert", [r"1 shipped 2", r"2 placed 1"]),
        ("mirror", [r"1 3"]),
        ("track-files", [r"1 40 monday.json", r"2 15 tuesday.json"]),
        ("kafka", [r"1 shipped 2"]),
        ("change-events", [r"1 Bergen"]),
        ("bad-rows", [r"1 40 EUR", r"2 10 EUR", r"3 25 EUR"]),
        ("erase", [r"1 Ada"]),
        ("keep-history", [r"1 Ada Oslo [-\d:. ]+ false", r"1 Ada Bergen [-\d:. ]+ NULL true"]),
    ],
)
def test_a_guides_example_ends_with_the_rows_that_it_names(environment, tmp_path, guide, rows):
    printed = run_page(ROOT / f"docs/guides/{guide}.md", tmp_path, environment)
    assert re.fullmatch("\n".join(rows), "\n".join(rows_of(printed)))


def test_the_guide_to_materialized_views_prints_what_it_shows(environment, tmp_path):
    guide = ROOT / "docs/guides/materialized-views.md"
    [shown] = blocks_of(guide, "text")
    assert run_page(guide, tmp_path, environment).endswith(shown)


def test_the_guide_to_functions_calls_one_in_a_query_and_in_a_workload(environment, tmp_path):
    printed = run_page(ROOT / "docs/guides/component-functions.md", tmp_path, environment)
    assert rows_of(printed) == ["HELLO", "id name", "1 ADA", "2 GRACE"]


def test_the_guide_to_delta_mirrors_the_examples_table(environment, tmp_path):
    for step in ["create", "change"]:
        subprocess.run([sys.executable, ROOT / "examples/delta/write.py", step], cwd=tmp_path, check=True)
    guide = ROOT / "docs/guides/delta.md"
    assert rows_of(run_page(guide, tmp_path, environment)) == ["1 rope 95", "3 lamp 35", "4 stove 60"]
    [queries] = blocks_of(guide, "sql")
    subprocess.run(["serac", "sql", queries], cwd=tmp_path, env=environment, check=True)


@pytest.fixture
def with_database(environment, postgres):
    """The environment, with `psql` and the address of an empty database."""
    name = f"docs_{uuid4().hex}"
    postgres.create_database(name)
    path = f"{environment['PATH']}{os.pathsep}{install('postgresql=18') / 'bin'}"
    return environment | {"DATABASE_URL": postgres.uri(name, "postgresql"), "PATH": path}


def test_the_guide_to_postgres_mirrors_the_examples_table(with_database, tmp_path):
    fill = ["psql", with_database["DATABASE_URL"], "-f", ROOT / "examples/postgres/database.sql"]
    subprocess.run(fill, env=with_database, check=True)
    printed = run_page(ROOT / "docs/guides/postgres.md", tmp_path, with_database)
    assert rows_of(printed) == ["1 north 100.00", "2 north 50.00", "3 south 70.00"]
    assert "dropped the slot" in printed


@pytest.mark.parametrize("name", ["files", "delta", "postgres", "medallion"])
def test_an_example_of_a_source_prints_its_expected_rows(request, tmp_path, name):
    """tests/examples.rs runs the others, which begin with a setup.sql."""
    leftovers = shutil.ignore_patterns(".serac", "landing", "products")
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=leftovers)
    environment = request.getfixturevalue("with_database" if (folder / "database.sql").exists() else "environment")
    printed = run_page(folder / "README.md", folder, environment)
    checks = "".join(blocks_of(folder / "README.md", "sh")).count("-f check.sql")
    assert printed.count((folder / "expected.csv").read_text()) == checks > 0
