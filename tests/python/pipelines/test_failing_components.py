"""A component's error or trap is traced to its row. A broken limit or an invalid answer fails the run."""

import pytest

from .workloads import REJECTING, TRACK, error_of, insert, mend, reasons, rejected, retry, run, write

LARGEST = 2**63 - 1


@pytest.fixture(autouse=True)
def tables(lake, guest):
    (lake.folder / "guest.wasm").write_bytes(guest)
    lake.sql(
        *(f"CREATE TABLE {name} (id BIGINT, n BIGINT)" for name in ("source", "t")), insert((1, 1), (2, 2), (3, 3))
    )


def guest_task(mode: str, **keys) -> dict:
    return {"track": TRACK, "component": "guest.wasm", "target": "t", "on": "id", "config": {"mode": mode}} | keys


def test_an_error_on_one_row_is_named_or_rejected(lake):
    lake.sql(insert((2, LARGEST), table="t"), "INSERT INTO source SELECT id, 1 FROM range(10, 3000)")
    write(lake, guest_task("sum-repeats"))
    message = error_of(lake)["message"]
    assert message.startswith("the source row with id = 2") and "overflows" in message

    write(lake, guest_task("sum-repeats", **REJECTING))
    assert run(lake)["rows"]["inserted"] == 2992
    assert rejected(lake) == [(2, 2)] and "overflows" in reasons(lake)[2]

    lake.sql("UPDATE t SET n = 10 WHERE id = 2")
    retry(lake)
    assert lake.rows("SELECT * FROM t WHERE id < 10") == [(1, 1), (2, 12), (3, 3)]
    assert rejected(lake) == []


def test_only_the_failing_row_of_a_key_is_rejected(lake):
    lake.sql(insert((2, LARGEST)), insert((2, 5)))
    write(lake, guest_task("sum-repeats", **REJECTING))
    run(lake)
    assert lake.pyiceberg_rows() == [(1, 1), (2, 7), (3, 3)]
    assert rejected(lake) == [(2, LARGEST)]


@pytest.mark.parametrize("mode", ["error", "exit", "trap"])
def test_each_way_to_fail_rejects_within_max_rejects(lake, mode):
    write(lake, guest_task(mode, max_rejects=2, **REJECTING))
    assert "max_rejects" in error_of(lake)["message"]
    write(lake, guest_task(mode, max_rejects=3, **REJECTING))
    run(lake)
    assert rejected(lake) == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    ("mode", "limits", "kind"),
    [
        ("loop", {"call_time": "200ms"}, "limit"),
        ("allocate", {"memory": "32MB"}, "limit"),
        ("recurse", {}, "limit"),
        ("error-in-open", {}, "component"),
    ],
)
def test_what_is_no_rows_fault_fails_the_run(lake, mode, limits, kind):
    write(lake, guest_task(mode, limits=limits, **REJECTING))
    assert error_of(lake)["kind"] == kind


def test_rows_that_fail_a_query_and_rows_that_the_component_rejects_are_retried_where_they_stopped(lake):
    lake.sql("CREATE TABLE texts AS VALUES (1, '1'), (2, 'x'), (3, '-3') AS texts(id, v)")
    keys = {"track": {"table": "texts"}, "source": "SELECT id, CAST(v AS BIGINT) * 10 AS n FROM texts"}
    write(lake, guest_task("reject-negative", **keys, **REJECTING))
    assert run(lake)["rows"]["rejected"] == 2
    assert lake.rows("SELECT stage, `row` FROM bad") == [
        ("component", '{"id":3,"n":-30}'),
        ("source", '{"id":2,"v":"x"}'),
    ]
    lake.sql(mend("x", "2"), "UPDATE bad SET `row` = replace(`row`, '-30', '30')")
    assert retry(lake)["rows"]["inserted"] == 2
    assert lake.pyiceberg_rows() == [(1, 10), (2, 20), (3, 30)]
    assert rejected(lake) == []


def test_a_builtin_has_a_null_in_a_required_column_named_or_rejected(lake):
    lake.sql("CREATE TABLE strict (id BIGINT, n INT NOT NULL)", insert((4, None), (5, LARGEST)))
    upsert = {"track": TRACK, "component": "builtin:upsert", "target": "strict", "on": "id"}
    write(lake, upsert)
    message = error_of(lake)["message"]
    assert message.startswith(("the source row with id = 4", "the source row with id = 5")) and "`n`" in message
    write(lake, upsert | REJECTING)
    run(lake)
    assert lake.pyiceberg_rows("strict") == [(1, 1), (2, 2), (3, 3)]
    assert rejected(lake) == [(4, None), (5, LARGEST)]
