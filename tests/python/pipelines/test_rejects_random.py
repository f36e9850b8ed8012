"""However commits fall into runs, and whatever is killed, each row is in the target or the rejects, once."""

import random
from collections import Counter

import pytest
from support.lake import in_order
from support.seeds import seeds
from support.tasks import kill_midway

from .workloads import FILE, REJECTING, TRACK, insert, mend, rejected, retry, run, write

RUN, RETRY = ("run", FILE), ("rejects", "retry", FILE)
TABLES = ("CREATE TABLE source (id BIGINT, v STRING, seq INT)", "CREATE TABLE t (id BIGINT, n BIGINT)")
SCREENED = {"track": TRACK, "expect": {"known": "v <> 'unknown'"}} | REJECTING
MERGE = "MERGE INTO t USING ({}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = {} WHEN NOT MATCHED THEN INSERT *"
ADDING = {"sql": MERGE.format("SELECT id, sum(CAST(v AS INT)) AS n FROM source GROUP BY id", "t.n + s.n")}
LATEST = {
    "sql": MERGE.format("SELECT id, CAST(v AS INT) AS n FROM source", "s.n"),
    "latest": {"key": "id", "by": "seq"},
}


def random_commits(chance: random.Random, count: int) -> list[list[tuple]]:
    def value() -> str:
        return chance.choice(["x", "unknown", *(str(chance.randrange(10**6)) for _ in range(3))])

    return [[(chance.randrange(4), value(), commit * 10 + n) for n in range(5)] for commit in range(count)]


def totals(rows: list[tuple]) -> list[tuple]:
    sums = Counter()
    for key, v, _ in rows:
        sums[key] += int(v)
    return in_order(sums.items())


def last_values(rows: list[tuple]) -> list[tuple]:
    return in_order({key: int(v) for key, v, _ in rows}.items())


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(("logic", "model"), [(ADDING, totals), (LATEST, last_values)], ids=["adding", "latest"])
def test_any_division_gives_the_same_rows(lake, logic, model, seed):
    chance = random.Random(seed)
    commits = random_commits(chance, 8)
    lake.sql(*TABLES)
    write(lake, SCREENED | logic)
    for commit in commits:
        lake.sql(insert(*commit))
        if chance.random() < 0.6:
            kill_midway(lake, chance, RUN, (*RUN, f"--max-snapshots={chance.randrange(1, 3)}"))
    run(lake)

    rows = [row for commit in commits for row in commit]
    assert lake.pyiceberg_rows() == model([row for row in rows if row[1].isdigit()])
    bad = in_order(row for row in rows if not row[1].isdigit())
    if logic is ADDING:
        assert rejected(lake) == bad
        return
    # The logic never sees a row that a later good one of the same run hides, and so cannot fail on it.
    last_good = {key: seq for key, v, seq in rows if v.isdigit()}
    certain = {(key, v, seq) for key, v, seq in bad if v == "unknown" or seq > last_good.get(key, -1)}
    found = rejected(lake)
    assert len(set(found)) == len(found) and certain <= set(found) <= set(bad)


@pytest.mark.parametrize("seed", seeds(1))
def test_killed_retries_and_runs_that_race_apply_each_mended_row_once(lake, seed):
    chance = random.Random(seed)
    first, *commits = random_commits(chance, 8)
    lake.sql(*TABLES, insert(*first))
    write(lake, SCREENED | ADDING)
    run(lake)
    for commit in commits:
        lake.sql(insert(*commit), mend("x", "1000003"))
        kill_midway(lake, chance, *chance.choice([[RETRY], [RETRY, RETRY], [RUN, RETRY], [RUN, RETRY]]), files=40)
    run(lake)
    lake.sql(mend("x", "1000003"))
    retry(lake)

    rows = [(key, v.replace("x", "1000003"), seq) for commit in [first, *commits] for key, v, seq in commit]
    assert lake.pyiceberg_rows() == totals([row for row in rows if row[1].isdigit()])
    assert rejected(lake) == in_order(row for row in rows if row[1] == "unknown")
