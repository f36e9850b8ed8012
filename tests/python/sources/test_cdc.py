"""`builtin:cdc` keeps a mirror of an Iceberg table."""

import random

import pytest
from support.seeds import seeds
from support.tasks import column_names, failure_of, run, task

MIRROR = task(track={"table": "s", "reads": "changes"}, component="builtin:cdc", target="t", on="id", create=True)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_mirror_does_not_depend_on_how_commits_fall_into_runs(lake, mode, version, seed):
    chance = random.Random(seed)
    modes = ", ".join(f"'write.{kind}.mode' = '{mode}'" for kind in ("update", "delete", "merge"))
    lake.sql(
        f"CREATE TABLE s TBLPROPERTIES ('format-version' = '{version}', {modes}) AS SELECT id, id AS n FROM range(9)"
    )
    run(lake, MIRROR)
    changes = [
        "UPDATE s SET n = n + 10 WHERE id % 2 = 0",
        "UPDATE s SET id = id + 1",
        "UPDATE s SET id = 9 - id",
        "DELETE FROM s WHERE id % 3 = 0",
        "INSERT INTO s SELECT id, 7 FROM range(12) WHERE id NOT IN (SELECT id FROM s)",
        "INSERT OVERWRITE s SELECT id, n % 2 FROM s WHERE id <> 4",
    ]
    for _ in range(2):
        lake.sql(*chance.sample(changes, len(changes)))
        run(lake, MIRROR, "--max-snapshots", str(chance.randint(1, 3)))
        run(lake, MIRROR)
        assert lake.rows("SELECT * FROM t") == lake.rows("SELECT * FROM s")
    assert column_names(lake) == ["id", "n"]


def test_a_key_that_is_not_unique_is_an_error(lake):
    lake.sql("CREATE TABLE s AS SELECT 7 AS id")
    run(lake, MIRROR)
    lake.sql("INSERT INTO s VALUES (7)")
    assert "(7)" in failure_of(lake, MIRROR)


def test_it_needs_a_feed(lake):
    lake.sql("CREATE TABLE s AS SELECT 7 AS id")
    assert 'reads = "changes"' in failure_of(lake, MIRROR.replace("changes", "appends"))
