"""Real servers on loopback, each in a scratch folder that goes when it stops."""

import fcntl
import os
import pwd
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg2
import requests
from pyarrow.fs import FileType, S3FileSystem

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120
ROOT = Path(__file__).parents[3]


def installed_by(script: str, *arguments: str, environment: dict[str, str] | None = None) -> Path:
    """The path that a script prints, once it has installed what was missing."""
    # Another process of the tests may need the same program at the same time.
    with open(__file__, "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run([ROOT / "scripts" / script, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return Path(done.stdout.strip())


def install(*packages: str, build_dir: Path | None = None) -> Path:
    """The prefix of a program from conda-forge, such as "seaweedfs=4.18", which is installed on first use."""
    environment = os.environ | ({"SERAC_BUILD_DIR": str(build_dir)} if build_dir else {})
    return installed_by("conda-program", *packages, environment=environment)


def free_ports(count: int) -> list[int]:
    """Ports below those that outgoing connections get, so that none is taken while a server starts."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            ports.add(port)
    return list(ports)


@contextmanager
def dead_end() -> Iterator[str]:
    """An address that refuses every connection."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield f"{HOST}:{held.getsockname()[1]}"


def wait_until(ready: Callable[[], object], what: str, pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)


@contextmanager
def running(command: list, log: Path, ready: Callable[[], object], stop=signal.SIGKILL, **options) -> Iterator[None]:
    """Runs a server, and enters once `ready` returns something true. An exception from it means not yet."""
    last_failure = None

    def is_up():
        nonlocal last_failure
        if server.poll() is not None:
            raise ChildProcessError(f"it ended with status {server.returncode}")
        try:
            return ready()
        except Exception as failure:
            last_failure = failure

    with log.open("wb") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        try:
            wait_until(is_up, "it", pause=0.2)
        except (ChildProcessError, TimeoutError) as failure:
            tail = log.read_text(errors="replace")[-4000:]
            raise RuntimeError(f"{command[0]} did not start: {failure}\n{last_failure}\n{tail}") from None
        yield
    finally:
        server.send_signal(stop)
        server.wait()


@dataclass(frozen=True)
class Postgres:
    port: int
    restart: Callable[[], None]
    user: str = "serac"
    password: str = "database-password-4f1c"

    def uri(self, database: str = "postgres", scheme: str = "postgresql+psycopg2") -> str:
        """With the default scheme, it suits Serac and PyIceberg alike."""
        return f"{scheme}://{self.user}:{self.password}@{HOST}:{self.port}/{database}"

    def execute(self, statement: str, database: str = "postgres") -> list[tuple]:
        with closing(psycopg2.connect(self.uri(database, "postgresql"))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create_database(self, name: str) -> str:
        """Returns its URI."""
        self.execute(f'CREATE DATABASE "{name}"')
        return self.uri(name)


@contextmanager
def postgres(wal_level: str = "logical", slots: int = 30) -> Iterator[Postgres]:
    process = ExitStack()

    def start():
        process.close()
        is_ready = partial(server.execute, "SELECT 1")
        process.enter_context(running(command, folder / "log", is_ready, stop=signal.SIGQUIT, **options))

    server = Postgres(*free_ports(1), restart=start)
    as_root = os.geteuid() == 0
    with tempfile.TemporaryDirectory(prefix="serac-postgres-") as scratch:
        folder = Path(scratch)
        options = {"cwd": folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        # PostgreSQL refuses to run as root, no other user can reach a build folder in root's home, and an installation
        # cannot be moved. So root installs it in the scratch folder, from micromamba's cache after the first time.
        prefix = install("postgresql=18", build_dir=folder if as_root else None)
        if as_root:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (folder / "password").write_text(server.password)
        setup = [f"--username={server.user}", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        # These go in the server's file, since ALTER SYSTEM cannot override its command line.
        setup += [f"--set=wal_level={wal_level}", f"--set=max_replication_slots={slots}"]
        initdb = [prefix / "bin/initdb", "--no-sync", *setup, "data"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        settings = [f"--listen_addresses={HOST}", f"--port={server.port}", "--unix_socket_directories=", "--fsync=off"]
        command = [prefix / "bin/postgres", "-D", "data", *settings]
        with process:
            start()
            yield server


@dataclass(frozen=True)
class Seaweed:
    """S3 with the plain bucket `bucket`, and an Iceberg REST catalog whose tables are in `table_bucket`."""

    s3_port: int
    rest_port: int
    access_key: str = "test-access-key"
    secret_key: str = "s3-secret-key-9b7e"
    region: str = "us-east-1"
    bucket: str = "files"
    table_bucket: str = "lake"

    @property
    def s3_keys(self) -> dict[str, str]:
        """Catalog keys, for Serac and PyIceberg alike."""
        return {
            "s3.endpoint": f"http://{HOST}:{self.s3_port}",
            "s3.region": self.region,
            "s3.access-key-id": self.access_key,
            "s3.secret-access-key": self.secret_key,
        }

    @property
    def rest_keys(self) -> dict[str, str]:
        uri = f"http://{HOST}:{self.rest_port}"
        return {"type": "rest", "uri": uri, "prefix": self.table_bucket, "warehouse": f"s3://{self.table_bucket}"}

    def filesystem(self) -> S3FileSystem:
        keys = {"access_key": self.access_key, "secret_key": self.secret_key, "region": self.region}
        return S3FileSystem(endpoint_override=self.s3_keys["s3.endpoint"], **keys)


@contextmanager
def seaweedfs(data: Path | None = None) -> Iterator[Seaweed]:
    """`data` is where the objects' bytes go, if not to the scratch folder.

    For its first 15 seconds, SeaweedFS lets one bucket take writes, and makes those to any other wait.
    """
    weed = install("seaweedfs=4.18") / "bin/weed"
    parts = ("master", "volume", "filer", "s3")
    flags = [f"{part}.port{grpc}" for part in parts for grpc in ("", ".grpc")]
    ports = dict(zip([*flags, "s3.port.iceberg"], free_ports(len(flags) + 1), strict=True))
    server = Seaweed(ports["s3.port"], ports["s3.port.iceberg"])
    with tempfile.TemporaryDirectory(prefix="serac-seaweedfs-") as scratch:
        environment = {
            "HOME": scratch,
            "AWS_ACCESS_KEY_ID": server.access_key,
            "AWS_SECRET_ACCESS_KEY": server.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
            "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1",
        }
        settings = ports | {
            "ip": HOST,
            "ip.bind": HOST,
            "dir": data or scratch,
            "master.dir": scratch,
            "filer.localSocket": f"{scratch}/filer.socket",
            "s3.localSocket": f"{scratch}/s3.socket",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "volume.minFreeSpace": 0,
        }

        def has_buckets():
            socket.create_connection((HOST, server.rest_port)).close()
            subprocess.run(
                [weed, "shell", f"-master={HOST}:{ports['master.port']}.{ports['master.port.grpc']}"],
                input=f"s3.bucket.create -name {server.bucket}\n"
                f"s3tables.bucket -create -name {server.table_bucket} -account admin\n".encode(),
                env=environment,
                capture_output=True,
                timeout=30,
            )
            files = server.filesystem()
            namespaces = requests.get(f"{server.rest_keys['uri']}/v1/{server.table_bucket}/namespaces", timeout=30)
            return namespaces.ok and files.get_file_info(server.bucket).type == FileType.Directory

        command = [weed, "server", "-s3", *(f"-{key}={value}" for key, value in settings.items())]
        try:
            with running(command, Path(scratch, "log"), has_buckets, cwd=scratch, env=environment):
                # Or it deletes a namespace that is empty for a moment, and can race with a write to an empty folder.
                keep_folders = {"Seaweed-X-Amz-Allow-Empty-Folders": "true"}
                for bucket in (server.bucket, server.table_bucket):
                    tags = f"http://{HOST}:{ports['filer.port']}/buckets/{bucket}?tagging"
                    requests.put(tags, headers=keep_folders, timeout=30).raise_for_status()
                yield server
        finally:
            # No flag moves these.
            for part in parts:
                Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)
