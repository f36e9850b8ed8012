"""Prints whether the package with this `.dist-info` folder works without its native code: `yes` or `no`.

A native module is optional if a Python file of its name lies beside it, or if it is imported under a `try` that handles
its absence. So is a module that only such an import leads to. Importing the package would tell less: many import
nothing native until they are used.

It runs on the machine's Python, which may be as old as 3.9.
"""

from __future__ import annotations

import ast
import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

NATIVE = {".so", ".pyd", ".dylib", ".dll"}
HANDLERS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
Graph = dict[str, set[str]]


def has_fallback(info: Path) -> bool:
    with (info / "RECORD").open(encoding="utf-8", newline="") as record:
        files = [PurePosixPath(row[0]) for row in csv.reader(record) if row]
    files = [file for file in files if not {"..", "test", "tests"} & set(file.parts)]
    sources = {module_name(file): file for file in files if file.suffix == ".py"}
    native = {module_name(file) for file in files if file.suffix in NATIVE}
    if not native:
        # It is built for one platform, so it holds a program or a library.
        return False
    # mypyc puts the code of the modules that it compiles in one more.
    missing = {name for name in native - sources.keys() if not name.endswith("__mypyc")}

    required: Graph = defaultdict(set)
    attempted: Graph = defaultdict(set)
    for name, file in sources.items():
        required[name].add(name.rpartition(".")[0])
        for statement, is_handled in imports(parse(info.parent / file)):
            (attempted if is_handled else required)[name].update(imported_names(statement, file))

    required_by: Graph = defaultdict(set)
    for name, targets in required.items():
        for target in targets:
            required_by[target].add(name)
    broken = reachable(missing, required_by)
    attempts = {target for name in sources.keys() - broken for target in attempted[name]}
    return broken <= reachable(attempts, required)


def module_name(file: PurePosixPath) -> str:
    stem = file.name.partition(".")[0]
    return ".".join(file.parent.parts if stem == "__init__" else (*file.parent.parts, stem))


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        # Packages hold templates and samples too.
        return ast.Module(body=[], type_ignores=[])


def imports(
    node: ast.AST, is_certain: bool = True, is_handled: bool = False
) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    """Each import that always runs or whose failure is handled, and whether it is handled."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        if is_certain or is_handled:
            yield node, is_handled
    elif isinstance(node, ast.Try):
        handles = any(map(handles_absence, node.handlers))
        for child in (*node.body, *node.orelse):
            yield from imports(child, is_certain, is_handled or handles)
        for handler in node.handlers:
            yield from imports(handler, False, is_handled)
    elif not isinstance(node, ast.expr):
        always_runs = isinstance(node, (ast.Module, ast.With))
        suppresses = isinstance(node, ast.With) and any(map(names_import_error, node.items))
        for inner in ast.iter_child_nodes(node):
            yield from imports(inner, is_certain and always_runs, is_handled or suppresses)


def handles_absence(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or names_import_error(handler.type)
    return catches and not any(isinstance(statement, ast.Raise) for statement in handler.body)


def names_import_error(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Name) and part.id in HANDLERS for part in ast.walk(node))


def imported_names(statement: ast.Import | ast.ImportFrom, file: PurePosixPath) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    parents = file.parts[: -statement.level] if statement.level else ()
    base = ".".join(filter(None, [*parents, statement.module]))
    return [base, *(f"{base}.{alias.name}" for alias in statement.names)]


def reachable(starts: set[str], graph: Graph) -> set[str]:
    found = set(starts)
    pending = list(starts)
    while pending:
        new = graph[pending.pop()] - found
        found |= new
        pending += new
    return found


if __name__ == "__main__":
    print("yes" if has_fallback(Path(sys.argv[1])) else "no")
