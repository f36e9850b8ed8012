"""cargo-lambda's emulator of AWS Lambda, which hands invocations to the runtimes that a test starts."""

import json
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests
from support.servers import HOST, PATIENCE_SECONDS, free_ports, running

# It asks cargo for a package with a program, even though it is to build nothing.
PROGRAM = {"name": "serac", "kind": ["bin"], "src_path": "main.rs"}
PACKAGE = {"name": "serac", "id": "serac", "version": "0.0.0", "manifest_path": "Cargo.toml"}
METADATA = {
    "version": 1,
    "packages": [PACKAGE | {"dependencies": [], "features": {}, "targets": [PROGRAM]}],
    "workspace_members": [],
    "workspace_root": ".",
    "target_directory": "target",
}


@dataclass(frozen=True)
class Emulator:
    uri: str

    @property
    def variables(self) -> dict[str, str]:
        """What Lambda gives a runtime."""
        return {
            "AWS_LAMBDA_RUNTIME_API": f"{self.uri}/.rt",
            "AWS_LAMBDA_FUNCTION_NAME": "_",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1024",
        }

    def invoke(self, event: object = None) -> dict:
        """The report, or what the runtime posted as the function's error."""
        address = f"{self.uri}/2015-03-31/functions/_/invocations"
        return requests.post(address, data=json.dumps(event or {}), timeout=PATIENCE_SECONDS).json()


@contextmanager
def emulating(folder: Path) -> Iterator[Emulator]:
    program = shutil.which("cargo-lambda")
    assert program, "cargo-lambda is not on the PATH: run the tests through scripts/python-tools"
    folder.mkdir()
    cargo = folder / "cargo"
    cargo.write_text(f"#!/bin/sh\necho '{json.dumps(METADATA)}'\n")
    cargo.chmod(0o755)
    (port,) = free_ports(1)
    command = [program, "lambda", "watch", "--only-lambda-apis", f"--invoke-address={HOST}", f"--invoke-port={port}"]
    environment = {"HOME": str(folder), "PATH": str(folder), "CARGO": str(cargo), "DO_NOT_TRACK": "1"}

    def is_listening():
        with socket.create_connection((HOST, port)):
            return True

    with running(command, folder / "log", is_listening, cwd=folder, env=environment):
        yield Emulator(f"http://{HOST}:{port}")
