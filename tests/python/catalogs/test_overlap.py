"""Which requests to S3 run side by side. The proxy holds them back until enough have come."""

import threading

import pytest
from support.proxy import Reply

pytestmark = pytest.mark.parametrize("backend", ["postgres"])

TOGETHER = 16
CREATE = "CREATE TABLE t (id BIGINT, p BIGINT) PARTITIONED BY (p)"
FILL = "INSERT INTO t SELECT id, id % 40 FROM range(400)"


def gather(s3, method, mark):
    """Returns an event that is set once so many such requests have waited at once."""
    met, lock, waiting = threading.Event(), threading.Lock(), []

    def handle(request):
        if request.method == method and mark in request.path:
            with lock:
                waiting.append(request)
                if len(waiting) == TOGETHER:
                    met.set()
            met.wait(5)
            with lock:
                waiting.pop()
        return s3.forward(request)

    s3.handle = handle
    return met


def test_small_files_are_written_and_read_side_by_side_with_one_request_each(lake, s3):
    lake.sql(CREATE)
    written = gather(s3, "PUT", ".parquet")
    lake.sql(FILL)
    read = gather(s3, "GET", ".parquet")
    s3.requests.clear()
    assert lake.rows("SELECT count(*), sum(id) FROM t") == [(400, 79800)]
    assert (written.is_set(), read.is_set()) == (True, True)
    assert sum(".parquet" in request.path for request in s3.requests) == 40


@pytest.mark.parametrize("reads", ["appends", "changes"])
@pytest.mark.parametrize("mark", ["/snap-", ".parquet"])
def test_the_commits_of_a_backlog_are_read_side_by_side(lake, s3, reads, mark):
    task = f"""track = {{ table = "s", reads = "{reads}" }}\nsql = "INSERT INTO t SELECT id FROM s"\n"""
    lake.sql("CREATE TABLE t (id BIGINT)", "CREATE TABLE s AS SELECT 0L AS id")
    lake.run_task(task)
    lake.sql(*(f"INSERT INTO s VALUES ({n})" for n in range(1, 41)))
    read = gather(s3, "GET", mark)
    assert lake.run_task(task)["rows"]["inserted"] == 40
    assert read.is_set()
    assert lake.rows("SELECT count(DISTINCT id) FROM t") == [(41,)]


def test_a_run_reads_nothing_twice_and_nothing_that_it_wrote(lake, s3):
    merge = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *"
    task = f'track = {{ table = "s" }}\nsql = "{merge}"\n'
    lake.sql("CREATE TABLE t AS SELECT id, 0 AS n FROM range(100)", "CREATE TABLE s AS SELECT 1L AS id, 1 AS n")
    lake.run_task(task)
    lake.sql("INSERT INTO s VALUES (2, 1)")
    s3.requests.clear()
    assert lake.run_task(task)["rows"]["updated"] == 1
    paths = [request.path for request in s3.requests]
    assert len(paths) == len(set(paths)), paths


@pytest.mark.parametrize("mark", [".parquet", "-m0.avro", "/snap-"])
def test_an_upload_that_fails_stops_the_commit_and_leaves_no_file(lake, s3, mark):
    lake.sql(CREATE)
    stored, first = set(), threading.Lock()

    def handle(request):
        if request.method == "PUT" and mark in request.path and first.acquire(blocking=False):
            return Reply(400, b"<Error><Code>InvalidRequest</Code></Error>")
        if request.method == "PUT":
            stored.add(request.path.rsplit("/", 1)[1])
        return s3.forward(request)

    s3.handle = handle
    assert "cannot write" in lake.call("sql", FILL, status=1).stderr
    assert lake.table().snapshots() == []
    deletions = " ".join(f"{request.path} {request.body}" for request in s3.requests if request.method != "PUT")
    assert [name for name in stored if name not in deletions] == []
