"""The host's part, in memory: the join before a task is called, and its actions afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import _wire
from .._array import Array
from .._context import Context
from .._encode import encode
from .._error import Error, brief
from .._schema import Column, Schema, names

Row = dict[str, Any]


class Merge:
    def __init__(
        self,
        context: Context,
        plan: _wire.Plan,
        source: Sequence[Mapping[str, Any]],
        target: Sequence[Mapping[str, Any]],
    ) -> None:
        self._context = context
        self._plan = plan
        self._source_columns, self._target_columns = list(context.source), list(context.target)
        self._source, self._target = _conform(source, context.source), _conform(target, context.target)
        self._pairs = list(self._join())

    def _join(self) -> Iterable[tuple[Row | None, int | None, bool]]:
        """Each source row or None, the position of its target row, and whether it is a repeat."""
        keys = self._context.keys
        targets = defaultdict(list)
        for position, row in enumerate(self._target):
            if all(self._passes(row, condition) for condition in self._plan.target_filters):
                targets[_key(row, [column for _, column in keys])].append(position)
        groups = defaultdict(list)
        for row in self._source:
            groups[_key(row, [column for column, _ in keys])].append(row)
        for key, group in groups.items():
            if len(group) > 1 and not self._plan.takes_repeats:
                raise Error(f"multiple source rows have the key {brief(key)}, and the task does not take repeats")
            matches: Sequence[int | None] = targets.get(key) or [None]
            for match in matches:
                yield from ((row, match, index > 0) for index, row in enumerate(group))
        if ("unmatched-target", "true") in self._plan.options:
            unmatched = (position for key, positions in targets.items() if key not in groups for position in positions)
            yield from ((None, position, False) for position in sorted(unmatched))

    def _passes(self, row: Row, condition: _wire.TargetFilter) -> bool:
        column = self._target_columns[condition.column]
        return [row[column.name]] == Array(column, iter([condition.value])).to_list()

    def batch(self) -> _wire.Batch:
        sides = bytes(
            (row is not None) * _wire.SOURCE | (match is not None) * _wire.TARGET | repeat * _wire.REPEAT
            for row, match, repeat in self._pairs
        )
        sources = [row or {} for row, _, _ in self._pairs]
        targets = [{} if match is None else self._target[match] for _, match, _ in self._pairs]
        return _wire.Batch(
            length=len(sides),
            sides=sides,
            source=_buffers(sources, [self._source_columns[number] for number in self._plan.source_columns]),
            target=_buffers(targets, [self._target_columns[number] for number in self._plan.target_columns]),
        )

    def outcome(self, answer: _wire.Actions) -> tuple[list[Row], list[tuple[Row, str]]]:
        rows = memoryview(answer.rows).cast("I").tolist()
        actions_of = Counter(rows)
        written, reasons = iter(self._written(answer)), iter(answer.reasons)
        changed: dict[int, Row | None] = {}
        inserted, rejects = [], []
        for kind, row in zip(answer.kinds, rows, strict=True):
            if row >= len(self._pairs):
                raise Error(f"an action names row {row}, but the batch has {len(self._pairs)} rows")
            source, match, _ = self._pairs[row]
            verb = kind & ~(_wire.COPY | _wire.WRITE)
            if source is None:
                if verb == _wire.REJECT or kind & _wire.COPY:
                    raise Error(f"an action copies or rejects row {row}, which has no source row")
                source = {}
            values = (self._copied(source) if kind & _wire.COPY else {}) | (next(written) if kind & _wire.WRITE else {})
            if verb == _wire.REJECT:
                if actions_of[row] > 1:
                    raise Error(f"a rejected row has another action: {brief(source)}")
                rejects.append((source, next(reasons)))
            elif verb == _wire.INSERT:
                inserted.append(values)
            elif match is None:
                raise Error(f"an update or delete is for a row that matches no target row: {brief(source)}")
            elif match in changed:
                raise Error(f"a target row is updated or deleted twice: {brief(self._target[match])}")
            else:
                changed[match] = self._target[match] | values if verb == _wire.UPDATE else None
        kept = [changed.get(position, row) for position, row in enumerate(self._target)]
        return _conform([row for row in (*kept, *inserted) if row is not None], self._context.target), rejects

    def _copied(self, source: Row) -> Row:
        pairs = self._plan.copied_columns
        return {self._target_columns[right].name: source[self._source_columns[left].name] for left, right in pairs}

    def _written(self, answer: _wire.Actions) -> list[Row]:
        columns = [self._target_columns[number] for number in self._plan.written_columns]
        return _rows(columns, answer.values) if answer.values else []


def _key(row: Row, columns: list[Column]) -> object:
    values = [row[column.name] for column in columns]
    if not values or None in values:
        # It equals no other key.
        return object()
    # NaN joins NaN, as in Spark; and Python cannot hash a nested value.
    return tuple(repr(value) if value != value or isinstance(value, list | dict) else value for value in values)


def _conform(rows: Sequence[Mapping[str, Any]], schema: Schema) -> list[Row]:
    """The rows as a table would hold them."""
    known = {column.name for column in schema}
    for row in rows:
        if unknown := row.keys() - known:
            raise Error(f"a {schema._side} row has `{min(unknown)}`, but the columns are: {names(schema)}")
    return _rows(list(schema), _buffers(rows, list(schema), nullable=False))


def _buffers(rows: Sequence[Mapping[str, Any]], columns: list[Column], nullable: bool = True) -> list[_wire.Array]:
    encoded = (encode(one, [row.get(one.name) for row in rows], str(one), nullable=nullable) for one in columns)
    return [array for arrays in encoded for array in arrays]


def _rows(columns: list[Column], arrays: list[_wire.Array]) -> list[Row]:
    flat = iter(arrays)
    lists = [Array(column, flat).to_list() for column in columns]
    return [dict(zip((column.name for column in columns), row, strict=True)) for row in zip(*lists, strict=True)]
