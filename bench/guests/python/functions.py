"""A function with next to no work of its own, so that its time is the cost of a call."""

from serac_sdk import function


@function
def add(left: int, right: int) -> int:
    return left + right
