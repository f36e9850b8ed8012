"""Data frames, written as Arrow streams for the binary."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import pyarrow as pa

from ._outcomes import invalid
from ._result import Result

BATCH_ROWS = 8192
# Well under the 2 GiB that the binary takes.
BATCH_BYTES = 256 << 20


class ArrowStream(Protocol):
    """Anything with Arrow's stream interface, such as a frame of pandas, Polars, DuckDB or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def is_stream(value: object) -> TypeGuard[ArrowStream]:
    return hasattr(type(value), "__arrow_c_stream__")


def write_stream(data: ArrowStream, file: Path, title: str = "the data") -> None:
    """An idempotency key covers the bytes, so they do not depend on chunks, category codes or metadata."""
    if not is_stream(data):
        raise invalid(f"a {type(data).__name__} has no Arrow stream: pass a data frame, or a `pyarrow.table`")
    try:
        with _reader_of(data) as reader, pa.OSFile(str(file), "wb") as sink:
            if not reader.schema.names:
                raise invalid(f"{title} has no columns")
            unviewed = pa.schema(_plain_field(field, keeps_categories=True) for field in reader.schema)
            schema = pa.schema(_plain_field(field, keeps_categories=False) for field in reader.schema)
            # pyarrow cannot look categories up in views, which is how Polars keeps them.
            plain = (piece.cast(schema) for batch in reader for piece in _pieces(batch.cast(unviewed)))
            with pa.ipc.new_stream(sink, schema) as writer:
                for batch in _of_equal_length(plain):
                    _write(writer, batch)
    except (pa.ArrowException, ValueError, OverflowError) as cause:
        raise invalid(f"cannot read {title} as a table: {'; '.join(map(str, cause.args))}") from cause


def _reader_of(data: Any) -> pa.RecordBatchReader:
    if isinstance(data, Result):
        # Through Arrow's interface, its error would lose its kind.
        return pa.RecordBatchReader.from_batches(data.schema, iter(data))
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return pa.Table.from_pandas(_with_index_as_columns(data), preserve_index=False).to_reader()
    return pa.RecordBatchReader.from_stream(data)


def _with_index_as_columns(frame: Any) -> Any:
    """pandas' own stream leaves out an index such as 1, 2, 3 even if it is named, and adds one that filtering left."""
    levels = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None:
            if len(frame) > 0 and values.dtype.kind not in "iu":
                raise invalid(
                    "the frame's index has values and no name: keep it with `rename_axis(NAME)`, "
                    "or leave it out with `reset_index(drop=True)`"
                )
        elif name not in frame.columns:
            levels.append(level)
        elif not values.equals(frame.set_index(name).index):
            raise invalid(f"`{name}` names both the frame's index and a column with other values")
    return frame.reset_index(level=levels) if levels else frame


def _plain_field(field: pa.Field, keeps_categories: bool) -> pa.Field:
    # A field's metadata may name an extension type that this process has not registered.
    kept = {key: value for key, value in (field.metadata or {}).items() if key.startswith(b"ARROW:")}
    return pa.field(field.name, _plain_type(field.type, keeps_categories), field.nullable, kept or None)


def _plain_type(kind: pa.DataType, keeps_categories: bool) -> pa.DataType:
    """A slice of views or categories carries the values of all rows, even of those that were filtered out."""
    if pa.types.is_dictionary(kind):
        values = _plain_type(kind.value_type, keeps_categories)
        return pa.dictionary(kind.index_type, values, kind.ordered) if keeps_categories else values
    if kind in (pa.string(), pa.string_view()):
        return pa.large_string()
    if kind in (pa.binary(), pa.binary_view()):
        return pa.large_binary()
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_plain_field(kind.value_field, keeps_categories))
    if pa.types.is_struct(kind):
        return pa.struct(_plain_field(field, keeps_categories) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(_plain_field(kind.key_field, keeps_categories), _plain_field(kind.item_field, keeps_categories))
    return kind


def _pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, BATCH_ROWS) for start in range(0, batch.num_rows, BATCH_ROWS))


def _of_equal_length(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    room = BATCH_ROWS
    for piece in pieces:
        held.append(piece.slice(0, room))
        if piece.num_rows >= room:
            yield pa.concat_batches(held)
            held = [piece.slice(room)]
            room += BATCH_ROWS
        room -= piece.num_rows
    if room < BATCH_ROWS:
        yield pa.concat_batches(held)


def _write(writer: pa.RecordBatchStreamWriter, batch: pa.RecordBatch) -> None:
    if batch.nbytes > BATCH_BYTES and batch.num_rows > 1:
        _write(writer, batch.slice(0, batch.num_rows // 2))
        _write(writer, batch.slice(batch.num_rows // 2))
    else:
        writer.write_batch(batch)
