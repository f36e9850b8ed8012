"""Checks the code against docs/architecture.md."""

import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

FORBIDDEN = {
    "serac-core": ["iceberg", "datafusion-common", "wasmtime"],
    "serac-lake": ["datafusion-common", "wasmtime"],
    "serac-spark": ["iceberg", "wasmtime"],
    "serac-source": ["serac-merge", "wasmtime"],
    "serac-merge": ["serac-sql", "ballista-core"],
    "serac-sql": ["serac-task"],
    "serac-task": ["axum"],
    "serac-server": ["datafusion-common", "wasmtime"],
}


def linked_crates(package: str) -> set[str]:
    options = ["--locked", "--all-features", "--edges", "normal", "--prefix", "none"]
    tree = subprocess.check_output(["cargo", "tree", "--package", package, *options], cwd=ROOT, text=True)
    return {line.split()[0] for line in tree.splitlines()}


def forbidden_links() -> Iterator[str]:
    for package, forbidden in FORBIDDEN.items():
        for crate in sorted(linked_crates(package).intersection(forbidden)):
            yield f"{package} links {crate}"


def used_crates(crate: str) -> set[str]:
    manifest = tomllib.loads((ROOT / "host" / crate / "Cargo.toml").read_text())
    return {name.removeprefix("serac-") for name in manifest["dependencies"] if name.startswith("serac-")}


def picture_faults() -> Iterator[str]:
    arrows = re.findall(r"^ +(\w+) --> (.+)$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    drawn = {crate: set(targets.split(" & ")) for crate, targets in arrows}

    def reached(crate: str) -> set[str]:
        return {below for target in drawn.get(crate, ()) for below in [target, *reached(target)]}

    for crate in sorted(path.name for path in (ROOT / "host").iterdir()):
        for other in sorted(used_crates(crate) - reached(crate)):
            yield f"{crate} uses {other}, and no arrows lead there"
        for other in sorted(drawn.get(crate, set()) - used_crates(crate)):
            yield f"the picture has an arrow from {crate} to {other}, which it does not use"


def named_in(code: str, prefix: str) -> set[str]:
    """The names that follow `prefix::`, alone or in braces."""
    single = re.findall(rf"(?<!:){prefix}::(\w+)", code)
    lists = re.findall(rf"(?<!:){prefix}::\{{([^}}]*)\}}", code)
    return {*single, *(name for names in lists for name in re.findall(r"(?:^|,)\s*(\w+)", names))}


def module_graph(source: Path) -> dict[str, set[str]]:
    """For each top-level module of a crate, the others that it uses, also through the root's re-exports."""
    root = next(path for path in [source / "lib.rs", source / "main.rs"] if path.exists())
    modules = {path.stem for path in source.iterdir()} - {root.stem, "tests"}
    homes = {name: module for module in modules for name in [module, *named_in(root.read_text(), module)]}
    graph: dict[str, set[str]] = {module: set() for module in modules}
    for path in source.rglob("*.rs"):
        module = Path(path.relative_to(source).parts[0]).stem
        if module in modules:
            code = re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests {")[0])
            graph[module] |= {homes[name] for name in named_in(code, "crate") if name in homes} - {module}
    return graph


def cycles() -> Iterator[str]:
    for source in sorted(ROOT.glob("host/*/src")):
        try:
            TopologicalSorter(module_graph(source)).prepare()
        except CycleError as error:
            yield f"{source.relative_to(ROOT)} has a cycle: {' uses '.join(reversed(error.args[1]))}"


if __name__ == "__main__":
    sys.exit("\n".join([*cycles(), *picture_faults(), *forbidden_links()]) or None)
