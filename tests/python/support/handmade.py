"""Files and v2 commits that PyIceberg has no high-level way to make, as Flink and Spark make them."""

from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

from support.audit import live_entries

POSITION_DELETE_SCHEMA = pa.schema(
    [
        pa.field("file_path", pa.string(), nullable=False, metadata={"PARQUET:field_id": "2147483546"}),
        pa.field("pos", pa.int64(), nullable=False, metadata={"PARQUET:field_id": "2147483545"}),
    ]
)


class DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


def local_path(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def data_file(table: Table, rows: list[tuple], partition: tuple = ()) -> DataFile:
    return _write(table, _arrow(table.schema().as_arrow(), rows), DataFileContent.DATA, partition)


def equality_deletes(table: Table, columns: list[str], rows: list[tuple], partition: tuple = ()) -> DataFile:
    schema = pa.schema([table.schema().as_arrow().field(name) for name in columns])
    ids = [table.schema().find_field(name).field_id for name in columns]
    return _write(table, _arrow(schema, rows), DataFileContent.EQUALITY_DELETES, partition, equality_ids=ids)


def position_deletes(table: Table, positions: list[tuple[DataFile, int]]) -> DataFile:
    rows = sorted((file.file_path, position) for file, position in positions)
    return _write(table, _arrow(POSITION_DELETE_SCHEMA, rows), DataFileContent.POSITION_DELETES, ())


def _arrow(schema: pa.Schema, rows: list[tuple]) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def _write(table: Table, rows: pa.Table, content: DataFileContent, partition: tuple, **more) -> DataFile:
    location = f"{table.location()}/data/{uuid4()}.parquet"
    path = local_path(location)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path)
    return DataFile.from_args(
        content=content,
        file_path=location,
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=len(rows),
        file_size_in_bytes=path.stat().st_size,
        **more,
    )


def commit(table: Table, operation: Operation, added: Sequence[DataFile], removed: Sequence[DataFile] = ()) -> None:
    """Adds files under the current partition spec. Files can be removed only if the table never had another."""
    table.refresh()
    parent = table.current_snapshot()
    parent_id = parent.snapshot_id if parent else None
    snapshot_id, number = table.metadata.new_snapshot_id(), table.metadata.next_sequence_number()
    manifests = list(parent.manifests(table.io)) if parent and not removed else []
    rewritten = live_entries(table) if removed else []

    def new_file():
        return table.io.new_output(f"{table.location()}/metadata/{uuid4()}.avro")

    for writer_type, holds_data in ((ManifestWriterV2, True), (DeleteManifestWriter, False)):
        new = [file for file in added if (file.content == DataFileContent.DATA) == holds_data]
        old = [entry for entry in rewritten if (entry.data_file.content == DataFileContent.DATA) == holds_data]
        if not new and not old:
            continue
        with writer_type(table.spec(), table.schema(), new_file(), snapshot_id, "deflate") as writer:
            for file in new:
                writer.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file))
            for entry in old:
                (writer.delete if entry.data_file in removed else writer.existing)(entry)
        manifests.append(writer.to_manifest_file())

    manifest_list = new_file()
    with write_manifest_list(2, manifest_list, snapshot_id, parent_id, number, "deflate") as writer:
        writer.add_manifests(manifests)
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent_id,
        sequence_number=number,
        manifest_list=manifest_list.location,
        summary=Summary(operation),
        schema_id=table.schema().schema_id,
    )
    head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot_id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head))
    table.refresh()


def compact(table: Table, rows: list[tuple]) -> None:
    """Replaces every file, delete files too, with one that holds `rows`."""
    table.refresh()
    commit(table, Operation.REPLACE, [data_file(table, rows)], [entry.data_file for entry in live_entries(table)])
