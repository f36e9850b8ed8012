"""Trino on loopback, with one Iceberg catalog in PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from support.lake import in_order
from support.servers import HOST, Postgres, free_ports, install, running

CATALOG = "local"
JAVA_OPTIONS = ["-Xmx2g", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]


@dataclass(frozen=True)
class Trino:
    url: str

    def sql(self, statement: str) -> list[tuple]:
        """The result's rows, in a fixed order."""
        print(f"-- Trino: {statement}")
        with requests.Session() as session:
            session.trust_env = False
            session.headers.update({"X-Trino-User": "test", "X-Trino-Catalog": CATALOG, "X-Trino-Schema": "default"})
            page, rows = session.post(f"{self.url}/v1/statement", statement.encode(), timeout=60).json(), []
            while "nextUri" in page:
                page = session.get(page["nextUri"], timeout=60).json()
                rows += page.get("data", [])
        if "error" in page:
            raise RuntimeError(f"Trino: {causes(page['error']['failureInfo'])}")
        return in_order(rows)

    def nodes(self) -> list[tuple]:
        return self.sql("SELECT node_id FROM system.runtime.nodes")


def causes(failure: dict) -> str:
    text = failure.get("message") or failure["type"]
    return f"{text}: {causes(failure['cause'])}" if failure.get("cause") else text


def write_properties(path: Path, properties: dict[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


@contextmanager
def trino(folder: Path, postgres: Postgres, database: str) -> Iterator[Trino]:
    prefix, [port] = install("trino-server=434"), free_ports(1)
    home, server = prefix / "opt/trino-server", Trino(f"http://{HOST}:{port}")
    (folder / "plugin").mkdir()
    (folder / "plugin/iceberg").symlink_to(home / "plugin/iceberg")
    addresses = dict.fromkeys(("node.bind-ip", "node.internal-address", "node.external-address"), HOST)
    node = {"node.environment": "test", "http-server.http.port": port, "discovery.uri": server.url}
    # With static catalogs, queries fail for some seconds after the start, until the node has announced them.
    catalogs = {"catalog.management": "dynamic", "plugin.dir": folder / "plugin"}
    write_properties(folder / "etc/config.properties", addresses | node | catalogs)
    catalog = {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "jdbc",
        "iceberg.jdbc-catalog.catalog-name": CATALOG,
        "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
        "iceberg.jdbc-catalog.connection-url": f"jdbc:postgresql://{HOST}:{postgres.port}/{database}",
        "iceberg.jdbc-catalog.connection-user": postgres.user,
        "iceberg.jdbc-catalog.connection-password": postgres.password,
        "iceberg.jdbc-catalog.default-warehouse-dir": f"file://{folder}/warehouse",
        "iceberg.expire_snapshots.min-retention": "0s",
    }
    write_properties(folder / f"etc/catalog/{CATALOG}.properties", catalog)
    options = [*JAVA_OPTIONS, "-Dconfig=etc/config.properties", "-cp", home / "lib/*"]
    command = [prefix / "bin/java", *options, "io.trino.server.TrinoServer"]
    environment = {"HOME": str(folder), "LANG": "C.UTF-8", "AWS_EC2_METADATA_DISABLED": "true"}
    with running(command, folder / "log", server.nodes, cwd=folder, env=environment):
        yield server
