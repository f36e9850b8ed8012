"""Tells `serac build` what the imports looked at in the project's folder, since the snapshot may depend on it."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from . import folders

_REPORT = f"{folders.SDK}/reads.json"
# No audit event tells of these.
_PROBES = ("stat", "lstat", "access")
# These list the project's folder in search of modules and of packages' metadata. What they find, they open.
_FINDERS = ("<frozen importlib", f"{folders.STANDARD_LIBRARY}/importlib/metadata/")


@contextmanager
def reported() -> Iterator[None]:
    recorder = _Recorder()
    sys.addaudithook(recorder.audit)
    probes = {name: getattr(os, name) for name in _PROBES}
    vars(os).update({name: recorder.watching(probe) for name, probe in probes.items()})
    try:
        yield
    finally:
        vars(os).update(probes)
        recorder.is_on = False
    with open(_REPORT, "w", encoding="utf-8") as report:
        json.dump({kind: sorted(paths) for kind, paths in recorder.paths.items()}, report)


class _Recorder:
    def __init__(self) -> None:
        # A hook cannot be removed, and a module may keep a probe.
        self.is_on = True
        self.paths: dict[str, set[str]] = {"opened": set(), "probed": set(), "listed": set()}

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_on:
            return
        if event == "open" and not arguments[2] & os.O_EXCL:
            self._add("opened", arguments[0])
        elif event == "sqlite3.connect":
            self._add("opened", os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0])
        elif event in ("os.listdir", "os.scandir") and not sys._getframe(1).f_code.co_filename.startswith(_FINDERS):
            self._add("listed", arguments[0] or ".")

    def watching(self, probe: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(probe)
        def watched(path: Any, *arguments: Any, **options: Any) -> Any:
            if self.is_on:
                self._add("probed", path)
            return probe(path, *arguments, **options)

        return watched

    def _add(self, kind: str, path: object) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            whole = os.path.abspath(os.fsdecode(path))
            if f"{whole}/".startswith(f"{folders.PROJECT}/"):
                self.paths[kind].add(whole.removeprefix(folders.PROJECT).lstrip("/"))
