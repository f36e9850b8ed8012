"""A Delta log written action by action from the protocol, for the features that delta-rs does not write."""

import json
import struct
import zlib
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
VECTOR_MAGIC = 1681511377
ROARING_COOKIE = 12346


def z85(content: bytes) -> str:
    padded = content + bytes(-len(content) % 4)
    words = [word for (word,) in struct.iter_unpack(">I", padded)]
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def bitmap(positions: list[int]) -> bytes:
    """A 64-bit Roaring bitmap of one array container, so for a few low positions."""
    outer = struct.pack("<IQI", VECTOR_MAGIC, 1, 0)
    header = struct.pack("<IIHHI", ROARING_COOKIE, 1, 0, len(positions) - 1, 16)
    return outer + header + struct.pack(f"<{len(positions)}H", *sorted(positions))


def inline_vector(*positions: int) -> dict:
    content = bitmap(list(positions))
    return {
        "storageType": "i",
        "pathOrInlineDv": z85(content),
        "sizeInBytes": len(content),
        "cardinality": len(positions),
    }


def column(name: str, kind: str | dict = "long", number: int | None = None) -> dict:
    """With a `number` the column is mapped, and files call it `col-NUMBER`."""
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if number else {}}


def struct_of(*columns: dict) -> dict:
    return {"type": "struct", "fields": list(columns)}


def protocol(*features: str) -> dict:
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def add(file: dict, vector: dict | None = None) -> dict:
    return {"add": file | ({"deletionVector": vector} if vector else {})}


def remove(file: dict, vector: dict | None = None) -> dict:
    """It has only what the protocol requires."""
    return {"remove": {"path": file["path"], "dataChange": True} | ({"deletionVector": vector} if vector else {})}


class DeltaLog:
    def __init__(self, folder: Path):
        self.folder = folder
        self.id = str(uuid4())
        self.versions = 0
        (folder / "_delta_log").mkdir(parents=True)

    def commit(self, *actions: dict) -> None:
        text = "".join(f"{json.dumps(action)}\n" for action in actions)
        (self.folder / f"_delta_log/{self.versions:020}.json").write_text(text)
        self.versions += 1

    def metadata(self, *columns: dict, partitions: tuple[str, ...] = (), properties: dict | None = None) -> dict:
        return {
            "metaData": {
                "id": self.id,
                "format": {"provider": "parquet", "options": {}},
                "schemaString": json.dumps(struct_of(*columns)),
                "partitionColumns": partitions,
                "configuration": properties or {},
            }
        }

    def write(self, rows: pa.Table, partition: dict | None = None) -> dict:
        """Writes a data file, for `add` and `remove`."""
        path = self.folder / f"{uuid4()}.parquet"
        pq.write_table(rows, path, row_group_size=4_000)
        size = path.stat().st_size
        return {
            "path": path.name,
            "size": size,
            "partitionValues": partition or {},
            "modificationTime": 0,
            "dataChange": True,
        }

    def stored_vector(self, *positions: int) -> dict:
        name = uuid4()
        content = bitmap(list(positions))
        framed = struct.pack(">BI", 1, len(content)) + content + struct.pack(">I", zlib.crc32(content))
        (self.folder / f"deletion_vector_{name}.bin").write_bytes(framed)
        return inline_vector(*positions) | {"storageType": "u", "pathOrInlineDv": z85(name.bytes), "offset": 1}
