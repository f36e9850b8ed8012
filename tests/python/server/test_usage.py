"""What tenants have used, as usage by day and as metrics."""

import csv
import re
from collections import Counter
from datetime import date, timedelta

import shop
from support.serving import eventually


def totals(client) -> Counter:
    """Summed, since a test may run over midnight."""
    found = Counter()
    for day in client.items("usage"):
        found.update({key: value for key, value in day.items() if isinstance(value, int)})
    return found


def series(client, tenant: str | None = None) -> dict[tuple, float]:
    """One tenant's samples, each under its name and its other labels' values."""
    answer = client.request("GET", "/metrics")
    assert answer.headers["Content-Type"].startswith("application/openmetrics-text") and answer.text.endswith("# EOF\n")
    samples = re.findall(r"^(\w+)\{(.*)\} (\S+)$", answer.text, re.MULTILINE)
    found = {}
    for name, labels, value in samples:
        values = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels))
        if values.pop("tenant") == (tenant or client.tenant):
            found[name, *values.values()] = float(value)
    return found


def test_usage_and_metrics_count_runs_rows_bytes_and_time(server, with_guest):
    client = with_guest
    before = totals(client)
    assert (before["queries"], before["rows_written"], before["sandbox_ms"]) == (1, 2, 0)
    client.put_workload("good", shop.ADD_UP)
    client.put_workload("bad", shop.guest_task("error", track=shop.STUCK["track"]))
    client.put_workload("slow", shop.guest_task("loop", 10**8, track=shop.STUCK["track"]))
    client.put_workload("stuck", shop.STUCK)
    before = totals(client)
    client.run("good")
    used = totals(client) - before
    assert (used["runs_succeeded"], used["rows_read"], used["rows_written"], used["sandbox_ms"]) == (1, 2, 2, 0)
    [data_file] = client.folder.glob("warehouse/**/balances*/data/*.parquet")
    assert used["bytes_written"] >= data_file.stat().st_size and used["bytes_read"] > 0
    client.run("slow")
    client.run("bad", "failed")
    stuck = client.running(client.start("stuck"))
    queued = client.start("stuck")
    assert [series(client)["serac_open_runs", status] for status in ("queued", "running")] == [1, 1]
    client.cancel(queued)
    client.cancel(stuck)

    used, metrics = totals(client), series(client)
    assert [used[f"runs_{status}"] for status in ("succeeded", "failed", "cancelled")] == [2, 1, 2]
    assert used["compute_ms"] >= used["sandbox_ms"] > 0
    expected = {("serac_runs_total", status): used[f"runs_{status}"] for status in ("succeeded", "failed", "cancelled")}
    for direction in ("read", "written"):
        expected |= {(f"serac_{unit}_total", direction): used[f"{unit}_{direction}"] for unit in ("rows", "bytes")}
    expected |= {(f"serac_{kind}_seconds_total",): used[f"{kind}_ms"] / 1000 for kind in ("sandbox", "compute")}
    expected["serac_queries_total",] = used["queries"]
    assert metrics.items() >= expected.items()
    assert series(server.operator, client.tenant).items() >= expected.items()


def test_sandbox_time_is_that_of_the_processor(with_guest):
    client = with_guest

    def cost_of(name, task):
        client.put_workload(name, task | {"track": shop.STUCK["track"]})
        before = totals(client)
        report = shop.only_task(client.run(name))
        used = totals(client) - before
        assert used["sandbox_ms"] == report["component"]["cpu_ms"]
        return used

    asleep = cost_of("asleep", shop.guest_task("sleep", 1000))
    assert asleep["compute_ms"] >= 1000
    assert asleep["sandbox_ms"] < 200
    assert cost_of("busy", shop.guest_task("loop", 10**9))["sandbox_ms"] > asleep["sandbox_ms"] + 50


def test_a_push_counts_its_rows_once(tenant):
    for _ in range(2):
        tenant.push("payments", shop.FIRST_PAYMENTS_CSV, key="k")
    assert totals(tenant)["rows_written"] == 2


def test_metrics_count_each_workloads_runs_and_rejects(server, with_guest):
    client = with_guest
    client.sql(shop.payment((3, -1), (4, -2)))
    client.put_workload("picky", shop.guest_task("reject-negative", rejects="rejected"))
    client.put_workload("broken", shop.FAILING | {"track": shop.STUCK["track"]})
    client.run("picky", dry_run=True)
    assert series(client).get(("serac_rejected_rows_total", "picky"), 0) == 0
    client.run("picky")
    client.run("broken", "failed")
    client.run("broken", "failed")
    for metrics in (series(client), series(server.operator, client.tenant)):
        assert metrics["serac_workload_runs_total", "broken", "failed"] == 2
        assert metrics.get(("serac_workload_runs_total", "picky", "failed"), 0) == 0
        assert metrics["serac_rejected_rows_total", "picky"] == 2


def counted(client) -> dict[tuple, float]:
    return {key[2:]: value for key, value in series(client).items() if key[0] == "serac_counted_total"}


def test_metrics_add_up_the_counters_of_committed_runs(with_guest):
    client = with_guest
    task = shop.guest_task("count", name='say "hi"\\\n} 1')
    label = r"say \"hi\"\\\n} 1"
    client.put_workload("w", task)
    client.run("w", dry_run=True)
    assert counted(client) == {}
    client.run("w")
    client.sql(shop.payment((1, 5), (3, 30)))
    assert shop.only_task(client.run("w"))["component"]["counters"] == {"matched": 1, "unmatched": 1}
    client.put_workload("w", task, retries=1, status=200)
    client.sql(shop.payment((4, 1), (4, 2), (5, 1)))
    client.run("w", "failed")
    assert counted(client) == {(label, "matched"): 1, (label, "unmatched"): 3}


def test_the_series_of_counters_are_bounded(with_guest):
    client = with_guest
    client.sql("CREATE TABLE names (id BIGINT, name STRING)")

    def run_counting(task: str, letter: str, status: int) -> None:
        source = f"SELECT id, '{letter}' || id AS name FROM range(20)"
        keys = {"component": "guest", "source": source, "target": "names", "config": {"mode": "count-names"}}
        client.put_workload("w", {"name": task} | keys, status=status)
        client.run("w")

    run_counting("first", "a", status=201)
    run_counting("first", "b", status=200)
    found = counted(client)
    assert len(found) == 32 and all(found["first", f"b{number}"] == 1 for number in range(20))
    run_counting("second", "c", status=200)
    assert counted(client) == {("second", f"c{number}"): 1 for number in range(20)}


def test_stored_bytes_are_a_metric_and_usage_keeps_the_days_highest(client):
    stored = client.get("storage")["bytes"]
    assert series(client)["serac_stored_bytes",] == stored > 0
    client.sql("DROP TABLE payments PURGE")
    assert client.get("storage")["bytes"] < stored
    days = client.items("usage")
    assert max(day["stored_bytes"] for day in days) >= stored
    assert client.command("usage").stdout.splitlines()[0].endswith(",stored_bytes")


def test_a_dry_run_writes_no_rows(client):
    client.put_workload("w", shop.ADD_UP)
    before = totals(client)
    client.run("w", dry_run=True)
    assert totals(client)["rows_written"] == before["rows_written"]


def test_lag_grows_until_a_run(client):
    client.put_workload('say "hi" \\', shop.ADD_UP)

    def lag():
        return series(client).get(("serac_lag_seconds", 'say \\"hi\\" \\\\'))

    eventually(lag, "some lag")
    assert client.items("workloads")[0]["lag_seconds"] >= 1
    assert shop.only_task(client.run('say "hi" \\'))["lag_at_start_seconds"] >= 1
    eventually(lambda: lag() == 0, "no lag")


def test_the_operator_exports_usage_by_tenant_and_day(server, client, add_tenant):
    other = add_tenant()
    other.sql("SELECT 1")
    [row] = client.items("usage")
    assert {client.tenant, other.tenant} <= {each["tenant"] for each in server.operator.items("usage?limit=1")}
    day = date.fromisoformat(row["day"])
    for days, expected in [
        (f"from={day}&to={day}", [row]),
        (f"from={day + timedelta(1)}", []),
        (f"to={day - timedelta(1)}", []),
    ]:
        assert server.operator.items(f"usage?tenant={client.tenant}&{days}") == expected
    for through in ([], ["--server", server.url, "--token", server.operator.token]):
        exported = server.command("usage", "--tenant", client.tenant, "--from", str(day), *through).stdout
        assert list(csv.DictReader(exported.splitlines())) == [{key: str(value) for key, value in row.items()}]
