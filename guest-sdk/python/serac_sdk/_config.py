"""Turns a task's `config` into the class that the task names."""

import json
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, Literal

from ._error import Error, brief
from ._hints import Hint, Member, members, parse


def load(text: str, annotation: Any) -> Any:
    return _convert(json.loads(text), parse(annotation), "config")


def _convert(value: Any, hint: Hint, path: str) -> Any:
    base = hint.base
    if base is Any or (value is None and hint.optional):
        return value
    declared = members(hint, to_construct=True)
    if declared is not None and isinstance(value, dict):
        return _record(value, hint, declared, path)
    if base is list and isinstance(value, list):
        return [_convert(item, hint.argument(0), f"{path}[{index}]") for index, item in enumerate(value)]
    if base is dict and isinstance(value, dict):
        return {
            _convert(key, hint.argument(0), f"a key of {path}"): _convert(item, hint.argument(1), f"{path}.{key}")
            for key, item in value.items()
        }
    try:
        return _single(value, hint)
    except (ValueError, OverflowError, InvalidOperation):
        wanted = " or ".join(map(repr, hint.arguments)) if base is Literal else f"of type `{hint}`"
        raise Error(f"invalid config: {path} must be {wanted}, not {brief(value)}") from None


def _single(value: Any, hint: Hint) -> Any:
    base, kind = hint.base, type(value)
    if base is kind or (base is Literal and any(type(one) is kind and one == value for one in hint.arguments)):
        return value
    if base is float and kind is int:
        return float(value)
    if base is Decimal and kind in (int, float, str):
        return Decimal(str(value))
    if base in (date, time, datetime) and kind is str:
        return base.fromisoformat(value)
    if isinstance(base, type) and issubclass(base, Enum):
        return base(value)
    raise ValueError


def _record(value: dict[str, Any], hint: Hint, declared: list[Member], path: str) -> Any:
    hints = {member.name: member.hint for member in declared}
    for key in value:
        if key not in hints:
            raise Error(f"invalid config: {path} has the unknown key `{key}`; its keys are: {', '.join(hints)}")
    for member in declared:
        if member.needed and member.name not in value:
            raise Error(f"invalid config: {path} lacks the key `{member.name}`")
    return hint.base(**{key: _convert(item, hints[key], f"{path}.{key}") for key, item in value.items()})
