import re

from . import _wire
from ._error import Error, brief

_NAME = re.compile("[a-z][a-z0-9_]{0,63}")
_MAX_NAMES = 32
_MAX_AMOUNT = 2**63 - 1


class Counters:
    """The run's counters, which appear in its report."""

    def __init__(self) -> None:
        self._unsent: dict[str, int] = {}

    def add(self, name: str, amount: int = 1) -> None:
        """A name is a lower-case ASCII letter, then such letters, digits and `_`. A run may have 32 names."""
        if name not in self._unsent:
            self._check_new(name)
        if not isinstance(amount, int) or amount < 0:
            raise Error(f"the counter `{name}` takes a whole number from 0, and was given {brief(amount)}")
        total = self._unsent.get(name, 0) + amount
        if total > _MAX_AMOUNT:
            raise Error(f"the counter `{name}` cannot pass {_MAX_AMOUNT}")
        self._unsent[name] = total

    def _check_new(self, name: str) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise Error(
                f"{brief(name)} cannot name a counter; use a lower-case ASCII letter, then up to 63 such letters, "
                "digits and `_`"
            )
        if len(self._unsent) == _MAX_NAMES:
            raise Error(f"a run may have {_MAX_NAMES} counters, and `{name}` is one more")

    def _send(self) -> _wire.Options:
        # `join` gives a plain string for a member of a string enum, whose `format` may give its name.
        options = [("".join(["count:", name]), str(total)) for name, total in self._unsent.items()]
        self._unsent.clear()
        return options
