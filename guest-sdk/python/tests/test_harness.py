import re
from typing import Any

import pytest

from serac_sdk import Action, Error, insert, rows, update
from serac_sdk.testing import run


@rows(copy="all")
def upsert(source: dict[str, Any], target: dict[str, Any] | None) -> Action:
    return insert() if target is None else update()


def test_a_source_row_meets_every_target_row_with_its_key_and_null_meets_none() -> None:
    source = [{"id": 1, "v": 9}, {"v": 9}, {"v": 8}]
    target = [{"id": 1, "v": 1}, {"id": 1, "v": 2}, {"v": 3}]
    outcome = run(upsert, source_columns="id INT, v INT", on=["id"], source=source, target=target)
    assert [row["v"] for row in outcome.rows] == [9, 9, 3, 9, 8]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"source": [{"id": 1}, {"id": 1}]}, "multiple source rows have the key (1,)"),
        ({"source": [{"ident": 1}]}, "a source row has `ident`, but the columns are: id"),
        ({"target_columns": "id INT, v INT NOT NULL"}, "the target column `v` is required"),
        ({"source_columns": "id INT,"}, "expected a name, and found the end"),
        ({"source_columns": "id WORD"}, "expected a type, and found `WORD`"),
        ({"source_columns": "id ARRAY<INT"}, "expected `>`"),
        ({"source_columns": "id INT v INT"}, "expected a comma or the end, and found `v`"),
    ],
)
def test_what_serac_would_refuse_is_refused(settings: dict[str, Any], problem: str) -> None:
    defaults: dict[str, Any] = {"source_columns": "id INT", "on": ["id"], "source": [{"id": 1}]}
    with pytest.raises(Error, match=re.escape(problem)):
        run(upsert, **(defaults | settings))
