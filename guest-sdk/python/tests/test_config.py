import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal

import pytest

from serac_sdk import Action, Error, reject, rows
from serac_sdk.testing import run


@dataclass
class Band:
    upto: Decimal
    rate: float


@dataclass
class Config:
    mode: Literal["strict", "lax"]
    limit: int | None = None
    since: date = date.min
    bands: dict[str, list[Band]] = field(default_factory=dict)


@rows
def show(source: dict[str, Any], config: Config) -> Action:
    return reject(repr(config))


def seen(task: object, config: dict[str, Any]) -> str:
    [(_, reason)] = run(task, source_columns="id INT", source=[{}], config=config).rejects
    return reason


def test_config_takes_the_annotated_types_and_their_defaults() -> None:
    given = {"mode": "lax", "since": "2024-02-29", "bands": {"eu": [{"upto": 0.1, "rate": 2}]}}
    assert seen(show, given) == repr(Config("lax", None, date(2024, 2, 29), {"eu": [Band(Decimal("0.1"), 2.0)]}))


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({}, "config lacks the key `mode`"),
        ({"mode": "lax", "limt": 1}, "unknown key `limt`; its keys are: mode, limit, since, bands"),
        ({"mode": "easy"}, "config.mode must be 'strict' or 'lax', not 'easy'"),
        ({"mode": "lax", "limit": True}, "config.limit must be of type `int`, not True"),
        ({"mode": "lax", "since": "soon"}, "config.since must be of type `date`"),
        ({"mode": "lax", "bands": {"eu": [{"upto": "x", "rate": 1}]}}, "config.bands.eu[0].upto must be"),
    ],
)
def test_a_wrong_config_is_refused_by_its_path(config: dict[str, Any], problem: str) -> None:
    with pytest.raises(Error, match=re.escape(problem)):
        seen(show, config)


def test_a_config_that_nothing_reads_is_refused() -> None:
    @rows
    def plain(source: dict[str, Any]) -> None:
        return None

    with pytest.raises(Error, match="`plain` takes no `config`"):
        seen(plain, {"limit": 1})
