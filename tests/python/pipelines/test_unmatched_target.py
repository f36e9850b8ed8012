"""A component that asks for the target rows that its source lacks, against a model and against `BY SOURCE`."""

import random

import pytest
from support.functions import GUEST
from support.lake import in_order
from support.seeds import seeds
from support.statements import stored_as

from .workloads import TRACK, error_of, insert, run, run_all, validate, write

COLUMNS = "(id BIGINT, n BIGINT, is_current BOOLEAN)"
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
STATEMENTS = {
    "unmatched-delete": f"ON t.id = s.id {UPSERT} WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "unmatched-update": f"ON t.id = s.id {UPSERT} WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = -t.n",
    "unmatched-delete-current": f"""ON t.id = s.id AND t.is_current {UPSERT}
        WHEN NOT MATCHED BY SOURCE AND t.is_current THEN DELETE""",
}


@pytest.fixture(autouse=True)
def component(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)


def by_guest(mode: str, **keys) -> dict:
    task = {"component": GUEST, "source": "SELECT * FROM source", "target": "t", "on": "id", "config": {"mode": mode}}
    return task | keys


def merged(mode: str, target: list[tuple], source: list[tuple]) -> list[tuple]:
    by_key = {row[0]: row for row in source if row[0] is not None}
    matched = set()
    rows = []
    for id, n, is_current in target:
        if mode == "unmatched-delete-current" and not is_current:
            rows.append((id, n, is_current))
        elif id in by_key:
            matched.add(id)
            rows.append(by_key[id])
        elif mode == "unmatched-update":
            rows.append((id, n and -n, is_current))
    return in_order(rows + [row for row in source if row[0] not in matched])


@pytest.mark.parametrize("seed", seeds(3))
def test_random_rounds(lake, seed):
    chance = random.Random(seed)
    mode = list(STATEMENTS)[seed % len(STATEMENTS)]

    def rows_with(ids: list) -> list[tuple]:
        return [(id, chance.choice([None, *range(1, 9)]), chance.choice([True, True, False, None])) for id in ids]

    layout = chance.choice(["", "PARTITIONED BY (truncate(10, id))", "PARTITIONED BY (is_current)"])
    storage = stored_as(chance.choice([2, 3]), chance.choice(["copy-on-write", "merge-on-read"]))
    lake.sql(*(f"CREATE TABLE {name} {COLUMNS} {layout} {storage}" for name in ("source", "t", "by_sql")))
    write(lake, by_guest(mode), {"sql": f"MERGE INTO by_sql t USING source s {STATEMENTS[mode]}"})
    target = []
    # A narrow source lets the join skip files, whose rows are unmatched all the same.
    for keys in (range(40), range(12, 16), range(0)):
        added = rows_with(chance.choices([None, *range(40)], k=30))
        source = rows_with([*chance.sample(keys, len(keys) // 2), *[None] * bool(keys) * 2])
        refill = ["DELETE FROM source", *([insert(*source)] if source else [])]
        lake.sql(insert(*added, table="t"), insert(*added, table="by_sql"), *refill)
        ours, theirs = run_all(lake)
        target = merged(mode, target + added, source)
        assert lake.select("SELECT * FROM t", "SELECT * FROM by_sql") == [target, target]
        assert ours["rows"] == theirs["rows"]
    assert lake.pyiceberg_rows() == target


@pytest.mark.slow
@pytest.mark.parametrize("mode", [*STATEMENTS, "unmatched-delete-repeats"])
def test_a_source_that_spills(lake, mode):
    padded = "SELECT *, repeat(CAST(id AS STRING), 100) AS padding FROM source"
    lake.sql(
        "CREATE TABLE t AS SELECT id, id AS n, id % 5 > 0 AS is_current, '' AS padding FROM range(90000)",
        "CREATE TABLE source AS SELECT 2 * id AS id, 1L AS n, true AS is_current FROM range(60000)",
    )
    expected = merged(mode, lake.rows("SELECT id, n, is_current FROM t"), lake.pyiceberg_rows("source"))
    write(lake, by_guest(mode, source=padded))
    lake.environment["TMPDIR"] = str(lake.folder / "spills")
    assert "spills" in error_of(lake, "--memory", "48MB")["message"]
    (lake.folder / "spills").mkdir()
    run(lake, "--memory", "48MB")
    assert lake.pyiceberg_rows(selected_fields=("id", "n", "is_current")) == expected


def test_it_is_allowed_on_the_whole_of_a_tracked_table_only(lake):
    lake.sql(*(f"CREATE TABLE {name} (id BIGINT, n BIGINT)" for name in ("source", "t")))
    lake.sql(insert((1, 1), (2, 2)), insert((2, 0), (3, 0), table="t"))
    without_key = {key: value for key, value in by_guest("unmatched-delete").items() if key != "on"}
    for task, words in [(by_guest("unmatched-delete", track=TRACK), "over an interval"), (without_key, "needs `on`")]:
        write(lake, task)
        assert words in validate(lake, status=1) and words in error_of(lake)["message"]
    for mode in ("unmatched-copy", "unmatched-reject"):
        write(lake, by_guest(mode, rejects="bad"))
        assert error_of(lake)["kind"] == "component"

    write(lake, by_guest("unmatched-delete", track=TRACK, source="SELECT * FROM whole('source')"))
    assert run(lake, "--dry-run")["rows"]["deleted"] == 1
    assert lake.pyiceberg_rows() == [(2, 0), (3, 0)]
    for change, rows in [(insert((4, 4)), [(1, 1), (2, 2), (4, 4)]), ("DELETE FROM source", [])]:
        lake.sql(change)
        run(lake)
        assert lake.pyiceberg_rows() == rows
