"""One instance of a task, as the host drives it. The component and the test harness share this."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import _wire
from ._actions import Actions
from ._batch import Batch
from ._context import Context
from ._error import Error, brief
from ._plan import Plan
from ._row_task import RowTask
from ._scalars import wide_decimals
from ._signature import read_signatures
from ._task import Task

Opener = Callable[[Context, Plan], Task]


def opener(task: Any) -> Opener:
    """Raises `Error` for what is wrong with the task whatever its tables are."""
    if isinstance(task, type) and issubclass(task, Task):
        return task
    if not hasattr(task, "_serac_rows"):
        raise Error(f"{brief(task)} is not a task: put `@serac_sdk.rows` on a function, or subclass `serac_sdk.Task`")
    options = task._serac_rows
    return partial(RowTask, read_signatures(task, options.unmatched_target), options)


class Instance:
    def __init__(self, open_task: Opener, given: _wire.Context) -> None:
        context = Context(given)
        self._plan = Plan(context)
        with wide_decimals():
            self._task: Any = open_task(context, self._plan)
        self.plan = self._plan._send()

    def apply(self, given: _wire.Batch) -> _wire.Actions:
        actions = Actions(self._plan)
        with wide_decimals():
            returned = self._task.apply(Batch(given, self._plan), actions)
        # A generator or a list of actions would otherwise pass for "keep every row".
        if returned is not None:
            raise Error(f"`apply` returned {brief(returned)}; it must call the methods of `actions`, and return None")
        return actions._send()
