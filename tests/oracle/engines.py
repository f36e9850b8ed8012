"""Both engines, as functions from a script to the answer of its last statement."""

import json
import os
import subprocess
from pathlib import Path

import pyspark
from values import words

OPENED_PACKAGES = words("java.lang java.lang.invoke java.net java.nio java.util sun.nio.ch sun.util.calendar")


class Engine:
    """A process that reads a script from each line, and prints an answer. It starts when it is first asked."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder
        self.process = None

    def answer(self, script):
        if self.process is None:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=(self.folder / "engines.log").open("a"),
                encoding="utf-8",
            )
        print(json.dumps(script), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if line:
            return json.loads(line)
        self.close()
        return {"kind": "panic", "error": f"the process ended; see {self.folder / 'engines.log'}"}

    def close(self):
        if self.process is not None:
            self.process.communicate()
            self.process = None


class Spark(Engine):
    """Its answers are kept, since it takes ten to a hundred times as long as Serac does."""

    def __init__(self, folder):
        jars = Path(pyspark.__file__).parent / "jars"
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES]
        java = Path(os.environ["JAVA_HOME"]) / "bin" / "java"
        tuning = ["-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
        super().__init__([java, *tuning, *opens, "-cp", f"{jars}/*", Path(__file__).with_name("Oracle.java")], folder)
        self.file = folder / f"answers-{pyspark.__version__}.jsonl"
        self.file.touch()
        self.known = {tuple(script): answer for script, answer in map(json.loads, self.file.open())}

    def answer(self, script):
        if tuple(script) not in self.known:
            answer = super().answer(script)
            if answer.get("kind") == "panic":
                raise SystemExit(f"Spark failed on {script}: {answer['error']}")
            self.known[tuple(script)] = answer
            with self.file.open("a") as file:
                print(json.dumps([script, answer]), file=file)
        return self.known[tuple(script)]
