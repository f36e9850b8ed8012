"""Runs the pip in the folder of the first argument, as if under a component's Python.

pip's own options cannot do this. They leave the machine's environment markers in force, and refuse source archives. So
the packages, and with them the component's version, would depend on the machine.
"""

import sys
from importlib import import_module

VERSION = "3.14.0"
MARKERS = {
    "implementation_name": "cpython",
    "implementation_version": VERSION,
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_release": "0.0.0",
    "platform_system": "wasi",
    "platform_version": "0.0.0",
    "python_full_version": VERSION,
    "python_version": "3.14",
    "sys_platform": "wasi",
}
LINUX = [
    *(f"manylinux_2_{minor}_x86_64" for minor in range(5, 40)),
    *(f"manylinux{name}_x86_64" for name in ("1", "2010", "2014")),
]


def wheel_tags(**_: object) -> list[object]:
    """Pure wheels come first. A native one is never run, so any will do: only its Python files can be of use."""
    tags = import_module("pip._vendor.packaging.tags")
    found = list(tags.compatible_tags((3, 14), "cp314", ["any"]))
    for minor in range(14, 7, -1):
        found += tags.cpython_tags((3, minor), [f"cp3{minor}"], LINUX)
    found += tags.compatible_tags((3, 14), "cp314", LINUX)
    return list(dict.fromkeys(found))


def replace(module: str, name: str, function: object) -> None:
    setattr(import_module(module), name, function)


def main(pip_folder: str, subcommand: str, *arguments: str) -> None:
    sys.path.insert(0, pip_folder)
    replace("pip._vendor.packaging.markers", "default_environment", MARKERS.copy)
    replace("pip._internal.models.target_python", "get_supported", wheel_tags)
    replace("pip._internal.cli.cmdoptions", "check_dist_restriction", lambda *_, **__: None)
    sys.exit(import_module("pip._internal.cli.main").main([subcommand, "--python-version", VERSION, *arguments]))


if __name__ == "__main__":
    main(*sys.argv[1:])
