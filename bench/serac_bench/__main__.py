"""Runs each suite, saves its figures as JSON, and prints them as Markdown."""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from . import plot
from .bench import Bench
from .engines import ENGINES
from .suites import SUITES, USUAL_SUITES

# Beside the virtual environment, in the build folder.
OUT = Path(sys.prefix).with_name("bench-results")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all but cluster); or plot alone"
    )
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="multiplies the sizes; targets are for 1")
    parser.add_argument(
        "--out", type=Path, default=OUT, metavar="DIR", help=f"for figures and the plot (default: {OUT})"
    )
    races = parser.add_argument_group("for shapes, tables and cluster")
    races.add_argument("--engines", type=lambda names: names.split(","), default=[*ENGINES], help=",".join(ENGINES))
    races.add_argument("--rounds", type=int, default=3, metavar="N", help="batches for each engine (default: 3)")
    arguments = parser.parse_args()
    if arguments.suites == ["plot"]:
        if not (arguments.out / "shapes.json").exists():
            parser.error(f"{arguments.out} has no shapes.json: run the suite shapes first")
        return arguments
    if unknown := sorted({*arguments.suites} - {*SUITES} | {*arguments.engines} - {*ENGINES}):
        parser.error(f"no such suite or engine: {', '.join(unknown)}")
    if arguments.scale <= 0 or arguments.rounds <= 0:
        parser.error("--scale and --rounds must be above zero")
    arguments.binary = shutil.which(os.environ.get("SERAC", ""))
    if not arguments.binary:
        parser.error("SERAC does not name a program")
    return arguments


def run_suite(name: str, bench: Bench, out: Path) -> None:
    began = time.monotonic()
    figures = SUITES[name].measure(bench)
    seconds = time.monotonic() - began
    saved = {"scale": bench.scale, "cores": os.cpu_count(), "suite_seconds": seconds, "figures": figures}
    (out / f"{name}.json").write_text(json.dumps(saved, default=asdict, indent=1) + "\n")
    heading = name if bench.scale == 1 else f"{name}, at {bench.scale:g} of the size for which the targets are set"
    print(f"## {heading}\n\n{SUITES[name].tabulate(figures)}\n", flush=True)
    if name == "shapes":
        plot.draw(out)
    print(f"{name} took {seconds:.0f} s, and its figures are in {out}", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    if arguments.suites == ["plot"]:
        print(plot.draw(arguments.out))
        return
    arguments.out.mkdir(parents=True, exist_ok=True)
    failed = []
    with tempfile.TemporaryDirectory(prefix="serac-bench-") as scratch:
        # What any engine spills then goes with the rest.
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        binary = Path(arguments.binary).absolute()
        bench = Bench(binary, Path(scratch), arguments.scale, arguments.engines, arguments.rounds)
        for name in arguments.suites or USUAL_SUITES:
            try:
                run_suite(name, bench, arguments.out)
            except Exception:
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
