"""`serac run --replay` applies an old interval again, and leaves progress where it was."""

import json

import pytest
from support.upkeep import ANY_AGE, EVERY_FILE, call, inserts, procedure, snapshot_id, versions

# It only adds rows, so that each reading of a row shows.
COPY = 'track = { table = "t" }\nsql = "INSERT INTO copy SELECT id, v FROM t"'


@pytest.fixture(autouse=True)
def four_commits_read(lake):
    lake.sql("CREATE TABLE t (id INT, v STRING)", "CREATE TABLE copy (id INT, v STRING)", *inserts(1, 2, 3, 4))
    lake.run_task(COPY)


def replay(lake, first, last, *flags, status=0) -> dict:
    arguments = ["--replay", "--from", str(first), "--to", str(last), "--json", *flags]
    return json.loads(lake.call("run", "workload.toml", *arguments, status=status).stdout)


def refusal(lake, first, last, *flags) -> str:
    before = lake.table("copy").metadata_location
    report = replay(lake, first, last, *flags, status=1)
    assert lake.table("copy").metadata_location == before
    return (report["error"] or report["tasks"][0]["error"])["message"]


def keys(lake, name="copy") -> list[int]:
    return [row[0] for row in lake.pyiceberg_rows(name)]


@pytest.mark.parametrize("by_id", [False, True], ids=["sequence numbers", "snapshot ids"])
def test_the_commits_after_from_and_up_to_to_are_applied_in_one_commit(lake, by_id):
    ids = [snapshot_id(lake.table(), n) for n in (1, 3)]
    [report] = replay(lake, *(ids if by_id else (1, 3)))["tasks"]
    assert (report["write_state"], report["rows"]["inserted"]) == ("published", 2)
    assert [report["source"]["from_snapshot"], report["source"]["to_snapshot"]] == [str(n) for n in ids]
    assert keys(lake) == [1, 2, 2, 3, 3, 4]
    assert versions(lake.table("copy")) == [1, 2]


def test_unread_commits_stay_unread_and_the_next_run_reads_only_them(lake):
    lake.sql(*inserts(5))
    replay(lake, 1, 2)
    assert keys(lake) == [1, 2, 2, 3, 4]
    lake.run_task(COPY)
    assert keys(lake) == [1, 2, 2, 3, 4, 5]


def test_progress_stays_when_the_replay_is_the_targets_only_snapshot(lake):
    for _ in range(2):
        replay(lake, 1, 2)
    call(lake, "expire_snapshots", ANY_AGE, table="copy")
    assert lake.run_task(COPY)["write_state"] == "unchanged"
    assert keys(lake) == [1, 2, 2, 2, 3, 4]


def test_with_no_start_the_first_commit_is_taken_in(lake):
    lake.call("run", "workload.toml", "--replay", "--to", "1")
    assert keys(lake) == [1, 1, 2, 3, 4]


def test_a_dry_run_counts_and_commits_nothing(lake):
    [report] = replay(lake, 1, 4, "--dry-run")["tasks"]
    assert (report["write_state"], report["rows"]["inserted"]) == ("not-published", 3)
    assert versions(lake.table("copy")) == [1]


def test_a_compaction_in_the_interval_adds_no_row(lake):
    lake.sql(procedure("rewrite_data_files", EVERY_FILE), *inserts(5))
    lake.run_task(COPY)
    replay(lake, 3, 6)
    assert keys(lake) == [1, 2, 3, 4, 4, 5, 5]


def test_corrected_logic_repairs_the_rows_of_the_interval(lake):
    merge = "MERGE INTO copy c USING t ON c.id = t.id WHEN MATCHED THEN UPDATE SET v = upper(t.v)"
    lake.write_workload(f'track = {{ table = "t" }}\nsql = "{merge}"')
    replay(lake, 2, 4)
    assert lake.pyiceberg_rows("copy") == [(1, "v"), (2, "v"), (3, "V"), (4, "V")]


def test_a_component_on_a_feed_gets_the_intervals_deletes(lake):
    lake.sql("CREATE TABLE mirror (id INT, v STRING)", "DELETE FROM t WHERE id = 2", "DELETE FROM t WHERE id = 3")
    track = 'track = { table = "t", reads = "changes" }\nlatest = { key = "id" }'
    lake.run_task(f'{track}\ncomponent = "builtin:upsert"\ntarget = "mirror"\non = ["id"]')
    lake.sql(*inserts(2, 3, table="mirror"))
    replay(lake, 4, 5)
    assert keys(lake, "mirror") == [1, 3, 4]


def test_whole_is_the_source_at_the_end_of_the_interval(lake):
    lake.write_workload("track = { table = \"t\" }\nsql = \"INSERT INTO copy SELECT sum(id) * 10, '' FROM whole('t')\"")
    replay(lake, 2, 3)
    assert keys(lake) == [1, 2, 3, 4, 60]


def test_task_chooses_one_of_several(lake):
    lake.sql("CREATE TABLE other (id INT, v STRING)")
    lake.write_workload(COPY, f'after = ["task0"]\n{COPY.replace("INTO copy", "INTO other")}')
    lake.call("run", "workload.toml")
    replay(lake, 3, 4, "--task", "task1")
    assert (keys(lake), keys(lake, "other")) == ([1, 2, 3, 4], [1, 2, 3, 4, 4])
    assert "task2" in refusal(lake, 3, 4, "--task", "task2")


def test_an_interval_that_was_not_applied_before_is_refused(lake):
    lake.sql(*inserts(5))
    assert "not yet applied" in refusal(lake, 3, 5)
    lake.write_workload('id = "new"\n' + COPY.replace('"t" }', '"t", start = "all" }'))
    assert "has not run yet" in refusal(lake, 1, 2)


def test_ends_that_are_unknown_reversed_or_off_the_branch_are_refused(lake):
    lake.sql("ALTER TABLE t CREATE BRANCH side", *inserts(5, table="t.branch_side"), *inserts(6))
    lake.run_task(COPY)
    assert "987654321" in refusal(lake, 987654321, 3)
    assert "987654321" in refusal(lake, 1, 987654321)
    for first, last in ((3, 1), (1, 5), (5, 6)):
        refusal(lake, first, last)


def test_an_interval_that_has_partly_expired_is_refused(lake):
    lake.sql("ALTER TABLE t CREATE TAG one AS OF VERSION 1")
    call(lake, "expire_snapshots", ANY_AGE, "retain_last => 2")
    assert "expired" in refusal(lake, 1, 4)


@pytest.mark.parametrize(
    "flags",
    ["--replay", "--replay --from 1", "--from 1 --to 2", "--replay --from 1 --to 2 --follow"],
)
def test_half_a_request_is_wrong_usage(lake, flags):
    lake.call("run", "workload.toml", *flags.split(), status=2)
