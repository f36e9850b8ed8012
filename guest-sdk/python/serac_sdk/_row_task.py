"""Runs a function under `rows` as a `Task`."""

import json
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any

from . import _bits, _config
from ._action import Action
from ._actions import Actions
from ._answer import Answer
from ._batch import Batch
from ._context import Context
from ._decode import reader, records
from ._error import Error
from ._freeze import Freezer, freezer, record_freezer, refuse_doubles
from ._hints import Hint
from ._matching import match_record
from ._plan import Plan
from ._rows import RowOptions
from ._schema import Schema
from ._signature import Signature, Signatures
from ._task import Task


class RowTask(Task):
    def __init__(self, signatures: Signatures, options: RowOptions, context: Context, plan: Plan) -> None:
        _refuse_unused_config(signatures, context)
        signature = signatures.source
        self._signature = signature
        self._function = _bind(signature, context, plan)
        self._sources = _RowReader(context.source, signature.row, plan)
        self._targets = None
        if context.keys:
            if signature.target is None:
                raise Error(f"the task has `on`, but `{signature.name}` takes no `target`; add it, or leave `on` out")
            self._targets = _RowReader(context.target, signature.target, plan)
        self._unmatched = None
        if signatures.unmatched_target:
            self._unmatched = _UnmatchedTarget(signatures.unmatched_target, context, plan)
        self._freeze = _row_freezer(context.target, signatures, plan)
        _plan_copies(options, context, plan)
        for name, value in options.filter_target.items():
            plan.filter_target(context.target[name], value)
        if signature.takes_repeats:
            plan.take_repeats()

    def apply(self, batch: Batch, actions: Actions) -> None:
        answer = Answer(actions, self._freeze, self._signature.name)
        function = self._function
        takes_target = self._signature.target is not None
        has_source = batch.has_source
        sources = self._sources.read(batch, has_source if 0 in has_source else None)
        paired = _bits.both(batch.matched, has_source)
        targets = self._targets.read(batch, paired) if self._targets else [None] * len(batch)
        if self._signature.takes_repeats:
            for group in batch.groups():
                if has_source[group.start]:
                    repeats = sources[group.start : group.stop]
                    returned = function(repeats, target=targets[group.start]) if takes_target else function(repeats)
                    answer.add_all(returned, group, sources)
        else:
            for row, source in compress(enumerate(sources), has_source):
                returned = function(source, target=targets[row]) if takes_target else function(source)
                if type(returned) is Action and returned._source is None:
                    answer.add(returned, row)
                elif returned is not None:
                    answer.add_all(returned, range(row, row + 1), sources)
        if self._unmatched:
            self._unmatched.apply(batch, answer)
        answer.finish()


class _UnmatchedTarget:
    def __init__(self, signature: Signature, context: Context, plan: Plan) -> None:
        plan.take_unmatched_target()
        self._name = signature.name
        self._function = _bind(signature, context, plan)
        self._targets = _RowReader(context.target, signature.row, plan)

    def apply(self, batch: Batch, answer: Answer) -> None:
        unmatched = bytes(not flag for flag in batch.has_source)
        for row, target in compress(enumerate(self._targets.read(batch, unmatched)), unmatched):
            answer.add_without_source(self._function(target), row, self._name)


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


def _refuse_unused_config(signatures: Signatures, context: Context) -> None:
    both = filter(None, [signatures.source, signatures.unmatched_target])
    is_used = any(signature.config is not None or signature.takes_context for signature in both)
    if not is_used and json.loads(context._config):
        raise Error(f"invalid config: the task has one, but `{signatures.source.name}` takes no `config`")


def _bind(signature: Signature, context: Context, plan: Plan) -> Callable[..., Any]:
    fixed: dict[str, Any] = {}
    if signature.takes_context:
        fixed["context"] = context
    if signature.takes_counters:
        fixed["counters"] = plan._counters
    if signature.config is not None:
        fixed["config"] = _config.load(context._config, signature.config)
    return partial(signature.function, **fixed) if fixed else signature.function


def _row_freezer(target: Schema, signatures: Signatures, plan: Plan) -> Freezer:
    hint = signatures.written
    name = signatures.source.name
    exact = target._case_sensitive
    if hint is None:

        def refuse(values: object) -> None:
            kind = type(values).__name__
            raise Error(f"`{name}` writes a `{kind}`, so its return annotation must say `Action[{kind}]`")

        return refuse
    pairs = match_record(target._columns, hint, "the target", to_construct=False, case_sensitive=exact)
    if not pairs:
        raise Error(f"`{hint}` has no fields to write; annotate the result of `{name}` as a plain `Action`")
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
