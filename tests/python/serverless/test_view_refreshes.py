"""A run that keeps nothing of its own refreshes a materialized view."""

from support.tasks import task
from views.steps import ADD, SOURCE, SUMS, assert_equals_query, create


def test_a_bundle_creates_a_view_and_then_follows_its_source(lake, runner):
    (runner.folder / "v.sql").write_text(f"-- Sums by group.\n{create(SUMS, verb='CREATE OR REFRESH')}")
    (runner.folder / "spec.toml").write_text(f'name = "gold"\n[[task]]\n{task(name="sums", sql_file="v.sql")}\n')
    # A debug binary takes too long to copy.
    (runner.folder / "stand-in").write_text("#!/bin/sh\n")
    runner.call("bundle", "spec.toml", "--out", "bundle", "--binary", "stand-in")
    (runner.folder / "v.sql").unlink()
    workload = str(runner.folder / "bundle/workload.toml")

    def strategy() -> str:
        return runner.run(SERAC_WORKLOAD=workload, SERAC_DEADLINE="1m")["tasks"][0]["refresh"]["strategy"]

    lake.sql(*SOURCE)
    assert [strategy(), strategy()] == ["full", "none"]
    lake.sql(ADD, "DELETE FROM t WHERE id = 1")
    assert strategy() == "incremental"
    assert_equals_query(lake, SUMS)
