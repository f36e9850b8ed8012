"""The parts of the SDK that run only in a component, as far as they can run outside one."""

import importlib
import random
import re
import shutil
import sys
from pathlib import Path

import pytest

from serac_sdk import Error
from serac_sdk._component import failures, load_functions, load_task, seeds, stack
from serac_sdk._component.standard_library import Archive


def test_archived_modules_import_after_their_files_are_gone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, text in {
        "late/__init__.py": "from .inner.leaf import WORD",
        "late/inner/__init__.py": "",
        "late/inner/leaf.py": "WORD = 'Zoë'",
        "tkinter/__init__.py": "",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    archive = Archive(str(tmp_path))
    shutil.rmtree(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, archive])

    assert importlib.import_module("late").WORD == "Zoë"
    assert sorted(Path(path).name for path in archive.files) == ["__init__.py", "__init__.py", "leaf.py"]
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
    first, second, *rest = failures.of_build(caught.value).splitlines()
    assert first == "ValueError: invalid literal for int() with base 10: 'ten'"
    assert second == "Traceback (most recent call last):"
    assert '    int("ten")' in rest
    assert failures.of_build(Error("no \ud800")) == "no \\ud800"


@pytest.mark.parametrize(
    ("module", "attribute", "problem"),
    [
        ("undeclared", "merge", "No module named 'undeclared'.*the `dependencies` in its pyproject.toml"),
        ("json", "merge", "the module `json` has no `merge`"),
        ("json", "loads", "is not a task"),
    ],
)
def test_a_task_that_cannot_be_loaded_is_explained(module: str, attribute: str, problem: str) -> None:
    with pytest.raises((Error, ImportError)) as caught:
        load_task(module, attribute)
    assert re.search(problem, failures.of_build(caught.value), re.DOTALL)


def test_a_module_without_functions_is_refused() -> None:
    with pytest.raises(Error, match="the module `json` has nothing under `@function`"):
        load_functions(["json"])


@pytest.mark.parametrize(
    ("path", "advice"),
    [("/0/data/a.csv", "does not hold `data/a.csv`. Add it to `include`"), ("/srv/a.csv", "only its own files")],
)
def test_a_missing_file_comes_with_advice(path: str, advice: str) -> None:
    assert advice in failures.of_call(FileNotFoundError(2, "No such file", path), is_stack_short=False)


@pytest.mark.parametrize("frames", [0, 3])
def test_a_call_beneath_spent_frames_runs_once_and_loses_no_error(frames: int) -> None:
    assert stack.call_beneath(frames, [1, 2].pop) == 2
    with pytest.raises(IndexError):
        stack.call_beneath(frames, [].pop)
    with pytest.raises(RuntimeError, match="StopIteration"):
        stack.call_beneath(frames, iter(()).__next__)
