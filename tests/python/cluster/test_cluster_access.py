"""Which machine reaches which files, and with whose keys."""

from uuid import uuid4

import pytest
from spread import AFTER, BEFORE, TASK, UPSERT, on_one_machine, stock

pytestmark = pytest.mark.slow


def test_no_row_passes_through_the_coordinator(lake, s3, both_work):
    stock(lake, mode="copy-on-write")
    lake.configure(local=lake.keys | s3.keys)
    report = lake.run_task(TASK)
    moved = [request.path for request in s3.requests if request.method != "HEAD" and "delete" not in request.query]
    assert {path.rpartition(".")[2] for path in moved} == {"json", "avro"}
    assert (report["scanned"]["files"] >= 5, report["cluster"]["bytes_shuffled"] > 250 * 16) == (True, True)
    assert lake.pyiceberg_rows() == AFTER


def test_an_executor_has_only_its_own_keys(lake, own_cluster, seaweed):
    stock(lake)
    own_cluster().add_executor(seaweed.s3_keys | {"s3.secret-access-key": "not-the-secret"})
    assert (lake.run_task(TASK, status=1)["error"]["kind"], lake.pyiceberg_rows()) == ("storage", BEFORE)


def test_files_that_went_to_another_store_are_not_committed(lake, own_cluster, seaweed):
    with on_one_machine(lake):
        lake.sql("CREATE TABLE t (id BIGINT)")
    cluster = own_cluster()
    elsewhere = f'[storage.relocate]\n"{lake.keys["warehouse"]}" = "{lake.folder}/elsewhere"\n'
    cluster.add_executor(seaweed.s3_keys, settings=elsewhere)
    assert "must reach the same storage" in lake.error_of("INSERT INTO t VALUES (1)")
    assert lake.table().snapshots() == []


@pytest.mark.parametrize("holder", ["coordinator", "executor"])
def test_a_root_holds_on_an_executor(lake, own_cluster, seaweed, holder):
    stock(lake)
    # The source's metadata lies within the root, and its one data file does not.
    outside = f"{seaweed.bucket}/{uuid4().hex}"
    with on_one_machine(lake):
        lake.sql(f"CREATE TABLE far TBLPROPERTIES ('write.data.path' = 's3://{outside}') AS SELECT * FROM s")
    root = {"root": lake.keys["warehouse"]}
    lake.configure(local=lake.keys | (root if holder == "coordinator" else {}))
    executor = own_cluster().add_executor(seaweed.s3_keys | (root if holder == "executor" else {}))
    assert "outside the catalog's root" in lake.error_of(f"MERGE INTO t USING far s ON t.id = s.id {UPSERT}")
    assert (executor.pieces(), lake.pyiceberg_rows()) == (1, BEFORE)
    lake.run_task(TASK)


def test_a_pool_sends_a_workload_there(lake, shared_cluster, both_work):
    stock(lake)
    del lake.environment["SERAC_CLUSTER"]
    with (lake.home / "serac.toml").open("a") as settings:
        settings.write(f"[compute.large]\ncluster = '{shared_cluster.url}'\n")
    workload = lake.folder / lake.write_workload(TASK)
    assert "cluster" not in lake.call("run", workload.name, "--dry-run").stdout
    workload.write_text("compute = 'large'\n" + workload.read_text())
    assert "6 pieces on 2 executors" in lake.call("run", workload.name).stdout
    assert lake.pyiceberg_rows() == AFTER


def test_a_tenant_is_confined_on_a_server_s_cluster(make_server, lake, shared_cluster, seaweed, both_work):
    stock(lake)
    outside = f"{seaweed.bucket}/{uuid4().hex}"
    lake.sql(f"CREATE TABLE far TBLPROPERTIES ('write.data.path' = 's3://{outside}') AS SELECT * FROM s")
    # With the property, validation would refuse the table, and no executor would meet its files.
    lake.sql("ALTER TABLE far UNSET TBLPROPERTIES ('write.data.path')")
    settings = f"[compute.large]\ncluster = '{shared_cluster.url}'"
    server = make_server(settings, SERAC_CLUSTER_SECRET=shared_cluster.secret)
    tenant = server.add_tenant(catalogs={"local": lake.keys})
    assert shared_cluster.url not in str(tenant.get("me"))
    for source, status in [("far", "failed"), ("s", "succeeded")]:
        sql = f"MERGE INTO t USING {source} s ON t.id = s.id {UPSERT}"
        tenant.put_workload(source, {"name": "merge", "track": {"table": source}, "sql": sql}, compute="large")
        (task,) = tenant.run(source, status)["tasks"]
        assert task["cluster"]["executors"] == 2
        assert (task["error"] or {}).get("kind") == ("forbidden" if source == "far" else None)
    assert lake.pyiceberg_rows() == AFTER


def test_an_executor_with_little_memory_takes_its_keys_in_parts(lake, own_cluster, seaweed):
    with on_one_machine(lake):
        lake.sql(
            "CREATE TABLE s AS SELECT id, concat(id, repeat('x', 300)) AS text FROM range(10000, 50000)",
            "CREATE TABLE t AS SELECT id, 'old' AS text FROM range(30000)",
        )
    own_cluster().add_executor(seaweed.s3_keys, "--memory=8MB")
    lake.sql(f"MERGE INTO t USING s ON t.id = s.id {UPSERT} WHEN NOT MATCHED BY SOURCE THEN DELETE")
    totals = "SELECT count(*), sum(hash(id, text)) FROM"
    assert lake.rows(f"{totals} t") == lake.rows(f"{totals} s")
