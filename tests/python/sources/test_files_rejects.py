"""With on_error = "reject", each bad line reaches the rejects table once, and the good lines go through."""

import json
import random
from pathlib import Path

import pytest
from support.landing import ids_in, land
from support.seeds import seeds
from support.tasks import COPY, CREATE_SUMS, failure_of, race_and_kill, run, table_names, task

STATED = {"files": "landing", "columns": "id BIGINT, n BIGINT"}
MIXED = {
    "a.json": ['{"id": 1}', "{oops", "", '{"id": "x"}', "7", '{"id": 2, "n": 1', '{"id": 3}'],
    "a.csv": ["id,n", "1,1", "x,1", "", "2,2,2", "3,3"],
}
NO_ROWS = {"torn": b'{"id": 9, "n', "text": b"not json", "log": b"[INFO] started", "bytes": b'{"n": "\xff"}'}
BAD_LINES = {"a.json": [2, 4, 5, 6], "a.csv": [3, 5]}


@pytest.fixture(autouse=True)
def target(lake):
    lake.sql(CREATE_SUMS)


def rejecting(sql: str = COPY, track: dict = STATED, **keys) -> str:
    return task(track=track, sql=sql, on_error="reject", rejects="bad", **keys)


def rejected(lake) -> list[tuple]:
    rows = [json.loads(row) for (row,) in lake.pyiceberg_rows("bad", selected_fields=("row",))]
    return sorted((Path(row["file"]).name, row["line"], row["text"]) for row in rows)


def bad_lines_of(name: str) -> list[tuple]:
    return [(name, line, MIXED[name][line - 1]) for line in BAD_LINES[name]]


@pytest.mark.parametrize("name", MIXED)
def test_bad_lines_are_kept_with_their_file_and_number(lake, name):
    land(lake, name, *MIXED[name])
    report = run(lake, rejecting())
    run(lake, rejecting())
    assert ids_in(lake) == [1, 3]
    assert rejected(lake) == bad_lines_of(name)
    assert report["rows"]["rejected"] == len(BAD_LINES[name])


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("SELECT * FROM source UNION ALL SELECT * FROM source", [1, 1, 3, 3]),
        ("SELECT * FROM source LIMIT 1", [1]),
        ("SELECT * FROM source WHERE false", []),
        ("SELECT count(*), 0 FROM source", [2]),
    ],
    ids=["twice", "limit", "never", "count"],
)
def test_bad_lines_do_not_depend_on_the_query(lake, query, ids):
    land(lake, "a.json", *MIXED["a.json"])
    run(lake, rejecting(f"INSERT INTO t {query}"))
    assert ids_in(lake) == ids
    assert rejected(lake) == bad_lines_of("a.json")


def test_max_rejects_stops_the_run(lake):
    land(lake, "a.csv", *MIXED["a.csv"])
    assert "max_rejects" in failure_of(lake, rejecting(max_rejects=1))
    assert rejected(lake) == []
    run(lake, rejecting(max_rejects=2))
    assert ids_in(lake) == [1, 3]
    assert rejected(lake) == bad_lines_of("a.csv")


def test_a_dry_run_counts_bad_lines_and_keeps_none(lake):
    land(lake, "a.csv", *MIXED["a.csv"])
    assert run(lake, rejecting(), "--dry-run")["rows"]["rejected"] == 2
    assert table_names(lake) == ["t"]


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("kind", NO_ROWS)
def test_a_line_that_is_no_row_spoils_no_other(lake, kind, number):
    texts = [b'{"id": 1}', b'{"id": 2}']
    texts.insert(number - 1, NO_ROWS[kind])
    land(lake, "a.json").write_bytes(b"\n".join(texts))
    run(lake, rejecting())
    assert ids_in(lake) == [1, 2]
    assert [line for _, line, _ in rejected(lake)] == [number]


def test_a_quoted_line_break_counts_as_a_line(lake):
    land(lake, "a.csv", "id,note", '1,"two', 'lines"', "x,y", "2,z")
    track = {"files": "landing", "columns": "id BIGINT, note STRING"}
    run(lake, rejecting("INSERT INTO t SELECT id, length(note) FROM source", track))
    assert lake.pyiceberg_rows() == [(1, 9), (2, 1)]
    assert rejected(lake) == [("a.csv", 4, "x,y")]


def test_a_quote_that_takes_in_later_rows_fails_the_run(lake):
    land(lake, "a.csv", "id,n", "1,1", '2,"2', "3,3", "4,4")
    assert "a.csv, line 3: a quote opens here and is never closed" in failure_of(lake, rejecting())
    assert ids_in(lake) == []


def test_a_component_and_the_reader_share_the_rejects_table(lake):
    land(lake, "a.csv", *MIXED["a.csv"])
    run(lake, task(track=STATED, component="builtin:upsert", target="t", on="id", on_error="reject", rejects="bad"))
    assert ids_in(lake) == [1, 3]
    assert rejected(lake) == bad_lines_of("a.csv")


@pytest.mark.parametrize("seed", seeds(1))
def test_bad_lines_are_kept_once_through_races_and_kills(lake, seed):
    chance = random.Random(seed)
    for n in range(8):
        land(lake, f"{n}.json", {"id": n}, "{oops")
        race_and_kill(lake, rejecting(), chance)
    run(lake, rejecting())
    assert ids_in(lake) == list(range(8))
    assert rejected(lake) == [(f"{n}.json", 2, "{oops") for n in range(8)]


@pytest.mark.parametrize(
    ("name", "header", "template"),
    [("a.json", [], '{{"id": {}, "n": {}, "note": "{}"}}'), ("a.csv", ["id,n,note"], "{},{},{}")],
    ids=["json", "csv"],
)
def test_a_file_that_is_read_in_pieces_keeps_its_order_and_line_numbers(lake, name, header, template):
    count = 24_000
    texts = header + [template.format(n % 7, n, "x" * 600) for n in range(count)]
    bad = [100, 9_000, 16_000, 23_000]
    for line in bad:
        texts[line - 1] = template.format('"x"', 0, "")
    assert land(lake, name, *texts).stat().st_size > 8 << 20
    track = {"files": "landing", "columns": "id BIGINT, n BIGINT, note STRING"}
    run(lake, rejecting("INSERT INTO t SELECT id, n FROM source", track, latest={"key": "id"}))
    assert lake.pyiceberg_rows() == sorted((n % 7, n) for n in range(count - 7, count))
    assert [line for _, line, _ in rejected(lake)] == bad
