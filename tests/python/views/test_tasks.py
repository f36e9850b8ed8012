"""Tasks that refresh a view."""

import json
import signal

import pytest
from pipelines.workloads import FILE, run_all, state_of, validate, write
from support.servers import PATIENCE_SECONDS, wait_until
from support.tasks import race, roll_back
from support.upkeep import age_snapshots, snapshot_id

from .steps import ADD, REFRESH, ROWS, SOURCE, SUMS, assert_equals_query, create, report_of

JOINED = "SELECT id, name FROM t JOIN names USING (g)"
NAME_B = "INSERT INTO names VALUES ('b', 'Bee')"
KEEPING = create(SUMS, verb="CREATE OR REFRESH")
GRAPH = (
    {"track": {"table": "t"}, "sql": "INSERT INTO silver SELECT g, n FROM t", "create": True},
    {"sql": KEEPING.replace("FROM t", "FROM silver")},
    {"sql": create("SELECT sum(total) AS total FROM v", name="top", verb="CREATE OR REFRESH")},
    {"track": {"table": "top", "reads": "changes"}, "sql": "INSERT INTO log SELECT total FROM top", "create": True},
)


@pytest.fixture
def lake(lake):
    lake.sql(*SOURCE, "CREATE TABLE names AS SELECT 'a' AS g, 'Ay' AS name")
    return lake


def standing(lake, *flags: str, status: int = 0) -> dict:
    return json.loads(lake.call("status", FILE, "--json", *flags, status=status).stdout)["tasks"][0]


def pending(sources: list[dict]) -> dict[str, int]:
    return {source["name"]: source["progress"]["pending_snapshots"] for source in sources}


def test_the_report_tells_what_was_done_and_how_far_each_source_is_read(lake):
    lake.sql(create(JOINED), ADD, NAME_B, "DELETE FROM t WHERE id = 1")
    report = report_of(lake)
    assert (report["write_state"], report["refresh"]["strategy"]) == ("published", "incremental")
    assert [report["rows"][kind] for kind in ("inserted", "updated", "deleted")] == [2, 0, 1]
    assert int(report["snapshot"]) == lake.table("v").current_snapshot().snapshot_id
    assert pending(report["refresh"]["sources"]) == {"default.t": 0, "default.names": 0}
    for source in report["refresh"]["sources"]:
        table = lake.table(source["table"]["name"])
        assert int(source["progress"]["from_snapshot"]) == snapshot_id(table, 1)
        assert int(source["progress"]["to_snapshot"]) == table.current_snapshot().snapshot_id
    assert "refresh none, since no source has a new commit" in lake.call("run", FILE).stdout


def test_status_follows_every_source_whoever_refreshes(lake):
    lake.sql(create(JOINED), ADD, ADD, NAME_B)
    write(lake, {"sql": REFRESH})
    behind = standing(lake)
    assert pending(behind["view_sources"]) == {"default.t": 2, "default.names": 1}
    assert behind["source"]["pending_snapshots"] == 3
    assert "default.names" in lake.call("status", FILE).stdout
    lake.sql(REFRESH)
    assert standing(lake)["source"]["pending_snapshots"] == 0


def test_the_lag_is_that_of_the_oldest_unread_commit(lake):
    lake.sql(create(JOINED), ADD, NAME_B)
    write(lake, {"sql": REFRESH})
    age_snapshots(lake.table("names"), hours=2)
    assert standing(lake, "--max-lag", "3h")["source"]["lag_seconds"] >= 7200
    standing(lake, "--max-lag", "1h", status=1)
    assert report_of(lake)["lag_at_start_seconds"] >= 7200
    assert standing(lake, "--max-lag", "1h")["source"]["lag_seconds"] == 0


def test_a_new_definition_is_pending_and_status_makes_nothing(lake):
    write(lake, {"sql": KEEPING})
    before = state_of(lake)
    assert pending(standing(lake)["view_sources"]) == {"default.t": 1}
    assert state_of(lake) == before
    run_all(lake)
    write(lake, {"sql": KEEPING.replace("sum(", "max(")})
    assert standing(lake)["source"]["pending_snapshots"] == 1
    assert run_all(lake)[0]["refresh"]["reason"] == "the view has a new definition"


def test_a_strict_view_that_is_stuck_shows_in_status_until_a_full_refresh(lake):
    lake.sql(ADD, create(SUMS))
    roll_back(lake, snapshot_id(lake.table(), 1))
    report = report_of(lake, status=1)
    assert (report["error"]["kind"], report["write_state"]) == ("progress", "not-published")
    assert "rolled back" in standing(lake, status=1)["error"]["message"]
    assert report_of(lake, "--full-refresh")["refresh"]["strategy"] == "full"
    assert_equals_query(lake, SUMS)


def test_a_rehearsal_counts_what_the_run_then_does_and_leaves_nothing(lake):
    write(lake, *GRAPH)
    for _ in range(2):
        before = state_of(lake)
        validate(lake)
        dry = run_all(lake, "--dry-run")
        assert state_of(lake) == before
        real = run_all(lake)
        assert [report["rows"] for report in dry] == [report["rows"] for report in real]
        assert dry[1]["refresh"]["strategy"] == real[1]["refresh"]["strategy"]
        lake.sql(ADD)
    assert lake.rows("SELECT * FROM log") == [(100,), (100,), (150,)]


def test_a_dry_run_shows_only_the_views_columns(lake):
    lake.sql(create(SUMS), ADD)
    write(lake, {"sql": REFRESH})
    for flags in ([], ["--json"]):
        shown = lake.call("run", FILE, "--dry-run", *flags).stdout
        assert "mean" in shown and "_serac_total" not in shown


def test_a_full_refresh_of_a_task_reaches_the_views_that_follow_from_it(lake):
    write(lake, *GRAPH[:3])
    run_all(lake)
    lake.sql("DELETE FROM t WHERE id = 4")
    reports = run_all(lake, "--full-refresh", "--task", "task0")
    assert [report["refresh"]["strategy"] for report in reports[1:]] == ["full", "full"]
    assert lake.rows("SELECT * FROM top") == [(60,)]


def test_follow_applies_the_commits_of_every_source(lake):
    write(lake, {"sql": create(JOINED, verb="CREATE OR REFRESH")})
    with lake.started("run", FILE, "--follow", "--poll", "50ms") as following:
        assert following.stdout.readline()
        for change, count in [(NAME_B, 3), (ADD, 4)]:
            lake.sql(change)
            wait_until(lambda count=count: len(lake.pyiceberg_rows("v")) == count, "the refresh", pause=0.1)
        following.send_signal(signal.SIGTERM)
        assert following.wait(PATIENCE_SECONDS) == 0
    assert len(lake.table("v").snapshots()) == 3


def test_racing_runs_create_and_refresh_once(lake):
    write(lake, {"sql": KEEPING})
    race(lake, "run", FILE)
    lake.sql(ADD)
    race(lake, "run", FILE)
    assert len(lake.table("v").snapshots()) == 2
    assert_equals_query(lake, SUMS)


def test_a_file_gives_the_same_view_however_it_is_saved(lake):
    text = "-- Sums by group.\n" + KEEPING.replace(" FROM", "\nFROM") + ";\n"
    write(lake, {"sql_file": "v.sql"})
    strategies = []
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("Sums", "Totals")):
        (lake.folder / "v.sql").write_bytes(saved.encode())
        strategies.append(run_all(lake)[0]["refresh"]["strategy"])
    assert strategies == ["full", "none", "none"]


def test_a_variable_cannot_be_a_parameter_of_a_view(lake):
    write(lake, {"sql": KEEPING.replace("sum(n)", "sum(n * :factor)")}, vars={"factor": "2"})
    assert "parameter" in validate(lake, status=1)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"track": {"table": "t"}}, "no use for `track`"),
        ({"create": True}, "no use for `create`"),
        ({"on_error": "reject", "rejects": "bad"}, "reject"),
        ({"new_columns": "add"}, "new_columns"),
        ({"target": "t"}, "target"),
        ({"sql": create(ROWS)}, "CREATE OR REFRESH"),
        ({"sql": create(ROWS, verb="CREATE OR REPLACE")}, "CREATE OR REFRESH"),
        ({"sql": "DROP MATERIALIZED VIEW v"}, "task"),
        ({"sql": REFRESH}, "does not exist"),
        ({"sql": "REFRESH MATERIALIZED VIEW t"}, "is a table"),
        ({"sql": KEEPING.replace("sum(n)", "sum(missing)")}, "missing"),
        ({"sql": f"{KEEPING} LIMIT 1"}, "LIMIT"),
    ],
)
def test_validate_refuses(lake, keys, words):
    write(lake, {"sql": KEEPING} | keys)
    assert words in validate(lake, status=1)


def test_there_is_nothing_to_replay(lake):
    lake.sql(create(SUMS))
    write(lake, {"sql": REFRESH})
    done = lake.call("run", FILE, "--replay", "--to", str(snapshot_id(lake.table(), 1)), status=1)
    assert "nothing to replay" in done.stdout + done.stderr
