"""Every route, with who may use it. The requests are about one tenant's things, whose names all hold MARK."""

import re
from typing import Any, NamedTuple

from shop import FIRST_PAYMENTS_CSV, UPSERT, component_task

MARK = "owned"
TASK = component_task("owned-logic@1", namespace="owned_space", rejects="rejected")
SPEC = {"name": "owned-workload", "task": [TASK]}
TABLES = "/api/v1/catalogs/{catalog}/namespaces/{namespace}/tables"
WORKLOAD = "/api/v1/workloads/{workload}"
RUN = "/api/v1/runs/{run}"
COMPONENT = "/api/v1/components/{component}"
SECRET = "/api/v1/secrets/{secret}"
TENANT = "/api/v1/tenants/{tenant}"


class Route(NamedTuple):
    method: str
    path: str
    # The least of them comes first.
    roles: tuple[str, ...]
    # The status for those roles, and for the admin of another tenant, who has nothing.
    owner: int
    stranger: int
    body: Any = None
    query: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path}{self.query}"


def shape(method: str, path: str) -> tuple[str, str]:
    """The same for a route whatever its parameters are called."""
    return method.upper(), re.sub(r"\{\w+\}", "{}", path)


OPERATOR, ADMIN = ("operator",), ("admin",)
WRITE = ("write", *ADMIN)
READ = ("read", *WRITE)
PUSH = ("push", *WRITE)
UPLOAD = ("upload", *WRITE)
GENERAL = (*READ, *OPERATOR)
ANY = (*GENERAL, "push", "upload")

# In an order in which the owner's requests all succeed.
ROUTES = [
    Route("GET", "/openapi.json", GENERAL, 200, 200),
    Route("GET", "/metrics", GENERAL, 200, 200),
    Route("GET", "/api/v1/me", ANY, 200, 200),
    Route("GET", "/api/v1/usage", GENERAL, 200, 200),
    Route("GET", "/api/v1/usage", GENERAL, 200, 403, query="?tenant={tenant}"),
    Route("POST", "/api/v1/sql", READ, 200, 422, {"sql": "SELECT * FROM owned_space.balances"}),
    Route("POST", "/api/v1/tables/{full_name}/rows", PUSH, 200, 422, FIRST_PAYMENTS_CSV, query="?format=csv"),
    Route("GET", "/api/v1/storage", READ, 200, 200),
    Route("GET", "/api/v1/secrets", READ, 200, 200),
    Route("PUT", SECRET, WRITE, 200, 200, "another value"),
    Route("DELETE", SECRET, WRITE, 204, 404),
    Route("GET", "/api/v1/catalogs", READ, 200, 200),
    Route("GET", "/api/v1/catalogs/{catalog}/namespaces", READ, 200, 200),
    Route("GET", TABLES, READ, 200, 404),
    Route("GET", TABLES + "/{table}", READ, 200, 404),
    Route("GET", TABLES + "/{table}/snapshots", READ, 200, 404),
    Route("GET", "/api/v1/workloads", READ, 200, 200),
    Route("GET", WORKLOAD, READ, 200, 404),
    Route("PUT", WORKLOAD, WRITE, 200, 422, SPEC),
    Route("POST", WORKLOAD + "/validate", WRITE, 200, 422, SPEC),
    Route("GET", WORKLOAD + "/revisions", READ, 200, 404),
    Route("POST", WORKLOAD + "/rollback", WRITE, 200, 404, {"revision": 1}),
    Route("POST", WORKLOAD + "/pause", WRITE, 200, 404),
    Route("POST", WORKLOAD + "/resume", WRITE, 200, 404),
    Route("GET", WORKLOAD + "/status", READ, 200, 404),
    Route("POST", WORKLOAD + "/reset", WRITE, 200, 404, {"to": "all", "confirm": True}),
    Route("POST", WORKLOAD + "/runs", WRITE, 200, 404, query="?wait=true"),
    Route("GET", "/api/v1/runs", READ, 200, 200),
    Route("GET", "/api/v1/runs", READ, 200, 200, query="?workload={workload}"),
    Route("GET", RUN, READ, 200, 404),
    Route("GET", RUN + "/rejects", READ, 200, 404, query="?task=apply"),
    Route("GET", RUN + "/spec", READ, 200, 404),
    Route("GET", "/api/v1/runs/{failed_run}/batch", WRITE, 200, 404, query="?task=apply"),
    Route("POST", RUN + "/cancel", WRITE, 200, 404),
    Route("DELETE", WORKLOAD, WRITE, 204, 404),
    # With an operator's token, these are about the shared components.
    Route("GET", "/api/v1/components", READ + OPERATOR, 200, 200),
    Route("GET", COMPONENT, READ + OPERATOR, 200, 404),
    Route("PUT", COMPONENT, UPLOAD + OPERATOR, 200, 201, UPSERT),
    Route("POST", COMPONENT + "/rollback", WRITE + OPERATOR, 200, 404),
    Route("POST", COMPONENT + "/promote", WRITE + OPERATOR, 200, 404, {"version": 2}),
    Route("DELETE", COMPONENT + "/versions/{version}", WRITE + OPERATOR, 204, 404),
    Route("DELETE", COMPONENT, WRITE + OPERATOR, 204, 404),
    Route("GET", "/api/v1/tokens", ADMIN + OPERATOR, 200, 200),
    Route("GET", "/api/v1/tokens", ADMIN + OPERATOR, 200, 403, query="?tenant={tenant}"),
    Route("POST", "/api/v1/tokens", ADMIN + OPERATOR, 201, 201, {"role": "read"}),
    Route("DELETE", "/api/v1/tokens/{token}", ADMIN + OPERATOR, 204, 404),
    Route("GET", "/api/v1/tenants", OPERATOR, 200, 403),
    Route("POST", "/api/v1/tenants", OPERATOR, 201, 403, {"name": "owned-newcomer"}),
    Route("GET", TENANT, OPERATOR, 200, 403),
    Route("PATCH", TENANT, OPERATOR, 200, 403, {"quotas": {"workloads": 7}}),
    Route("POST", TENANT + "/suspend", OPERATOR, 200, 403),
    Route("POST", TENANT + "/resume", OPERATOR, 200, 403),
    Route("DELETE", TENANT, OPERATOR, 204, 403, query="?purge=true"),
]
# Their answers name nothing of a tenant's.
NAMELESS = {"/openapi.json", "/api/v1/storage"}
OPEN_TO_ALL = {("GET", "/healthz")}
