"""Finding the `serac` command."""

import os
import shutil
from importlib import metadata
from pathlib import Path

from ._outcomes import Error


def find_binary(given: str | os.PathLike[str] | None) -> Path:
    """The wheel's own comes before the PATH's, since a virtual environment is often used without being activated."""
    candidates: list[str | os.PathLike[str]] = [given] if given is not None else [*_installed_places(), "serac"]
    for candidate in candidates:
        if found := shutil.which(os.fspath(candidate)):
            return Path(found).absolute()
    if given is not None:
        raise Error("not-found", f"{given} is not a program")
    raise Error("not-found", "there is no `serac` command: install the wheel, put it on the PATH, or pass `binary`")


def _installed_places() -> list[Path]:
    packages = Path(__file__).parent.parent
    # `pip install --target` moves the command here, and does not correct its record.
    places = [packages / "bin" / "serac"]
    for distribution in metadata.distributions(name="serac-iceberg", path=[str(packages)]):
        places += [packages / file for file in distribution.files or [] if file.name == "serac"]
    return places
