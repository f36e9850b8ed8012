"""A workload's `[functions]`, in all the SQL that a task has."""

import json
import signal
from contextlib import suppress
from subprocess import TimeoutExpired

import pytest
from support.functions import GUEST, digest_of, last_digests, stored, with_edition
from support.serving import eventually

from .workloads import FILE, REJECTING, TRACK, error_of, insert, reasons, rejected, retry, run, validate, write

FUNCTIONS = dict.fromkeys(["add", "or_zero", "not_negative", "say"], GUEST)
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
BY_UPSERT = {"track": TRACK, "component": "builtin:upsert", "target": "t", "on": "id"}
ENDLESS = {"endless_loop": {"component": GUEST, "limits": {"call_time": "1h"}}}


@pytest.fixture(autouse=True)
def tables(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)
    lake.sql(
        *(f"CREATE TABLE {name} (id BIGINT, n BIGINT)" for name in ("source", "t")), insert((1, 1), (2, -2), (3, 3))
    )


def copying(value: str, **keys) -> dict:
    return {"track": TRACK, "sql": f"INSERT INTO t SELECT id, {value} AS n FROM source"} | keys


def test_the_report_and_the_commit_name_the_functions_that_a_task_calls(lake, guest):
    plus = {"component": GUEST, "function": "add", "limits": {"memory": "32MB"}}
    write(lake, copying("plus(or_zero(n), length(say('hello')))"), functions=FUNCTIONS | {"Plus": plus})
    validate(lake)
    dry = run(lake, "--dry-run")
    assert sorted(shown["row"]["n"] for shown in dry["preview"]) == [3, 6, 8] and not lake.table().snapshots()
    for report in (dry, run(lake)):
        used = {tuple(sorted(each["names"])): each for each in report["functions"]}
        assert set(used) == {("plus",), ("or_zero", "say")} and "component" not in report
        assert {each["digest"] for each in used.values()} == {digest_of(guest)}
        assert "hello" in used["or_zero", "say"]["log"] and used["plus",]["log"] == ""
        assert [limit["limit"] for limit in used["plus",]["limits"] if limit["name"] == "memory"] == [32 << 20]
    assert lake.pyiceberg_rows() == [(1, 6), (2, 3), (3, 8)]
    assert last_digests(lake.table()) == dict.fromkeys(["plus", "or_zero", "say"], digest_of(guest))


def test_a_variable_chooses_the_component_beside_the_workload(lake, guest):
    (lake.folder / "project").mkdir()
    for edition in ("old", "new"):
        (lake.folder / f"project/{edition}.wasm").write_bytes(with_edition(guest, edition))
    task = {"sql": "INSERT INTO editions SELECT read_file('/edition') AS edition", "create": True}
    file = write(lake, task, file="project/w.toml", vars={"edition": "old"}, functions={"read_file": "${edition}.wasm"})
    run(lake, file=file)
    run(lake, "--var", "edition=new", file=file)
    assert lake.pyiceberg_rows("editions") == [("new",), ("old",)]
    assert last_digests(lake.table("editions")) == {"read_file": digest_of(with_edition(guest, "new"))}


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        ({"shuot": GUEST}, "Did you mean `shout`"),
        ({"add": "absent.wasm"}, "absent.wasm"),
        ({"add": "builtin:upsert"}, "function"),
        ({"add": f"{GUEST}@sha256:{'0' * 64}"}, "sha256"),
        ({"add": GUEST, "ADD": GUEST}, "two functions"),
        ({"a-b": GUEST}, "cannot name a function"),
        ({"add": {"component": GUEST, "export": "add"}}, "`function`"),
        ({"add": {"component": GUEST, "limits": {"memory": "soon"}}}, "memory"),
    ],
)
def test_validation_finds_a_wrong_function_that_no_task_calls(lake, functions, words):
    write(lake, copying("n"), functions=functions)
    assert words in validate(lake, status=1)


@pytest.mark.parametrize("is_stored", [False, True], ids=["declared", "stored"])
def test_latest_and_expectations(lake, guest, is_stored):
    lake.sql(insert((1, 5), (11, 9), (2, 0), (13, -20)), *[stored(name, name) for name in FUNCTIONS] * is_stored)
    keys = {
        "latest": {"key": ["add(id % 10, 0)"], "by": "or_zero(-n)"},
        "expect": {"positive": "not_negative(n) > 0"},
        "rejects": "bad",
    }
    write(lake, copying("n", **keys), functions={} if is_stored else FUNCTIONS)
    assert run(lake)["expectations"] == {"positive": 3}
    assert (lake.pyiceberg_rows(), rejected(lake)) == ([(1, 1), (3, 3)], [(2, -2), (2, 0), (13, -20)])
    names = ["local.default." * is_stored + name for name in ("add", "or_zero", "not_negative")]
    assert last_digests(lake.table()) == dict.fromkeys(names, digest_of(guest))


def test_a_components_source_and_order(lake):
    lake.sql(insert((1, 7), (1, 4), (3, 0)))
    keys = {
        "component": GUEST,
        "config": {"mode": "unmatched-delete-repeats"},
        "source": "SELECT id, add(n, 100) AS n FROM whole('source')",
        "order_by": ["or_zero(-n)"],
    }
    write(lake, BY_UPSERT | keys, functions=FUNCTIONS)
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 101), (2, 98), (3, 100)]
    assert set(last_digests(lake.table())) == {"add", "or_zero"}


@pytest.mark.parametrize("is_stored", [False, True], ids=["declared", "stored"])
def test_change_events(lake, is_stored):
    events = """AUTO CDC INTO t FROM (SELECT id, add(n, 10) AS n FROM source) KEYS (id)
        APPLY AS DELETE WHEN or_zero(n) = 10 SEQUENCE BY not_negative(100 - n)"""
    write(lake, {"track": TRACK, "sql": events}, functions={} if is_stored else FUNCTIONS)
    lake.sql(insert((1, 5)), *[stored(name, name) for name in FUNCTIONS] * is_stored)
    validate(lake)
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 11), (2, 8), (3, 13)]
    lake.sql(insert((1, -1), (2, 0), (3, 0)))
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 9), (2, 8)]
    assert {name.split(".")[-1] for name in last_digests(lake.table())} == {"add", "or_zero", "not_negative"}


def test_a_function_with_a_built_in_name_changes_only_the_users_sql(lake):
    names = ["coalesce", "max", "min", "max_by", "count", "row_number", "struct", "named_struct", "if", "isnull"]
    events = "AUTO CDC INTO t FROM source KEYS (id) APPLY AS DELETE WHEN max(n, 1) = 10 SEQUENCE BY n"
    write(
        lake,
        {"track": TRACK, "sql": events},
        functions={name: {"component": GUEST, "function": "add"} for name in names},
    )
    run(lake)
    lake.sql(insert((1, 5), (2, -3), (3, 9)))
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 5), (2, -2)]


@pytest.mark.parametrize(
    "task",
    [
        copying("not_negative(n)"),
        {"track": TRACK, "sql": "INSERT INTO t SELECT * FROM source WHERE not_negative(n) >= 0"},
        {
            "track": TRACK,
            "sql": """MERGE INTO t USING source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = not_negative(s.n)
                WHEN NOT MATCHED AND not_negative(s.n) >= 0 THEN INSERT *""",
        },
        {"track": TRACK, "sql": f"MERGE INTO t USING source s ON t.id = s.id + 0 * not_negative(s.n) {UPSERT}"},
        copying("n", latest={"key": ["id"], "by": "not_negative(n)"}),
        BY_UPSERT | {"source": "SELECT id, not_negative(n) AS n FROM source"},
        {"track": TRACK, "sql": "AUTO CDC INTO t FROM source KEYS (id) SEQUENCE BY not_negative(n)"},
    ],
    ids=["value", "filter", "clauses", "join", "latest", "component", "events"],
)
def test_a_row_on_which_a_function_fails_is_named_or_rejected(lake, task):
    write(lake, task, functions=FUNCTIONS)
    message = error_of(lake)["message"]
    assert message.startswith("the source row with id = 2") and "-2 is negative" in message

    rows = [(1, 1), (2, -2), (3, 3), *((id, -id if id % 1000 == 0 else id) for id in range(10, 3000))]
    lake.sql("INSERT INTO source SELECT id, if(id % 1000 = 0, -id, id) FROM range(10, 3000)")
    write(lake, task | REJECTING, functions=FUNCTIONS)
    assert run(lake)["rows"]["rejected"] == 3
    assert lake.pyiceberg_rows() == [row for row in rows if row[1] >= 0]
    assert rejected(lake) == [row for row in rows if row[1] < 0]
    assert all(f"-{id} is negative" in reason for id, reason in reasons(lake).items())


def test_each_run_of_a_follower_takes_the_stored_function_as_it_is_then(lake):
    lake.sql(stored("f", "or_zero"))
    write(lake, copying("f(nullif(n, 1))"))
    with lake.started("run", FILE, "--follow", "--poll", "50ms") as process:
        eventually(lambda: process.poll() is not None or lake.pyiceberg_rows(), "the first run")
        lake.sql(stored("f", "echo_long", create="CREATE OR REPLACE FUNCTION"))
        # A run that began before the replacement may take the first of these rows.
        for rows in (4, 5):
            lake.sql(insert((rows, 1)))
            eventually(lambda rows=rows: process.poll() is not None or len(lake.pyiceberg_rows()) == rows, "a run")
    found = dict(lake.pyiceberg_rows())
    assert (found[1], found[5]) == (0, None)


def test_a_retry_calls_the_functions_too(lake):
    write(lake, copying("add(not_negative(n), 10)", **REJECTING), functions=FUNCTIONS)
    run(lake)
    lake.sql("UPDATE bad SET `row` = replace(`row`, '-2', '2')")
    retry(lake, "--where", "add(1, 1) = 2")
    assert (lake.pyiceberg_rows(), rejected(lake)) == ([(1, 11), (2, 12), (3, 13)], [])
    assert set(last_digests(lake.table())) == {"add", "not_negative"}


def test_a_trap_rejects_its_row_and_a_broken_limit_fails_the_run(lake):
    functions = {"trap": GUEST, "endless_loop": {"component": GUEST, "limits": {"call_time": "300ms"}}}
    for keys in (copying("if(n < 0, endless_loop(n), n)"), copying("n", expect={"ends": "endless_loop(n) > 0"})):
        write(lake, keys | REJECTING, functions=functions)
        assert error_of(lake)["kind"] == "limit"
    write(lake, copying("if(n < 0, trap(n), n)", **REJECTING), functions=functions)
    run(lake)
    assert (lake.pyiceberg_rows(), rejected(lake)) == ([(1, 1), (3, 3)], [(2, -2)])


def test_a_deadline_or_a_timeout_ends_an_endless_function(lake):
    write(lake, copying("endless_loop(n)"), functions=ENDLESS)
    validate(lake)
    assert error_of(lake, "--deadline", "1s")["kind"] == "limit"
    write(lake, copying("endless_loop(n)", **REJECTING), functions=ENDLESS, timeout="1s")
    assert error_of(lake)["kind"] == "limit"


def test_ctrl_c_ends_an_endless_function_and_rejects_no_row(lake):
    write(lake, copying("n", expect={"ends": "endless_loop(n) > 0"}, **REJECTING), functions=ENDLESS)
    validate(lake)
    with lake.started("run", FILE, "--json", "--verbose") as process:
        assert process.stderr.readline()
        with suppress(TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        [report] = json.loads(process.communicate(timeout=60)[0])["tasks"]
    assert (report["status"], report["write_state"], report["rows"]["rejected"]) == ("cancelled", "not-published", 0)
