"""Keeps Python sources in the snapshot, since a running component has no files.

Without them an import inside a function would fail, as would the standard library's own late imports (`strptime`,
codecs), and tracebacks would lack their lines.
"""

import linecache
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_file_location
from types import ModuleType

_STANDARD_LIBRARY = "/python"
_BINDINGS = ("/world", "/bundled")
# These need a screen, processes or C libraries that a component lacks.
_UNUSABLE = {"ctypes", "curses", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtledemo", "venv", "_pyrepl"}


def keep_in_memory() -> None:
    roots = [root for root in sys.path if root not in _BINDINGS and not root.startswith(f"{_STANDARD_LIBRARY}/")]
    archive = Archive(roots)
    sys.meta_path.append(archive)
    # The usual finder remembers the folders that it has listed, and would offer files that it cannot open.
    sys.path_importer_cache.clear()
    for path in archive.files:
        linecache.cache[path] = (partial(archive.text, path),)


class Archive(Loader, MetaPathFinder):
    def __init__(self, roots: Sequence[str]) -> None:
        self.files = {path: _compressed(path) for root in roots for path in _python_files(root)}
        self._roots = roots

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        stems = [f"{folder}/{name.rpartition('.')[2]}" for folder in (self._roots if path is None else path)]
        for stem in stems:
            for file, folders in ((f"{stem}/__init__.py", [stem]), (f"{stem}.py", None)):
                if file in self.files:
                    return spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)
        portions = [stem for stem in stems if any(file.startswith(f"{stem}/") for file in self.files)]
        if not portions:
            return None
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = portions
        return namespace

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        exec(compile(self.text(path), path, "exec", dont_inherit=True), module.__dict__)

    def text(self, path: str) -> str:
        return decode_source(zlib.decompress(self.files[path]))


def _python_files(root: str) -> Iterator[str]:
    skipped = {"tests", *(_UNUSABLE if root == _STANDARD_LIBRARY else ())}
    for folder, inner, files in os.walk(root):
        if "pyvenv.cfg" in files and folder != root:
            inner.clear()
            continue
        inner[:] = [name for name in inner if name.isidentifier() and (folder != root or name not in skipped)]
        yield from (f"{folder}/{name}" for name in files if name.endswith(".py") and not name.startswith("."))


def _compressed(path: str) -> bytes:
    with open(path, "rb") as file:
        return zlib.compress(file.read())
