"""A script's last rows, read as they come."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import pyarrow as pa

from ._command import Command
from ._outcomes import Changes, Error, invalid


class Result:
    """An Arrow stream, which can be read once. It has no columns if the last statement gives no rows."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._is_taken = False
        self._is_closed = False
        self._reader: pa.RecordBatchReader | None = None
        with self._reading():
            if command.output.peek(1):
                self._reader = pa.ipc.open_stream(command.output)
        self.schema: pa.Schema = self._reader.schema if self._reader else pa.schema([])
        # So that a query which fails at once raises at once.
        self._first = self._next_batch()
        if self._first is not None:
            command.read_messages()

    @property
    def changes(self) -> list[Changes]:
        """One for each of the script's writes, in order."""
        return self._command.changes

    @property
    def notices(self) -> list[str]:
        return self._command.notices

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        # Else a second reader would take what is left for the whole.
        if self._is_taken:
            raise invalid("a result can be read only once: keep the table of `read_all()`, or run the query again")
        self._is_taken = True
        try:
            self._check_open()
            batch, self._first = self._first, None
            while batch is not None:
                yield batch
                self._check_open()
                batch = self._next_batch()
        finally:
            self.close()

    def read_all(self) -> pa.Table:
        return pa.Table.from_batches(list(self), self.schema)

    def to_pylist(self) -> list[dict[str, Any]]:
        if len(set(self.schema.names)) < len(self.schema):
            self.close()
            raise invalid(f"a dict cannot hold two columns of one name: {', '.join(self.schema.names)}")
        return [row for batch in self for row in batch.to_pylist()]

    def to_pandas(self, **options: Any) -> Any:
        """Takes the options of `pyarrow.Table.to_pandas`."""
        return self.read_all().to_pandas(**options)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self)).__arrow_c_stream__(requested_schema)

    def close(self) -> None:
        """Ends the query, if it is still running."""
        self._is_closed = True
        self._command.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<serac.Result columns={self.schema.names} changes={self.changes}>"

    def _check_open(self) -> None:
        if self._is_closed:
            raise invalid("the result was closed before its end")

    def _next_batch(self) -> pa.RecordBatch | None:
        with self._reading():
            batch = next(self._reader, None) if self._reader else None
        if batch is None:
            # To pyarrow, a stream that is cut between two batches is whole. Only the exit status tells.
            self._command.finish()
        return batch

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as cause:
            try:
                self._command.finish()
            except Error as error:
                raise error from None
            raise Error("internal", f"cannot read the rows: {cause}") from cause
