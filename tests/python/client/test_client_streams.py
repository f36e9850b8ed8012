"""A result is streamed, never ends early in silence, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import serac
from support.servers import PATIENCE_SECONDS, wait_until

from .steps import ENDLESS, FAILS_LATE, commands_in, fails, leftovers, rows

READERS = {
    "pyarrow": lambda result: pa.table(result)["x"].to_pylist(),
    "pandas": lambda result: list(pd.DataFrame.from_arrow(result)["x"]),
    "to_pandas": lambda result: list(result.to_pandas()["x"]),
    "polars": lambda result: list(pl.DataFrame(result)["x"]),
    "duckdb": lambda result: [x for (x,) in duckdb.connect().sql("FROM result").fetchall()],
}


@contextmanager
def program(code):
    """Python in a process group of its own, as a shell starts it."""
    command = [sys.executable, "-c", f"import serac, pyarrow as pa, time\ndb = serac.connect()\n{code}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0) as child:
        try:
            yield child
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            child.kill()


def test_rows_come_before_the_query_ends(db, scratch):
    with db.sql(ENDLESS) as result:
        batches = iter(result)
        assert all(next(batches).num_rows > 0 for _ in range(3))
        assert len(commands_in(scratch)) == 1
    assert leftovers(scratch) == []
    with fails("invalid-input", "closed"):
        next(batches)


def test_an_abandoned_result_leaves_nothing(db, scratch):
    result = db.sql(f"{ENDLESS} UNION ALL TABLE more", more=pa.table({"id": [1]}))
    assert leftovers(scratch)
    del result
    assert leftovers(scratch) == []
    for _ in db.sql(ENDLESS):
        break
    assert leftovers(scratch) == []
    reader = pa.RecordBatchReader.from_stream(db.sql(ENDLESS))
    reader.read_next_batch()
    del reader
    assert leftovers(scratch) == []


@pytest.mark.parametrize("reader", READERS)
def test_each_library_reads_a_result_once(local, reader):
    result = local.sql("SELECT id AS x FROM range(20000) ORDER BY id")
    assert READERS[reader](result) == list(range(20000))
    with pytest.raises(Exception, match="only once"):
        READERS[reader](result)


@pytest.mark.parametrize("reader", READERS)
def test_a_late_failure_raises_in_each_library(local, reader):
    result = local.sql(FAILS_LATE)
    with pytest.raises(Exception, match="division by zero"):
        READERS[reader](result)


def test_a_late_failure_keeps_its_kind_and_never_becomes_the_end(db, scratch):
    result = db.sql(FAILS_LATE)
    with fails("bad-value", "division by zero"):
        result.read_all()
    assert leftovers(scratch) == []
    with fails("invalid-input"):
        result.read_all()


def test_a_source_that_fails_late_writes_nothing(local):
    source = local.sql(FAILS_LATE)
    with fails("bad-value", "division by zero"):
        local.append("t", source)
    assert rows(local, "SHOW TABLES") == []


def test_a_killed_query_raises(db, scratch):
    result = db.sql(ENDLESS)
    [pid] = commands_in(scratch)
    os.kill(pid, signal.SIGKILL)
    with fails("unknown-outcome", "signal 9"):
        result.read_all()


def test_a_stream_that_is_cut_between_batches_raises(tmp_path):
    batch = pa.record_batch({"id": [1]})
    (tmp_path / "cut").write_bytes(batch.schema.serialize().to_pybytes() + batch.serialize().to_pybytes())
    (tmp_path / "dying").write_text("#!/bin/sh\ncat cut\necho out of memory >&2\nexit 134\n")
    (tmp_path / "dying").chmod(0o755)
    result = serac.connect(binary=tmp_path / "dying").sql("SELECT 1")
    with fails("unknown-outcome", "out of memory"):
        result.read_all()


@pytest.mark.parametrize(
    "code",
    [
        f"for batch in db.sql({ENDLESS!r}): pass",
        f"kept = db.sql({ENDLESS!r}); time.sleep(1000)",
        f"db.sql('CREATE TABLE t AS SELECT max(id % 7) AS n FROM ({ENDLESS}), f', f=pa.table({{'a': [1]}}))",
    ],
    ids=["reading", "holding", "writing"],
)
def test_ctrl_c_leaves_nothing(db, scratch, code):
    with program(code) as child:
        wait_until(lambda: commands_in(scratch), "the query to start")
        os.killpg(child.pid, signal.SIGINT)
        _, errors = child.communicate(timeout=PATIENCE_SECONDS)
    assert errors.endswith("KeyboardInterrupt\n")
    assert leftovers(scratch) == []
    assert rows(db, "SHOW TABLES") == []


def test_a_program_that_ends_with_an_open_result_leaves_nothing_and_a_fork_ends_nothing(scratch):
    code = f"""import os, sys
batches = iter(db.sql({ENDLESS!r}))
if os.fork() == 0:
    sys.exit()
os.wait()
print(all(next(batches).num_rows for _ in range(100)), len(os.listdir({str(scratch)!r})))"""
    with program(code) as child:
        assert child.communicate(timeout=PATIENCE_SECONDS) == ("True 1\n", "")
    assert leftovers(scratch) == []
