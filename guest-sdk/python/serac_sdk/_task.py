from abc import ABC, abstractmethod

from ._actions import Actions
from ._batch import Batch
from ._context import Context
from ._plan import Plan


class Task(ABC):
    """A task that works on column buffers.

    Several instances may run side by side, and any batch may go to any of them. An exception fails the run, and
    nothing is committed.
    """

    @abstractmethod
    def __init__(self, context: Context, plan: Plan) -> None:
        """Checks the schemas and the config, and fills in the plan, which must be the same in every instance."""

    @abstractmethod
    def apply(self, batch: Batch, actions: Actions) -> None:
        """Decides what to do about each row."""
