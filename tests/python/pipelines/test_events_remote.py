"""Events and their erasure with a REST catalog and S3."""

from uuid import uuid4

import pytest
from pyarrow.fs import FileSelector
from support.tasks import race, run

from pipelines.erasure import SECRET, erase, traces_in, unpacked
from pipelines.events import HISTORY, all_tables, apply, auto_cdc, delete, put, send


def apply_and_erase(lake, find_traces) -> None:
    settings = auto_cdc(HISTORY)
    apply(lake, settings, put(1, 1, "a"), delete(1, 5), put(2, 1, SECRET))
    send(lake, put(1, 3, "b"), put(2, 2, "c"))
    race(lake, "run", lake.write_workload(settings))
    assert find_traces()
    erase(lake, "id = 2")
    assert find_traces() == []
    send(lake, put(1, 4, "a"))
    run(lake, settings)
    assert lake.pyiceberg_rows() == [(1, "a", None, 1, 3), (1, "a", None, 4, 5), (1, "b", None, 3, 4)]
    lake.sql("DROP TABLE t")
    assert all_tables(lake) == ["default.s"]


@pytest.mark.slow
def test_on_s3(make_lake, seaweed, tmp_path):
    prefix, store = f"{seaweed.bucket}/{uuid4().hex}", seaweed.filesystem()
    keys = {"type": "sql", "uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"s3://{prefix}"}
    lake = make_lake(keys | seaweed.s3_keys)

    def find_traces() -> list[str]:
        listing = store.get_file_info(FileSelector(prefix, recursive=True))
        paths = [file.path for file in listing if file.is_file and "/s/" not in file.path]
        return [path for path in paths if SECRET.encode() in unpacked(store.open_input_file(path).read())]

    apply_and_erase(lake, find_traces)


@pytest.mark.slow
def test_with_a_rest_catalog(make_lake, java_keys):
    lake = make_lake(java_keys)
    apply_and_erase(lake, lambda: traces_in(lake.folder))
