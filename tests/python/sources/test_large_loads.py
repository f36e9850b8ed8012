"""A large load guesses its types from the first rows, and must end as if it had looked at all of them first."""

import pytest

ROWS = 50_000
PADDING = "x" * 200


def write_rows(lake, last):
    lines = [f'{{"id":{number},"n":{number},"pad":"{PADDING}"}}' for number in range(ROWS)]
    (lake.folder / "big.jsonl").write_text("\n".join([*lines, last]))


@pytest.mark.parametrize(
    ("last", "types", "value"),
    [
        ('{"id":-1,"n":7}', ["long", "long", "string"], 7),
        ('{"id":-1,"n":0.5}', ["long", "double", "string"], 0.5),
        # A column of longs would take this without an error.
        ('{"id":-1,"n":"007"}', ["long", "string", "string"], "007"),
        ('{"id":-1,"n":7,"late":true}', ["long", "long", "string", "boolean"], 7),
    ],
)
def test_the_last_row_counts_for_the_types(lake, last, types, value):
    write_rows(lake, last)
    lake.call("load", "t", "big.jsonl")
    table = lake.table("t")
    assert [str(field.field_type) for field in table.schema().fields] == types
    assert lake.rows("SELECT n FROM t WHERE id = -1") == [(value,)]
    assert lake.rows("SELECT count(*) FROM t") == [(ROWS + 1,)]
    assert len(list(lake.home.rglob("*.parquet"))) == len(list(table.scan().plan_files()))


def test_a_bad_last_row_is_named_and_leaves_no_table(lake):
    write_rows(lake, '{"id":')
    failed = lake.call("load", "t", "big.jsonl", status=1)
    assert f"line {ROWS + 1}" in failed.stderr
    assert not list(lake.home.rglob("*.parquet"))
