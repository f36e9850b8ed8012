"""What a row costs in each guest language: in a function that adds two numbers, and in a task that compares versions.

All figures are processor time, so they do not depend on the number of cores. Components are compiled beforehand.
"""

import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..bench import Bench
from ..bundles import GUEST_WORKLOAD
from ..changes import changes_to
from ..checks import require_equal
from ..datasets import Dataset, guests
from ..lake import Lake
from ..markdown import duration, table, verdict
from ..timing import Run, call

Kind = Literal["function", "task"]

PROJECTS = Path(__file__).parents[2] / "guests"
PYTHON_MODULES = {"function": "functions.py", "task": "task.py"}
SQL = "SQL"
FUNCTION_ROWS = 10_000_000
TASK_ROWS = 2_000_000
ROUNDS = 5
RUST_ROUNDS = 25
FUNCTION_TARGET_NANOSECONDS = {"Rust": 20}
TASK_TARGET_NANOSECONDS = {"TypeScript": 2_000}


@dataclass(frozen=True)
class Queries:
    # These show what a query costs before its first row.
    of_one_row: list[Run]
    of_all_rows: list[Run]


@dataclass(frozen=True)
class Figures:
    function_rows: int
    task_rows: int
    # These are by language. Those of SQL use no component.
    functions: dict[str, Queries]
    tasks: dict[str, list[Run]]


def measure(bench: Bench) -> Figures:
    function_rows = bench.rows(FUNCTION_ROWS)
    dataset = guests(bench.rows(TASK_ROWS))
    with tempfile.TemporaryDirectory() as scratch:
        lake = bench.lake(Path(scratch))
        functions = measure_functions(lake, build_all(lake, "function"), function_rows)
        tasks = measure_tasks(bench, build_all(lake, "task"), dataset)
    return Figures(function_rows, dataset.rows, functions, tasks)


def build_all(lake: Lake, kind: Kind) -> dict[str, Path | None]:
    projects = {
        # It is a member of the guests' workspace, and so is built where it lies.
        "Rust": PROJECTS / "rust" / kind,
        "Python": python_project(lake, kind),
        "TypeScript": typescript_project(lake, kind),
    }
    if kind == "task":
        projects["TypeScript, on columns"] = typescript_project(lake, "columns")
    return {SQL: None} | {language: build(lake, project) for language, project in projects.items()}


def python_project(lake: Lake, kind: Kind) -> Path:
    project = lake.home / f"python-{kind}"
    call([lake.binary, "new", project, "--lang", "python", "--kind", kind], lake.environment)
    shutil.copy(PROJECTS / "python" / PYTHON_MODULES[kind], project)
    return project


def typescript_project(lake: Lake, name: str) -> Path:
    return shutil.copytree(PROJECTS / "typescript" / name, lake.home / f"typescript-{name}")


def build(lake: Lake, project: Path) -> Path:
    built, _ = call([lake.binary, "build", project], lake.environment)
    return Path(built.strip())


def measure_functions(lake: Lake, components: dict[str, Path | None], rows: int) -> dict[str, Queries]:
    figures = {language: Queries([], []) for language in components}
    for component in components.values():
        # This compiles it.
        add_up(lake, component, rows=1)
    # The machine's speed drifts by more than Rust's function costs, so these two take many turns, one after the other.
    for turn in range(RUST_ROUNDS):
        for language, component in components.items():
            if turn < ROUNDS or language in (SQL, "Rust"):
                figures[language].of_one_row.append(add_up(lake, component, rows=1))
                figures[language].of_all_rows.append(add_up(lake, component, rows))
    return figures


def add_up(lake: Lake, component: Path | None, rows: int) -> Run:
    addition = "add(a, b)" if component else "a + b"
    script = f"SELECT count(*), sum({addition}) FROM (SELECT id AS a, id * 2 AS b FROM range({rows}))"
    if component:
        script = f"CREATE TEMPORARY FUNCTION add USING COMPONENT '{component}'; {script}"
    return lake.query(script, (rows, 3 * rows * (rows - 1) // 2))


def measure_tasks(bench: Bench, components: dict[str, Path | None], dataset: Dataset) -> dict[str, list[Run]]:
    """Every run applies the same batch, as large as the table, to the same table."""
    figures: dict[str, list[Run]] = {language: [] for language in components}
    with changes_to(dataset) as changes:
        batch = changes.next_batch(dataset.rows)
        for _ in range(ROUNDS):
            for language, component in components.items():
                with bench.generated_lake(dataset) as lake:
                    set_task(lake, dataset, component)
                    run = lake.apply(batch)
                    require_equal("the rows that were read", run.report["rows"]["read"], dataset.rows)
                    changes.require_applied(lake.rows_for_duckdb())
                figures[language].append(run)
    return figures


def set_task(lake: Lake, dataset: Dataset, component: Path | None) -> None:
    if component is None:
        lake.set_task(dataset, "sql")
        return
    shutil.copy(component, lake.home / "guest.wasm")
    lake.workload.write_text(GUEST_WORKLOAD)
    # This compiles it.
    call([lake.binary, "validate", lake.workload], lake.environment)


def tabulate(figures: Figures) -> str:
    return f"{functions_table(figures)}\n\n{tasks_table(figures)}"


def functions_table(figures: Figures) -> str:
    def row_seconds(language: str) -> float:
        queries = figures.functions[language]
        return (cpu_seconds(queries.of_all_rows) - cpu_seconds(queries.of_one_row)) / figures.function_rows

    rows = []
    for language, queries in figures.functions.items():
        extra = row_cost(row_seconds(language) - row_seconds(SQL), FUNCTION_TARGET_NANOSECONDS.get(language))
        start = duration(cpu_seconds(queries.of_one_row))
        rows.append([language, start, row_cost(row_seconds(language)), "" if language == SQL else extra])
    heading = f"Adding in {figures.function_rows:,} rows"
    return table([heading, "A query of one row", "Each further row", "More than with `+`"], rows)


def tasks_table(figures: Figures) -> str:
    rows = []
    for language, runs in figures.tasks.items():
        in_component = ""
        if language != SQL:
            seconds = statistics.median(run.report["component"]["cpu_ms"] for run in runs) / 1000
            in_component = row_cost(seconds / figures.task_rows, TASK_TARGET_NANOSECONDS.get(language))
        rows.append([language, row_cost(cpu_seconds(runs) / figures.task_rows), in_component])
    return table([f"Merging {figures.task_rows:,} rows", "A row, in the whole run", "A row, in the component"], rows)


def cpu_seconds(runs: list[Run]) -> float:
    return statistics.median(run.cpu_seconds for run in runs)


def row_cost(seconds: float, target_nanoseconds: int | None = None) -> str:
    nanoseconds = seconds * 1e9
    figure = f"{nanoseconds:,.{1 if nanoseconds < 100 else 0}f} ns"
    if target_nanoseconds is None:
        return figure
    return verdict(figure, f"at most {target_nanoseconds:,} ns", nanoseconds <= target_nanoseconds)
