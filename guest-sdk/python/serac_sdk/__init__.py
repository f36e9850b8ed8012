"""Write a Serac component: the row logic of a merge or a transform, or functions for SQL.

A task is a function under `rows`, which sees a row at a time, or a subclass of `Task`, which sees column buffers.
A SQL function is under `function`, or under `batch_function` to see column buffers.
`serac_sdk.testing` runs any of them without WebAssembly.
"""

from ._action import Action, delete, insert, reject, update
from ._actions import Actions
from ._array import Array
from ._batch import Batch
from ._context import Context
from ._counters import Counters
from ._error import Error
from ._function import Masked, batch_function, function
from ._plan import Plan
from ._rows import rows
from ._schema import Column, Field, Schema
from ._sql_types import SqlType
from ._task import Task

__all__ = [
    "Action",
    "Actions",
    "Array",
    "Batch",
    "Column",
    "Context",
    "Counters",
    "Error",
    "Field",
    "Masked",
    "Plan",
    "Schema",
    "SqlType",
    "Task",
    "batch_function",
    "delete",
    "function",
    "insert",
    "reject",
    "rows",
    "update",
]
