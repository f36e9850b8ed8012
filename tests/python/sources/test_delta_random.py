"""On random histories, Serac reads what delta-rs reads."""

import random
from collections import Counter

import pytest
from support.delta import ADD_CHANGES, RandomHistory, bag, mirror, net_changes, rows_of
from support.seeds import seeds
from support.tasks import CREATE_SUMS, race_and_kill, run, task


@pytest.fixture(params=[True, False], ids=["change-files", "plain"])
def history(request, lake, seed):
    return RandomHistory(lake.folder / "theirs", seed, has_change_files=request.param)


def amounts(rows: list[dict]) -> list[tuple]:
    return sorted((row["id"], row["n"]) for row in rows if row["n"])


@pytest.mark.parametrize("seed", seeds(2))
def test_each_version_and_its_changes(lake, history):
    for step in history.steps():
        step()
    name = f"delta.`{history.folder}`"
    versions = range(history.table.version() + 1)
    expected = [bag(rows_of(history.folder, version)) for version in versions]
    found = lake.sql(queries=[f"SELECT * FROM {name} VERSION AS OF {version}" for version in versions]).results
    assert [bag(rows) for rows in found] == expected

    [feed] = lake.sql(queries=[f"SELECT * FROM table_changes('{name}', 0)"]).results
    rows = Counter()
    for version in versions:
        rows.update(net_changes([change for change in feed if change["_commit_version"] == version]))
        assert rows == expected[version], f"version {version}"


@pytest.mark.parametrize("seed", seeds(1))
def test_a_mirror(lake, history, seed):
    chance = random.Random(seed)
    settings = mirror(history.folder, new_columns="add")
    run(lake, settings)
    for step in history.steps():
        step()
        if chance.random() < 0.4:
            report = run(lake, settings, "--max-snapshots", str(chance.randint(1, 4)))
            expected = rows_of(history.folder, int(report["source"]["to_snapshot"]))
            assert bag(lake.table().scan().to_arrow().to_pylist()) == bag(expected)
    run(lake, settings)
    assert bag(lake.table().scan().to_arrow().to_pylist()) == bag(rows_of(history.folder))


@pytest.mark.parametrize("seed", seeds(1))
def test_amounts_are_added_once_through_races_and_kills(lake, history, seed):
    chance = random.Random(seed)
    lake.sql(CREATE_SUMS)
    settings = task(track={"delta": "theirs", "reads": "changes"}, sql=ADD_CHANGES)
    possible = [[]]
    kills = 0
    for step in history.steps()[:7]:
        step()
        possible.append(amounts(rows_of(history.folder)))
        kills += race_and_kill(lake, settings, chance)
        assert amounts(lake.table().scan().to_arrow().to_pylist()) in possible
    run(lake, settings)
    assert kills
    assert amounts(lake.table().scan().to_arrow().to_pylist()) == possible[-1]
