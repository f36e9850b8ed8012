"""Which files a task finds, on a disk and in a bucket."""

import gzip

import pytest
from support.landing import Bucket, ids_in, land, land_ids, lines
from support.tasks import COPY, failure_of, run, task

UNFINISHED = [".a.json", "_SUCCESS", "_temporary/0/a.json", "day/.staging/a.json", "a.json._COPYING_"]


def load(files: str = "landing") -> str:
    return task(track={"files": files}, create=True, sql=COPY)


def test_hidden_and_unfinished_files_are_passed_over(lake):
    for name in UNFINISHED:
        land(lake, name, {"id": 9})
    land_ids(lake, 1)
    run(lake, load())
    assert ids_in(lake) == [1]


def test_an_empty_file_is_applied_once_it_has_rows(lake):
    land_ids(lake, 1)
    land(lake, "2.json")
    run(lake, load())
    land_ids(lake, 2)
    run(lake, load())
    assert ids_in(lake) == [1, 2]


def test_globs(lake):
    for n, name in enumerate(["a.json", "b.txt", "2026/c.json", "2026/01/d.json", "old/e.json"]):
        land(lake, name, {"id": n})
    expected = {
        "*.json": [0],
        "**/*.json": [0, 2, 3, 4],
        "*/*.json": [2, 4],
        "20??": [2, 3],
        "{old,2026/01}/*": [3, 4],
        "[ab].*": [0, 1],
    }
    found = lake.select(*(f"SELECT id FROM read_files('landing/{glob}', format => 'json')" for glob in expected))
    assert found == [[(n,) for n in ids] for ids in expected.values()]


def test_a_wider_pattern_adds_only_the_files_that_it_newly_matches(lake):
    land(lake, "a/1.json", {"id": 1})
    land(lake, "b/2.json", {"id": 2})
    run(lake, load("landing/a/*.json"))
    assert ids_in(lake) == [1]
    run(lake, load("landing/**/*.json"))
    assert ids_in(lake) == [1, 2]


def test_a_pattern_starts_from_the_workload_whatever_its_folder_is_called(lake):
    land(lake, "[x]/in/1.json", {"id": 1})
    workload = lake.folder / lake.write_workload(load("in/*.json"))
    lake.call("run", str(workload.rename(lake.folder / "landing/[x]/workload.toml")))
    assert ids_in(lake) == [1]


def test_a_file_counts_once_however_many_links_lead_to_it(lake):
    first = land(lake, "day/1.json", {"id": 1})
    run(lake, load())
    outside = land(lake, "../outside/2.json", {"id": 2})
    links = {"again.json": first, "latest": first.parent, "day/loop": "..", "2.json": outside, "broken.json": "none"}
    for name, target in links.items():
        (lake.folder / "landing" / name).symlink_to(target)
    run(lake, load())
    assert ids_in(lake) == [1, 2]


def test_hive_folders_give_columns(lake):
    land(lake, "year=2026/city=New%20York/a.json", {"id": 1})
    land(lake, "year=2025/city=__HIVE_DEFAULT_PARTITION__/a.json", {"id": 2})
    run(lake, load())
    land(lake, "year=2024/city=Oslo/a.json", {"id": 3})
    run(lake, load())
    assert lake.rows("SELECT id, year, city FROM t") == [(1, 2026, "New York"), (2, 2025, None), (3, 2024, "Oslo")]


def test_a_link_to_a_hive_folder_does_not_take_its_value_away(lake):
    # With many pairs, some link is listed before its folder.
    for n in range(12):
        folder = land(lake, f"day={n}/a.json", {"id": n}).parent
        folder.with_name(f"link{n}").symlink_to(folder)
    assert lake.rows("SELECT id, day FROM read_files('landing')") == [(n, n) for n in range(12)]


@pytest.mark.parametrize(("name", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")])
def test_the_folder_of_a_table_is_refused(lake, name, kind):
    land_ids(lake, 1)
    land(lake, name, {})
    assert f"{kind} table" in failure_of(lake, load())


def test_files_in_a_bucket(lake, seaweed):
    bucket = Bucket(lake, seaweed)
    settings = load(bucket.url)
    for name in UNFINISHED:
        bucket.put(name, lines({"id": 9}))
    bucket.put("b.json", lines({"id": 1}))
    run(lake, settings)
    bucket.put("a/ö +%20#?.json", lines({"id": 2}))
    bucket.put("a.json.gz", gzip.compress(lines({"id": 3})))
    bucket.put("b.json", lines({"id": 1}))
    run(lake, settings)
    assert ids_in(lake) == [1, 2, 3]

    bucket.put("b.json", lines({"id": 7}))
    assert "b.json has changed" in failure_of(lake, settings)


def test_an_empty_object_is_applied_once_it_has_rows(lake, seaweed):
    bucket = Bucket(lake, seaweed)
    bucket.put("1.json", lines({"id": 1}))
    bucket.put("2.json", b"")
    run(lake, load(bucket.url))
    bucket.put("2.json", lines({"id": 2}))
    run(lake, load(bucket.url))
    assert ids_in(lake) == [1, 2]
