"""`serac test --component` and `serac inspect`, on a component that is built already."""

import pytest
from support.functions import GUEST, sized

COLUMNS = 'source_columns = "id BIGINT, n BIGINT"\n'
COUNTING = f'{COLUMNS}on = "id"\nconfig.mode = "count"\n'
DELETING = f'{COLUMNS}on = "id"\nconfig.mode = "unmatched-delete"\n'
ADDING = f'{COLUMNS}query = "SELECT id, add(n, answer()) FROM source"\n'
SOURCE = "id,n\n1,-1\n2,\n"
TARGET = "id,n\n1,0\n3,0\n"
SUMS = "id,n\n1,41\n2,\n"


def write_case(lake, name: str, settings: str, expected: str) -> None:
    folder = lake.folder / "project/tests" / name
    folder.mkdir(parents=True)
    files = {"case.toml": settings, "source.csv": SOURCE, "expected.csv": expected}
    for file, text in (files if "query" in settings else files | {"target.csv": TARGET}).items():
        (folder / file).write_text(text)


def verdicts(lake, status: int) -> str:
    return lake.call("test", "project", "--component", GUEST, status=status).stdout


@pytest.fixture(autouse=True)
def component(lake, guest):
    (lake.folder / GUEST).write_bytes(guest)


def test_right_cases_pass(lake):
    texts = f'{COLUMNS}target_columns = "text STRING"\nquery = "SELECT shout(\'zoë\' || id) FROM source; -- last"\n'
    cases = {
        "sums": (ADDING, SUMS),
        "texts": (texts, "text\nZOË2\nZOË1\n"),
        "error": (ADDING.replace("answer()", "not_negative(n)") + 'error = "-1 is negative"', "id,n\n"),
        "limit": (ADDING.replace("answer()", "sleep(n)") + 'limits.call_time = "200ms"\nerror = "call_time"', "id,n\n"),
        "counters": (COUNTING + "counters = { matched = 1, unmatched = 1, never = 0 }", SOURCE + "3,0\n"),
        "reads-all": (DELETING + "reads_all = true", SOURCE),
    }
    for name, case in cases.items():
        write_case(lake, name, *case)
    assert "6 cases, 0 failed" in verdicts(lake, status=0)


def test_each_wrong_case_fails_for_its_own_reason(lake):
    cases = {
        '- missing    {"id":1,"n":42}': (ADDING, SUMS.replace("41", "42")),
        "should have failed": (ADDING + 'error = "overflows"', SUMS),
        "-1 is negative": (ADDING.replace("answer()", "not_negative(n)") + 'error = "overflows"', SUMS),
        "beside `query`": (ADDING + "reads_all = true", SUMS),
        "case.toml: `query`": (f'{COLUMNS}query = "DELETE FROM expected"', SUMS),
        "it counts 1 as `matched`": (COUNTING + "counters = { matched = 2 }", SOURCE + "3,0\n"),
        "reads_all = true": (DELETING, SOURCE),
    }
    for number, case in enumerate(cases.values()):
        write_case(lake, f"case-{number}", *case)
    output = verdicts(lake, status=1)
    parts = output.split("case-")[1:]
    assert "7 cases, 7 failed" in output
    assert [words for words, part in zip(cases, parts, strict=True) if words not in part] == [], output


def test_an_import_that_the_sandbox_lacks_is_refused_by_name(lake):
    name = "wasi:http/outgoing-handler@0.2.0"
    empty_instance_type = b"\x07" + sized(b"\x01\x42\x00")
    imports = b"\x0a" + sized(b"\x01\x00" + sized(name.encode()) + b"\x05\x00")
    (lake.folder / GUEST).write_bytes(b"\0asm\x0d\0\x01\0" + empty_instance_type + imports)
    write_case(lake, "sums", ADDING, SUMS)
    assert name in lake.call("inspect", GUEST, status=1).stderr
    assert name in lake.call("test", "project", "--component", GUEST, status=1).stderr


def test_inspect_names_both_worlds(lake):
    assert "world      function, task\n" in lake.call("inspect", GUEST).stdout
