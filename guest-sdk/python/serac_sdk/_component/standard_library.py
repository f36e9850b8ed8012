"""Keeps the standard library's sources in the snapshot, since they are not among the component's files.

Without them an import inside a function would fail, as would the library's own late imports (`strptime`, codecs), and
tracebacks would lack their lines.
"""

import linecache
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, spec_from_file_location
from types import ModuleType

from . import folders

# These need a screen, processes or C libraries that a component lacks.
_UNUSABLE = {"ctypes", "curses", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtledemo", "venv", "_pyrepl"}


def keep_in_memory() -> None:
    archive = Archive(folders.STANDARD_LIBRARY)
    # The library comes before the project and its dependencies, as it does in `sys.path`.
    sys.meta_path.insert(sys.meta_path.index(PathFinder), archive)
    for path in archive.files:
        linecache.cache[path] = (partial(archive.text, path),)


class Archive(Loader, MetaPathFinder):
    def __init__(self, root: str) -> None:
        self.files = {path: _compressed(path) for path in _python_files(root)}
        self._root = root

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for folder in [self._root] if path is None else path:
            stem = f"{folder}/{name.rpartition('.')[2]}"
            for file, inner in ((f"{stem}/__init__.py", [stem]), (f"{stem}.py", None)):
                if file in self.files:
                    return spec_from_file_location(name, file, loader=self, submodule_search_locations=inner)
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        exec(compile(self.text(path), path, "exec", dont_inherit=True), module.__dict__)

    def text(self, path: str) -> str:
        return decode_source(zlib.decompress(self.files[path]))


def _python_files(root: str) -> Iterator[str]:
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if name.isidentifier() and (folder != root or name not in _UNUSABLE)]
        yield from (f"{folder}/{name}" for name in files if name.endswith(".py"))


def _compressed(path: str) -> bytes:
    with open(path, "rb") as file:
        return zlib.compress(file.read())
