"""Sends Spark and Serac the same statements, and compares their values, types and failures. See `scripts/oracle`."""

import argparse
import collections
import json
from pathlib import Path
from random import Random

import examples
import record
from calls import call, fold
from compare import AGREEMENTS, SAME, verdict
from engines import Engine, Spark
from queries import query

LEAST_SHARE_OF_EXAMPLES = 0.75


def generated(seed, count):
    for number in range(count):
        chance = Random(f"{seed} {number}")
        yield chance.choices([call, fold, query], [85, 4, 11])[0](chance)


def compare(title, scripts, serac, spark, report):
    """Prints how many scripts have each verdict, and writes those that are not the same to the report."""
    counts = collections.Counter()
    for script in scripts:
        ours, theirs = serac.answer(script), spark.answer(script)
        found = verdict(script, ours, theirs)
        counts[found] += 1
        if found != SAME:
            print(
                json.dumps({"of": title, "verdict": found, "script": script, "serac": ours, "spark": theirs}),
                file=report,
            )
    print(
        f"{title}: {counts.total()}",
        *(f"  {count:6} {name}" for name, count in counts.most_common()),
        sep="\n",
        flush=True,
    )
    return counts


def main():
    parser = argparse.ArgumentParser(prog="scripts/oracle", description=__doc__)
    parser.add_argument("--serac", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--folder", required=True, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--statements", type=int, default=20_000, help="how many to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--record", action="store_true", help="only write Spark's answers into the recorded files")
    arguments = parser.parse_args()
    spark = Spark(arguments.folder)
    serac = Engine([arguments.serac], arguments.folder)
    report_file = arguments.folder / "report.jsonl"
    try:
        if arguments.record:
            return record.record(spark)
        with report_file.open("w") as report:
            documented = compare("Spark's examples", examples.scripts(spark), serac, spark, report)
            own = compare("Recorded statements", record.scripts(), serac, spark, report)
            random = compare(
                "Generated statements", generated(arguments.seed, arguments.statements), serac, spark, report
            )
    finally:
        spark.close()
        serac.close()
    share = documented[SAME] / documented.total()
    print(f"{share:.1%} of Spark's examples match. Each statement that is not the same is in {report_file}")
    if share < LEAST_SHARE_OF_EXAMPLES or any(name not in AGREEMENTS for name in documented + own + random):
        raise SystemExit(1)


main()
