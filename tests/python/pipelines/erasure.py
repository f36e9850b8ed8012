"""Erasing rows, and searching files for what must be gone."""

import gzip
import json
import zlib
from io import BytesIO
from pathlib import Path

import pyarrow.parquet as pq
from support.lake import Lake

# Short enough for bounds to hold it whole, and after all other values, so that they do.
SECRET = "zz-secret"
IS_SECRET = f"a = '{SECRET}'"


def erase(lake: Lake, condition: str = IS_SECRET, *flags: str, table: str = "t") -> dict:
    return json.loads(lake.call("erase", table, "--where", condition, "--format", "jsonl", *flags).stdout)


def obstacles(lake: Lake, condition: str = IS_SECRET, table: str = "t") -> str:
    return lake.call("erase", table, "--where", condition, status=1).stderr


def avro_blocks(content: bytes) -> bytes:
    """Each block follows the file's sync marker and two numbers."""
    assert b"avro.codec\x0edeflate" in content
    unpacked = b""
    for block in content.split(content[-16:])[1:-1]:
        ends_of_numbers = [index for index, byte in enumerate(block[:20]) if byte < 0x80]
        unpacked += zlib.decompress(block[ends_of_numbers[1] + 1 :], -15)
    return unpacked


def unpacked(content: bytes) -> bytes:
    """A file's bytes, and all that they hold in compressed form. A file that a kill cut short has only the first."""
    if content.startswith(b"Obj\x01"):
        return content + avro_blocks(content)
    if content.startswith(b"PAR1") and content[4:].endswith(b"PAR1"):
        return content + repr(pq.ParquetFile(BytesIO(content)).read().to_pydict()).encode()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def traces_in(folder: Path, text: str = SECRET) -> list[str]:
    """The files and folders that have the text in their names or contents, but for those of a source `s`."""
    paths = (path for path in folder.rglob("*") if "s" not in path.relative_to(folder).parts)
    found = (p for p in paths if text in p.name or (p.is_file() and text.encode() in unpacked(p.read_bytes())))
    return sorted(str(path.relative_to(folder)) for path in found)


def traces(lake: Lake, text: str = SECRET) -> list[str]:
    return traces_in(lake.home, text)
