"""Requests made up from the OpenAPI document get no 5xx, and answers that are as the document says.

Each seed of SERAC_SEEDS is a further round. With it set, a round also tries every boundary, and more examples.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import shop
from routes import ROUTES, shape
from support.seeds import seeds

IS_DEEP = "SERAC_SEEDS" in os.environ
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
OPERATORS_ROUTES = "/(tenants|tokens|usage|me|metrics|components)"
ODD_VALUES = [None, "", "\0", "`'", "9" * 30 + "d", "0s", -1, 2**64, 1e308, [], [""], {}]
# Schemathesis must use no token but the one that it is given, or a made-up tenant's catalog could be contacted.
CONFIG = "auth.auto-signup = false\ncache.enabled = false\n"


def fuzz(client, seed: int, known: dict[str, list], *selection: str) -> None:
    """`known` has real values for some parameters, so that requests get past 404 too."""
    lines = [CONFIG]
    for place, (parameter, values) in enumerate(known.items()):
        lines.append(f"dictionaries.d{place}.values = {json.dumps(values)}")
        lines.append(f'parameters."{parameter}" = {{ dictionary = "d{place}", probability = 0.7 }}')
    (client.server.folder / "schemathesis.toml").write_text("\n".join(lines))
    options = {
        "header": f"Authorization: Bearer {client.token}",
        "checks": CHECKS,
        "phases": "examples,coverage,fuzzing" if IS_DEEP else "fuzzing",
        "max-examples": 50 if IS_DEEP else 5,
        "seed": seed,
        "generation-database": "none",
        "generation-with-security-parameters": "false",
        "suppress-health-check": "all",
        "max-redirects": 0,
        "request-timeout": 120,
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.server.url}/openapi.json", *selection]
    flags = (f"--{key}={value}" for key, value in options.items())
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "SCHEMATHESIS_HOOKS": "placeless"}
    done = subprocess.run([*command, *flags], cwd=client.server.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def fuzz_all(client, seed: int, known: dict[str, list], spare_token: str, paths: str = "") -> list[dict]:
    """Returns the log's lines about the requests.

    Deleting comes last and apart, so that the rest finds things there, and it cannot learn its own token's id.
    """
    earlier, selection = len(client.server.log()), [f"--include-path-regex={paths}"] if paths else []
    fuzz(client, seed, known, "--exclude-method=DELETE", *selection)
    fuzz(client, seed, known | {"path.id": [spare_token]}, "--include-method=DELETE")
    client.get("me")
    requests = [line for line in client.server.log()[earlier:] if line["message"] == "request" and "token" in line]
    assert len({line["token"] for line in requests}) == 1
    return requests


def routes_that_succeeded(requests: list[dict]) -> set[str]:
    return {f"{line['method']} {line['route']}" for line in requests if line["status"] < 300}


def routes_not_reached(requests: list[dict], role: str) -> list[str]:
    reached = {shape(line["method"], line["route"]) for line in requests if "route" in line}
    allowed = [route for route in ROUTES if role in route.roles and route.path.startswith("/api/")]
    return [str(route) for route in allowed if shape(route.method, route.path) not in reached]


@pytest.mark.parametrize("seed", seeds(1))
def test_as_a_tenants_admin(make_server, database, seed):
    client = shop.stocked(make_server("", database).add_tenant("thing"))
    client.upload("thing", shop.UPSERT)
    client.upload("thing", shop.UPSERT_AGAIN)
    client.put_workload("thing", shop.component_task("thing", rejects="rejected"))
    client.set_secret("thing", "a value")
    statements = ["SELECT * FROM payments", "SHOW TABLES", shop.UNTRACKED["sql"], shop.ADD_UP["sql"]]
    known = {
        "path.name": ["thing"],
        "path.id": [client.run("thing")["id"]],
        "path.catalog": ["local"],
        "path.namespace": ["default"],
        "path.table": ["payments", "balances"],
        "query.task": ["apply"],
        "body.revision": [1],
        "body.name": ["thing"],
        "body.sql": statements,
        "body.task[*].sql": statements,
        "body.to": ["all", "now", "after_snapshot=1"],
        "body.version": [1, 2],
    }
    requests = fuzz_all(client, seed, known, client.post("tokens", {"role": "read"}, status=201)["id"])
    assert routes_not_reached(requests, "admin") == []
    assert len(routes_that_succeeded(requests)) >= 24


@pytest.mark.parametrize("seed", seeds(1))
def test_as_the_operator(make_server, database, seed):
    server = make_server("", database)
    server.add_tenant("thing")
    spare = server.operator.post("tokens", {"role": "operator"}, status=201)["id"]
    known = {"path.name": ["thing"], "query.tenant": ["thing"], "body.tenant": ["thing"]}
    requests = fuzz_all(server.operator, seed, known, spare, "" if IS_DEEP else OPERATORS_ROUTES)
    assert {"POST /api/v1/tenants", "PATCH /api/v1/tenants/{name}"} <= routes_that_succeeded(requests)
    assert routes_not_reached(requests, "operator") == []


def with_each_value_replaced(value, odd):
    yield odd
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in with_each_value_replaced(value[key], odd))
    elif isinstance(value, list):
        yield from ([other, *value[1:]] for other in with_each_value_replaced(value[0], odd))


def test_a_spec_with_one_odd_value_is_refused_or_runs(make_server, postgres_url):
    """Generated specs are seldom valid enough to be planned, stored and run."""
    client = shop.stocked(make_server("", postgres_url).add_tenant())
    task = shop.component_task("builtin:upsert", id="apply", after=[shop.UNTRACKED["name"]], rejects="rejected")
    task |= {"latest": {"key": ["id"], "by": "n"}, "limits": {"memory": "64MB", "call_time": "5s"}, "max_rejects": 1}
    task |= {"config": {"version_column": "n"}}
    keys = {"id": "w", "schedule": "0 0 29 2 *", "timezone": "UTC", "retries": 1, "retry_delay": "1s", "timeout": "1h"}
    valid = {"name": "w", "task": [task, shop.UNTRACKED]} | keys
    client.call("PUT", "workloads/w", valid, status=201)
    for odd in ODD_VALUES if IS_DEEP else ODD_VALUES[:3]:
        for spec in with_each_value_replaced(valid, odd):
            answer = client.request("PUT", "workloads/w", json.dumps(spec))
            assert answer.status_code in (200, 400, 422), (spec, answer.text)
            if answer.ok:
                run = client.post("workloads/w/runs?wait=true")
                assert run["status"] == "succeeded" or shop.failure_of(run)["kind"] != "internal", (spec, run)
