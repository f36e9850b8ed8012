"""Packs the Python client and a binary as a wheel, whose tag says what the binary needs. build-wheel runs this."""

import contextlib
import json
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from flit_core import buildapi  # type: ignore[import-not-found]
from wheel.wheelfile import WheelFile  # type: ignore[import-not-found]

ROOT = Path(__file__).resolve().parent.parent
CLIENT = ROOT / "clients/python"
COMPRESSIONS = {"deflated": zipfile.ZIP_DEFLATED, "stored": zipfile.ZIP_STORED}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def check_version(binary: Path) -> None:
    wanted = tomllib.loads((CLIENT / "pyproject.toml").read_text())["project"]["version"]
    if (found := output_of(binary, "--version")) != f"serac {wanted}":
        sys.exit(f"The client's version is {wanted}, and {binary} is {found}.")


def build_client(folder: Path) -> Path:
    with contextlib.chdir(CLIENT):
        name: str = buildapi.build_wheel(str(folder))
    return folder / name


def pack(client: Path, binary: Path, platform: str, compression: int) -> Path:
    """Writes the platform's wheel beside the client's."""
    name = client.name.removesuffix("-py3-none-any.whl")
    tag = f"py3-none-{platform}"
    file = client.with_name(f"{name}-{tag}.whl")
    with zipfile.ZipFile(client) as source, WheelFile(file, "w", compression) as wheel:

        def add(path: str, content: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            entry.compress_type = compression
            wheel.writestr(entry, content)

        # An installer puts this on the PATH.
        add(f"{name}.data/scripts/serac", binary.read_bytes(), 0o755)
        for path in source.namelist():
            if path not in (f"{name}.dist-info/RECORD", f"{name}.dist-info/WHEEL"):
                add(path, source.read(path))
        add(f"{name}.dist-info/licenses/LICENSE", (ROOT / "LICENSE").read_bytes())
        description = f"Wheel-Version: 1.0\nGenerator: serac\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{name}.dist-info/WHEEL", description.encode())
    return file


def linux_platform(client: Path, binary: Path) -> str:
    """auditwheel reads it from the libraries and symbols that the binary uses, but only within a wheel."""
    trial = pack(client, binary, f"linux_{output_of('uname', '-m')}", zipfile.ZIP_STORED)
    audit = json.loads(output_of(sys.executable, "-m", "auditwheel", "show", "--json", trial))
    trial.unlink()
    platform: str = audit["overall_tag"]
    return platform


def macos_platform(binary: Path) -> str:
    commands = output_of("otool", "-l", binary)
    oldest = re.search(r"(?:minos|LC_VERSION_MIN_MACOSX\s+cmdsize \d+\s+version) (\d+)\.(\d+)", commands)
    if not oldest:
        sys.exit(f"{binary} does not say which macOS it needs.")
    major, minor = map(int, oldest.groups())
    # From macOS 11 on, installers know only whole versions.
    if major >= 11 and minor > 0:
        major, minor = major + 1, 0
    return f"macosx_{major}_{minor}_{output_of('lipo', '-archs', binary)}"


def main(binary: Path, out: Path, compression: int) -> None:
    check_version(binary)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        client = build_client(Path(scratch))
        platform = macos_platform(binary) if sys.platform == "darwin" else linux_platform(client, binary)
        wheel = pack(client, binary, platform, compression)
        print(shutil.move(wheel, out / wheel.name))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), COMPRESSIONS[sys.argv[3]])
