"""What a run asks of S3."""

import shutil

import pytest

pytestmark = pytest.mark.parametrize("backend", ["postgres"])

MERGE = """track = { table = "s" }
sql = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
"""


def append_files(lake, numbers):
    lake.sql(*(f"INSERT INTO t SELECT id, 0 FROM range({n * 100}, {n * 100 + 100})" for n in numbers))


def update(lake, s3, keeps_cache=True):
    """Updates two rows of the first file, and returns the run's report."""
    lake.sql("INSERT INTO s VALUES (3, 1), (5, 1)")
    if not keeps_cache:
        shutil.rmtree(lake.home / "cache")
    s3.requests.clear()
    report = lake.run_task(MERGE)
    assert report["rows"]["updated"] == 2
    return report


def create(lake, s3, partitioning=""):
    lake.sql(f"CREATE TABLE t (id BIGINT, n INT) {partitioning}", "CREATE TABLE s (id BIGINT, n INT)")
    append_files(lake, range(2))
    update(lake, s3)
    update(lake, s3)


def test_the_report_counts_what_the_store_was_sent_and_what_it_answered(lake, s3):
    create(lake, s3)
    answered = []

    def record(request):
        reply = s3.forward(request)
        answered.append(len(reply.body))
        return reply

    lake.sql("INSERT INTO s VALUES (7, 1)")
    s3.requests.clear()
    s3.handle = record
    assert lake.run_task(MERGE)["object_store"] == {
        "requests": len(s3.requests),
        "bytes_read": sum(answered),
        "bytes_written": sum(len(request.body) for request in s3.requests),
    }


def test_a_runner_that_keeps_its_cache_asks_no_more_of_a_larger_table(lake, s3):
    create(lake, s3)
    before = update(lake, s3)["object_store"]["requests"]
    append_files(lake, range(2, 20))
    update(lake, s3)
    assert update(lake, s3)["object_store"]["requests"] == before


def test_a_new_runner_reads_no_manifest_of_other_partitions(lake, s3):
    create(lake, s3, "PARTITIONED BY (truncate(100, id))")
    append_files(lake, range(2, 40))
    update(lake, s3, keeps_cache=False)
    read = {request.path for request in s3.requests if request.method == "GET" and request.path.endswith("-m0.avro")}
    assert 0 < len(read) < 12, read
    assert lake.rows("SELECT count(*), sum(n) FROM t") == [(4000, 2)]
