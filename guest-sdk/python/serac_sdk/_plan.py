from . import _wire
from ._context import Context
from ._counters import Counters
from ._encode import encode
from ._error import Error
from ._schema import Column


class Plan:
    """The columns that a task reads, writes and copies. No others enter the sandbox."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._read: dict[str, list[Column]] = {"source": [], "target": []}
        self._written: list[Column] = []
        self._copied: dict[Column, Column] = {}
        self._filters: list[_wire.TargetFilter] = []
        self._takes_repeats = False
        self._takes_unmatched_target = False
        self._counters = Counters()
        self._sent = False

    def read(self, column: Column) -> Column:
        """Asks for a source or target column in every batch, and returns it."""
        self._check(column)
        if column not in self._read[column._side]:
            self._read[column._side].append(column)
        return column

    def write(self, target: Column) -> Column:
        """Promises a value of this column for each action that writes, and returns it."""
        self._check(target, "target")
        if target not in self._written:
            self._written.append(target)
        return target

    def copy(self, source: Column, target: Column) -> None:
        """Has Serac fill `target` from `source` for each action that copies, casting as an INSERT would."""
        self._check(source, "source")
        self._check(target, "target")
        if (other := self._copied.setdefault(target, source)) is not source:
            raise Error(f"both `{other.name}` and `{source.name}` would be copied to {target}")

    def copy_by_name(self) -> None:
        """Copies every source column that has a target column of the same name. There must be one at least."""
        target = self._context.target
        shared = [column for column in self._context.source if column.name in target]
        if not shared:
            raise Error("the source and the target have no column name in common")
        for column in shared:
            self.copy(column, target[column.name])

    def take_repeats(self) -> None:
        """Lets several source rows share a key, which otherwise fails the run. See `Batch.groups`."""
        self._check_unsent()
        self._takes_repeats = True

    def take_unmatched_target(self) -> None:
        """Also asks for the target rows that no source row matches. See `Batch.has_source`.

        An action on such a row can neither copy nor reject.
        """
        self._check_unsent()
        if not self._context.keys:
            raise Error("the task asks for unmatched target rows, so it needs `on`")
        self._takes_unmatched_target = True

    def filter_target(self, target: Column, value: object) -> None:
        """Leaves out of the join every target row whose column does not equal `value`. None selects the NULLs."""
        self._check(target, "target")
        if target.children:
            raise Error(f"cannot filter on {target}, which is a {target.type}")
        [array] = encode(target, [value], str(target), nullable=True)
        self._filters.append(_wire.TargetFilter(target._number, array))

    def _check_unsent(self) -> None:
        if self._sent:
            raise Error("the plan cannot change once the task's `__init__` has returned")

    def _check(self, column: object, side: str | None = None) -> None:
        self._check_unsent()
        if not isinstance(column, Column):
            raise Error(f'the plan needs a column, such as context.{side or "source"}["id"], and was given {column!r}')
        if side not in (None, column._side):
            raise Error(f"the plan needs a {side} column here, and was given {column}")

    def _send(self) -> _wire.Plan:
        self._sent = True
        return _wire.Plan(
            source_columns=[column._number for column in self._read["source"]],
            target_columns=[column._number for column in self._read["target"]],
            written_columns=[column._number for column in self._written],
            copied_columns=[(source._number, target._number) for target, source in self._copied.items()],
            takes_repeats=self._takes_repeats,
            target_filters=self._filters,
            options=[("unmatched-target", "true")] if self._takes_unmatched_target else [],
        )
