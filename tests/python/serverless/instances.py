"""Processes of `serac http` on loopback."""

import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import requests
from runners import Runner
from support.servers import HOST, PATIENCE_SECONDS, wait_until


@dataclass
class Instance:
    process: subprocess.Popen
    log: Path
    port: int

    def request(self, method: str = "POST", path: str = "/", **options) -> requests.Response:
        return requests.request(method, f"http://{HOST}:{self.port}{path}", timeout=PATIENCE_SECONDS, **options)

    def run(self, status: int = 200, **options) -> dict:
        answer = self.request(**options)
        assert answer.status_code == status, answer.text
        return answer.json()


@contextmanager
def instances(runner: Runner, folder: Path) -> Iterator[Callable[..., Instance]]:
    """A function that starts one more, given its arguments and variables. All are killed on the way out."""
    logs = (folder / f"instance-{n}.log" for n in count())
    with ExitStack() as stack:

        def start(*arguments: str, **variables: str) -> Instance:
            log = next(logs)
            command = [runner.binary, "http", "--listen", f"{HOST}:0", *arguments]
            environment = runner.environment | variables
            with log.open("wb") as output:
                process = subprocess.Popen(command, env=environment, cwd=runner.folder, stdout=output, stderr=output)
            stack.callback(process.wait)
            stack.callback(process.kill)
            wait_until(lambda: "\n" in log.read_text() or process.poll() is not None, "its first line")
            listening = re.match(rf"listening on {HOST}:(\d+)\n", log.read_text())
            assert listening, log.read_text()
            return Instance(process, log, int(listening[1]))

        yield start
