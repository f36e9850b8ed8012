"""Write a Serac task: the row logic of a merge or a transform.

A task is a function under `rows`, which sees a row at a time, or a subclass of `Task`, which sees column buffers.
`serac_sdk.testing` runs either without WebAssembly.
"""

from ._action import Action, delete, insert, reject, update
from ._actions import Actions
from ._array import Array
from ._batch import Batch
from ._context import Context
from ._error import Error
from ._plan import Plan
from ._rows import rows
from ._schema import Column, Field, Schema
from ._task import Task

__all__ = [
    "Action",
    "Actions",
    "Array",
    "Batch",
    "Column",
    "Context",
    "Error",
    "Field",
    "Plan",
    "Schema",
    "Task",
    "delete",
    "insert",
    "reject",
    "rows",
    "update",
]
