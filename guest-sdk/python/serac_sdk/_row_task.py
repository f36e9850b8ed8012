"""Runs a function under `rows` as a `Task`."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from . import _config, _wire
from ._action import Action
from ._actions import Actions
from ._batch import Batch
from ._context import Context
from ._decode import reader, records
from ._encode import encode_frozen
from ._error import Error, as_unicode, brief
from ._freeze import Freezer, freezer, record_freezer, refuse_doubles
from ._hints import Hint
from ._matching import match_record
from ._plan import Plan
from ._rows import RowOptions
from ._schema import Schema
from ._signature import Signature
from ._task import Task


class RowTask(Task):
    def __init__(
        self, function: Callable[..., Any], signature: Signature, options: RowOptions, context: Context, plan: Plan
    ) -> None:
        self._signature = signature
        self._function = _bind(function, signature, context)
        self._sources = _RowReader(context.source, signature.source, plan)
        self._targets = None
        if context.keys:
            if signature.target is None:
                raise Error(f"the task has `on`, but `{signature.name}` takes no `target`; add it, or leave `on` out")
            self._targets = _RowReader(context.target, signature.target, plan)
        self._freeze = _row_freezer(context.target, signature, plan)
        _plan_copies(options, context, plan)
        for name, value in options.filter_target.items():
            plan.filter_target(context.target[name], value)
        if signature.takes_repeats:
            plan.take_repeats()

    def apply(self, batch: Batch, actions: Actions) -> None:
        answer = _Answer(actions, self._freeze, self._signature.name)
        function, takes_target = self._function, self._signature.target is not None
        sources = self._sources.read(batch, None)
        targets = self._targets.read(batch, batch.matched) if self._targets else [None] * len(batch)
        if self._signature.takes_repeats:
            for group in batch.groups():
                repeats = sources[group.start : group.stop]
                returned = function(repeats, target=targets[group.start]) if takes_target else function(repeats)
                answer.add_all(returned, group, sources)
        else:
            for row, source in enumerate(sources):
                returned = function(source, target=targets[row]) if takes_target else function(source)
                if type(returned) is Action and returned._source is None:
                    answer.add(returned, row)
                elif returned is not None:
                    answer.add_all(returned, range(row, row + 1), sources)
        answer.finish()


class _RowReader:
    def __init__(self, schema: Schema, hint: Hint, plan: Plan) -> None:
        exact = schema._case_sensitive
        pairs = match_record(schema._columns, hint, f"the {schema._side}", to_construct=True, case_sensitive=exact)
        self._hint = hint
        self._members = [member for member, _ in pairs]
        self._readers = [(plan.read(column), reader(column, one.hint, str(column), exact)) for one, column in pairs]

    def read(self, batch: Batch, present: bytes | None) -> list[Any]:
        columns = [read(batch[column], present) for column, read in self._readers]
        return records(self._hint, self._members, columns, len(batch), present)


class _Answer:
    """Gathers a batch's actions, in the order that the function gives them."""

    def __init__(self, actions: Actions, freeze: Freezer, name: str) -> None:
        self._actions = actions
        self._freeze = freeze
        self._name = name
        self._written: list[tuple[Any, ...]] = []
        self._copy = _wire.COPY if actions._plan._copied else 0

    def add(self, action: Action[Any], row: int) -> None:
        kind, payload, actions = action._verb, action._payload, self._actions
        if kind == _wire.REJECT:
            actions._reasons.append(as_unicode(str(payload)))
        elif kind != _wire.DELETE:
            if action._copy:
                kind |= self._copy
            if payload is not None:
                kind |= _wire.WRITE
                self._written.append(self._freeze(payload))
            elif not kind & _wire.COPY:
                raise Error(f"`{self._name}` returned {action}, which sets no column; give it values, or use `copy`")
        actions._kinds.append(kind)
        actions._rows.append(row)

    def add_all(self, returned: object, group: range, sources: list[Any]) -> None:
        rows = self._actions._rows
        numbers: dict[int, int] = {}
        rejected: set[int] = set()
        undecided = []
        for action in self._each(returned):
            if action._source is not None:
                numbers = numbers or {id(sources[row]): row for row in group}
                if id(action._source) not in numbers:
                    raise Error(f"in {brief(action)}, `source` is not one of the rows that `{self._name}` was given")
                chosen: Iterable[int] = [numbers[id(action._source)]]
            elif action._verb == _wire.REJECT:
                chosen = [row for row in group if row not in rejected]
            else:
                chosen = [group[-1]]
                undecided.append(len(rows))
            for row in chosen:
                self.add(action, row)
            if action._verb == _wire.REJECT:
                rejected.update(chosen)
        # A rejected row may have no other action, and a rejection may come last.
        if undecided and group[-1] in rejected:
            last_accepted = max(set(group) - rejected, default=group[-1])
            for position in undecided:
                rows[position] = last_accepted

    def _each(self, returned: object) -> Iterable[Action[Any]]:
        if not isinstance(returned, Iterable) or isinstance(returned, str | dict):
            returned = [returned]
        for action in returned:
            if isinstance(action, Action):
                yield action
            elif action is not None:
                raise Error(f"`{self._name}` returned {brief(action)}; use `update`, `insert`, `delete` or `reject`")

    def finish(self) -> None:
        if self._written:
            for column, values in zip(self._actions._plan._written, zip(*self._written, strict=True), strict=True):
                self._actions._values[column] = encode_frozen(column, values, str(column))


def _bind(function: Callable[..., Any], signature: Signature, context: Context) -> Callable[..., Any]:
    fixed: dict[str, Any] = {"context": context} if signature.takes_context else {}
    if signature.config is not None:
        fixed["config"] = _config.load(context._config, signature.config)
    elif not fixed and json.loads(context._config):
        raise Error(f"invalid config: the task has one, but `{signature.name}` takes no `config`")
    return partial(function, **fixed) if fixed else function


def _row_freezer(target: Schema, signature: Signature, plan: Plan) -> Freezer:
    hint, exact = signature.written, target._case_sensitive
    if hint is None:

        def refuse(values: object) -> None:
            kind = type(values).__name__
            raise Error(f"`{signature.name}` writes a `{kind}`, so its return annotation must say `Action[{kind}]`")

        return refuse
    pairs = match_record(target._columns, hint, "the target", to_construct=False, case_sensitive=exact)
    if not pairs:
        raise Error(f"`{hint}` has no fields to write; annotate the result of `{signature.name}` as a plain `Action`")
    refuse_doubles(pairs, hint)
    freezers = [freezer(plan.write(column), member.hint, str(column), exact) for member, column in pairs]
    return record_freezer(hint, [member for member, _ in pairs], freezers, "an update or insert")


def _plan_copies(options: RowOptions, context: Context, plan: Plan) -> None:
    if options.copy == "all":
        plan.copy_by_name()
    else:
        for name in options.copy:
            plan.copy(context.source[name], context.target[name])
    # Otherwise an inserted row could lack its key, and be inserted again by every later change.
    for source, target in context.keys:
        if target not in plan._copied:
            plan.copy(source, target)
