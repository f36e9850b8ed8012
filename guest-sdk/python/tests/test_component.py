"""What makes up for a component being a snapshot with no files."""

import importlib
import random
import shutil
import sys
from pathlib import Path

import pytest

from serac_sdk import Error
from serac_sdk._component import describe, export, seeds
from serac_sdk._component.sources import Archive


def test_archived_modules_import_after_their_files_are_gone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, text in {
        "late/__init__.py": "from .inner.leaf import WORD",
        "late/inner/leaf.py": "WORD = 'Zoë'",
        "tests/test_late.py": "",
        "env/pyvenv.cfg": "",
        "env/site.py": "",
        ".hidden/secret.py": "",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    archive = Archive([str(tmp_path)])
    shutil.rmtree(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, archive])

    assert importlib.import_module("late").WORD == "Zoë"
    assert sorted(Path(path).name for path in archive.files) == ["__init__.py", "leaf.py"]
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("late.missing")


def test_only_generators_without_a_seed_of_their_own_are_seeded_afresh() -> None:
    reseed = seeds.watch()
    unseeded, seeded, seeded_later = random.Random(), random.Random(7), random.Random()
    seeded_later.seed(7)
    before = unseeded.getstate(), random.getstate()
    reseed()
    assert unseeded.getstate() != before[0]
    assert random.getstate() != before[1]
    assert seeded.getstate() == seeded_later.getstate() == random.Random(7).getstate()


def test_an_exception_is_described_by_its_message_and_then_its_traceback() -> None:
    with pytest.raises(ValueError, match="ten") as caught:
        int("ten")
    first, second, *rest = describe(caught.value).splitlines()
    assert first == "ValueError: invalid literal for int() with base 10: 'ten'"
    assert second == "Traceback (most recent call last):"
    assert '    int("ten")' in rest
    assert describe(Error("no \ud800")) == "no \\ud800"


@pytest.mark.parametrize(
    ("module", "attribute", "problem"),
    [
        ("undeclared", "merge", "No module named 'undeclared'.*the `dependencies` in its pyproject.toml"),
        ("json", "merge", "the module `json` has no `merge`"),
        ("json", "loads", "is not a task"),
    ],
)
def test_a_task_that_cannot_be_loaded_fails_the_build_with_a_marked_cause(
    module: str, attribute: str, problem: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    # A failed export leaves its watch on seeds in place.
    monkeypatch.setattr(random.Random, "seed", random.Random.seed)
    with pytest.raises(Error, match=f"(?s)^<serac>.*{problem}.*</serac>$"):
        export(module, attribute, Exception)
