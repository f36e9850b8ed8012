"""What a call ends with."""

from dataclasses import dataclass
from typing import Any, TypeAlias

Report: TypeAlias = dict[str, Any]
"""A run's report, as `serac run --json` prints it."""


@dataclass(frozen=True)
class Changes:
    """The rows that one write changed."""

    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    repeated: bool = False
    """Whether an earlier call with the same idempotency key made the write."""


class Error(Exception):
    """A failure. Its `kind` is one of a report's, such as `not-found` or `conflict`."""

    def __init__(self, kind: str, message: str, retryable: bool = False) -> None:
        super().__init__(kind, message, retryable)
        self.kind = kind
        self.message = message
        self.retryable = retryable
        self.changes: list[Changes] = []
        """The writes that the script committed before it failed."""
        self.report: Report | None = None
        """The report of the run that failed."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def invalid(message: str) -> Error:
    return Error("invalid-input", message)
