"""One upsert as a Lambda zip, in each guest language."""

import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .lake import Lake
from .timing import call

UPSERT = Path(__file__).parents[2] / "host/sandbox/builtins/upsert.wasm"
TYPESCRIPT_TASK = """\
import { insert, rows, t, update } from "serac-sdk";

export default rows({
  source: { version: t.long },
  target: { version: t.long },
  config: { version_column: t.string },
  copy: "all",
  merge(source, target) {
    if (target === null) return insert();
    return source.version > target.version ? update() : null;
  },
});
"""
PYTHON_TASK = """\
from dataclasses import dataclass

from serac_sdk import Action, insert, rows, update


@dataclass
class Row:
    version: int


@dataclass
class Config:
    version_column: str


@rows(copy="all")
def merge(source: Row, target: Row | None, config: Config) -> Action | None:
    if target is None:
        return insert()
    return update() if source.version > target.version else None
"""
GUEST_WORKLOAD = """\
name = "bench"

[[task]]
name = "upsert"
track.table = "changes"
component = "guest.wasm"
target = "target"
on = ["id"]
"""
# With this `compile_time`, a run that compiled anything would fail.
BUNDLE_KEYS = """\
config.version_column = "version"
limits.compile_time = "1ms"
"""


@dataclass(frozen=True)
class Bundle:
    archive: Path
    unpacked: Path


def rust_guest(lake: Lake, folder: Path) -> Path:
    """The built-in upsert as a file, so that it is read and checked against its pin as a user's own would be."""
    return UPSERT


def typescript_guest(lake: Lake, folder: Path) -> Path:
    return from_template(lake, folder, "typescript", "task.ts", TYPESCRIPT_TASK)


def python_guest(lake: Lake, folder: Path) -> Path:
    return from_template(lake, folder, "python", "task.py", PYTHON_TASK)


def from_template(lake: Lake, folder: Path, language: str, file: str, code: str) -> Path:
    project = folder / "guest"
    call([lake.binary, "new", project, "--lang", language], lake.environment)
    (project / file).write_text(code)
    built, _ = call([lake.binary, "build", project], lake.environment)
    return Path(built.strip())


GUESTS: dict[str, Callable[[Lake, Path], Path]] = {
    "Rust": rust_guest,
    "TypeScript": typescript_guest,
    "Python": python_guest,
}


def make_bundle(lake: Lake, language: str, binary: Path, folder: Path) -> Bundle:
    folder.mkdir()
    shutil.copy(GUESTS[language](lake, folder), folder / "guest.wasm")
    (folder / "workload.toml").write_text(GUEST_WORKLOAD + BUNDLE_KEYS)
    bundle = Bundle(folder / "function.zip", folder / "function")
    command = [lake.binary, "bundle", folder / "workload.toml", "--out", bundle.archive, "--binary", binary]
    call(command, lake.environment)
    with zipfile.ZipFile(bundle.archive) as archive:
        archive.extractall(bundle.unpacked)
    # Whatever the umask, others must not be able to write machine code that is to be trusted.
    for path in [bundle.unpacked, *bundle.unpacked.rglob("*")]:
        path.chmod(0o755)
    return bundle
