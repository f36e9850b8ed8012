"""Tasks of change events that cannot be run."""

import pytest
from support.tasks import task

from pipelines.events import HISTORY, PLAIN, SOURCE, all_tables, auto_cdc


def configured(**config) -> str:
    return task(track={"table": "s"}, component="builtin:cdc", target="t", on="id", create=True, config=config)


REFUSED = {
    "no sequence": (auto_cdc("STORED AS SCD TYPE 1"), "SEQUENCE"),
    "no key": (auto_cdc(key=""), "KEYS ()"),
    "type 3": (auto_cdc("SEQUENCE BY seq STORED AS SCD TYPE 3"), "1 or 2"),
    "text after the end": (auto_cdc(f"{HISTORY} LIMIT 1"), "LIMIT"),
    "unknown key": (auto_cdc(key="idd"), "`idd`"),
    "key twice": (auto_cdc(key="id, id"), "`id`"),
    "unknown sequence": (auto_cdc("SEQUENCE BY sequ"), "`sequ`"),
    "unknown column": (auto_cdc("SEQUENCE BY seq COLUMNS * EXCEPT (opp)"), "`opp`"),
    "key left out": (auto_cdc("SEQUENCE BY seq COLUMNS a"), "cannot be left out"),
    "sequence with no order": (auto_cdc("SEQUENCE BY map(seq, 1)"), "sequence"),
    "random sequence": (auto_cdc("SEQUENCE BY rand()"), "sequence"),
    "aggregate as sequence": (auto_cdc("SEQUENCE BY max(seq)"), "sequence"),
    "no condition": (auto_cdc("APPLY AS DELETE WHEN array(op) SEQUENCE BY seq"), "deletes"),
    "history of type 1": (auto_cdc(f"{PLAIN} TRACK HISTORY ON a"), "type 2"),
    "truncated history": (auto_cdc("APPLY AS TRUNCATE WHEN b = 1 SEQUENCE BY seq STORED AS SCD TYPE 2"), "truncation"),
    "untracked": (task(sql=f"AUTO CDC INTO t FROM s KEYS (id) {PLAIN}"), "track"),
    "latest": (auto_cdc(latest={"key": "id", "by": "seq"}), "latest"),
    "no duration": (auto_cdc(keep_events="soon"), "soon"),
    "kept by a plain task": (task(track={"table": "s"}, sql="INSERT INTO t SELECT 1", keep_events="1d"), "keep_events"),
    "config without sequence": (configured(delete_when="b = 1"), "sequence_by"),
    "unknown setting": (configured(sequence_by="seq", scd=2), "scd"),
    "both lists": (configured(sequence_by="seq", columns=["id"], except_columns=["a"]), "not both"),
}


def test_each_is_refused_with_its_cause(lake):
    lake.sql(SOURCE)
    wrong = {}
    for name, (settings, cause) in REFUSED.items():
        done = lake.call("validate", lake.write_workload(settings), status=None)
        print(done.stdout, done.stderr)
        if done.returncode == 0 or cause not in done.stdout + done.stderr:
            wrong[name] = done.stdout + done.stderr
    assert not wrong
    assert all_tables(lake) == ["default.s"]


def test_it_is_no_statement_of_its_own(lake):
    assert "task" in lake.error_of(SOURCE, f"AUTO CDC INTO t FROM s KEYS (id) {PLAIN}")


@pytest.mark.parametrize(
    "period", ["", ", __START_AT INT, __END_AT INT", ", __START_AT BIGINT, __END_AT BIGINT NOT NULL"]
)
def test_a_history_needs_columns_for_its_periods(lake, period):
    lake.sql(SOURCE, f"CREATE TABLE t (id BIGINT, a STRING, b INT{period})")
    done = lake.call("validate", lake.write_workload(auto_cdc(HISTORY)), status=1)
    assert "__START_AT" in done.stdout + done.stderr
