"""Requests made up from the OpenAPI document get no 5xx, and answers that are as the document says.

Each seed of SERAC_SEEDS is a further round. With it set, a round also tries every boundary, and more examples.
"""

import json
import os
import subprocess
import sys

import pytest
import shop
from support.seeds import seeds

IS_DEEP = "SERAC_SEEDS" in os.environ
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
REVOKE = "revoke_token"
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
    done = subprocess.run([*command, *flags], cwd=client.server.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def fuzz_all(client, seed: int, known: dict[str, list], spare_token: str) -> list[dict]:
    """Returns the log's lines about the requests. Revoking comes apart, so that it cannot learn its own token's id."""
    earlier = len(client.server.log())
    fuzz(client, seed, known, f"--exclude-operation-id={REVOKE}")
    fuzz(client, seed, {"path.id": [spare_token]}, f"--include-operation-id={REVOKE}")
    client.get("me")
    requests = [line for line in client.server.log()[earlier:] if line["message"] == "request" and "token" in line]
    assert len({line["token"] for line in requests}) == 1
    return requests


def routes_that_succeeded(requests: list[dict]) -> set[str]:
    return {f"{line['method']} {line['route']}" for line in requests if line["status"] < 300}


@pytest.mark.parametrize("seed", seeds(1))
def test_as_a_tenants_admin(make_server, database, seed):
    client = shop.stocked(make_server("", database).add_tenant("thing"))
    client.upload("thing", shop.UPSERT)
    client.upload("thing", shop.UPSERT_AGAIN)
    client.put_workload("thing", shop.component_task("thing", rejects="rejected"))
    statements = ["SELECT * FROM payments", "SHOW TABLES", shop.UNTRACKED["sql"], shop.ADD_UP["sql"]]
    known = {
        "path.name": ["thing"],
        "path.id": [client.run("thing")["id"]],
        "path.catalog": ["local"],
        "path.namespace": ["default"],
        "path.table": ["payments", "balances"],
        "query.task": ["apply"],
        "body.name": ["thing"],
        "body.sql": statements,
        "body.task[*].sql": statements,
        "body.to": ["all", "now", "after_snapshot=1"],
        "body.version": [1, 2],
    }
    requests = fuzz_all(client, seed, known, client.post("tokens", {"role": "read"}, status=201)["id"])
    assert len(routes_that_succeeded(requests)) >= 20


@pytest.mark.parametrize("seed", seeds(1))
def test_as_the_operator(make_server, database, seed):
    # No tenant of this server has a workload or sends a request, so none of their catalogs is ever opened.
    server = make_server("", database)
    server.add_tenant("thing")
    spare = server.operator.post("tokens", {"role": "operator"}, status=201)["id"]
    known = {"path.name": ["thing"], "query.tenant": ["thing"], "body.tenant": ["thing"]}
    requests = fuzz_all(server.operator, seed, known, spare)
    assert {"POST /api/v1/tenants", "PATCH /api/v1/tenants/{name}"} <= routes_that_succeeded(requests)
    assert server.operator.items("usage") == []
