"""A folder or a bucket in which files land."""

import json
import os
from pathlib import Path
from uuid import uuid4

from support.lake import Lake
from support.servers import Seaweed


def lines(*rows: dict | str) -> bytes:
    """Text is written as it is, and anything else as JSON."""
    texts = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    return "".join(f"{text}\n" for text in texts).encode()


def land(lake: Lake, name: str, *rows: dict | str, modified: float | None = None) -> Path:
    return land_in(lake.folder / "landing", name, *rows, modified=modified)


def land_in(folder: Path, name: str, *rows: dict | str, modified: float | None = None) -> Path:
    """The file appears whole, as it must for a run that is under way."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(".unfinished")
    unfinished.write_bytes(lines(*rows))
    if modified is not None:
        os.utime(unfinished, (modified, modified))
    return unfinished.rename(path)


def land_ids(lake: Lake, *ids: int) -> None:
    """A file for each id. The lower the id, the older the file."""
    for n in ids:
        land(lake, f"{n}.json", {"id": n}, modified=1_600_000_000 + n)


def ids_in(lake: Lake) -> list[int]:
    return [n for (n,) in lake.pyiceberg_rows(selected_fields=("id",))]


class Bucket:
    """A prefix of the test's own, which the lake's catalog has the keys for."""

    def __init__(self, lake: Lake, seaweed: Seaweed):
        lake.configure(local=lake.keys | seaweed.s3_keys)
        self.files = seaweed.filesystem()
        self.prefix = f"{seaweed.bucket}/{uuid4().hex}"
        self.url = f"s3://{self.prefix}"

    def put(self, name: str, content: bytes) -> None:
        with self.files.open_output_stream(f"{self.prefix}/{name}", compression=None) as stream:
            stream.write(content)
