"""A folder of the test's own on the S3 server."""

from pathlib import Path
from uuid import uuid4

from pyarrow.fs import FileSelector
from support.lake import sqlite_keys
from support.servers import Seaweed


class Prefix:
    def __init__(self, seaweed: Seaweed):
        self.keys = seaweed.s3_keys
        self.files = seaweed.filesystem()
        self.path = f"{seaweed.bucket}/{uuid4().hex}"
        self.url = f"s3://{self.path}"

    def catalog(self, name: str, folder: Path) -> dict[str, str]:
        """The keys of a catalog whose database is in `folder`, and whose files are under `name` here."""
        return sqlite_keys(folder) | self.keys | {"warehouse": f"{self.url}/{name}", "catalog-name": name}

    def put(self, name: str, content: bytes) -> None:
        with self.files.open_output_stream(f"{self.path}/{name}") as stream:
            stream.write(content)

    def sizes(self, name: str) -> dict[str, int]:
        """Of the files under `name`."""
        listing = self.files.get_file_info(FileSelector(f"{self.path}/{name}", recursive=True, allow_not_found=True))
        return {file.path: file.size for file in listing if file.is_file}
