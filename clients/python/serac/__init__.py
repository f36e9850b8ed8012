"""Serac from Python: SQL, appends, upserts and workloads on Apache Iceberg. Start with `connect`."""

from ._connection import Connection, connect
from ._frames import ArrowStream
from ._outcomes import Changes, Error, Report
from ._result import Result

__all__ = ["ArrowStream", "Changes", "Connection", "Error", "Report", "Result", "connect"]
