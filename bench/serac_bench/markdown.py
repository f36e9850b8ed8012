"""Tables, and the cells in them."""

from collections.abc import Iterable, Sequence

from .timing import Run, median, peak


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    heading, *body = (f"| {' | '.join(cells)} |" for cells in [header, *rows])
    return "\n".join([heading, "|---" * len(header) + "|", *body])


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.{1 if seconds >= 10 else 2}f} s"


def memory(megabytes: float) -> str:
    return f"{megabytes:,.0f} MB"


def cost(runs: Sequence[Run]) -> str:
    return f"{duration(median(runs))}, {memory(peak(runs))}"


def verdict(figure: str, target: str, met: bool) -> str:
    return f"{figure} ({target}: {'met' if met else '**missed**'})"


def at_least(ratio: float, target: float) -> str:
    return verdict(f"{ratio:.2f}x", f"at least {target:g}x", ratio >= target)


def at_most(ratio: float, target: float) -> str:
    return verdict(f"{ratio:.2f}x", f"at most {target:g}x", ratio <= target)


def under(ratio: float, target: float) -> str:
    return verdict(f"{ratio:.2f}x", f"under {target:g}x", ratio < target)


def memory_under(runs: Sequence[Run], megabytes: int) -> str:
    return verdict(memory(peak(runs)), f"under {memory(megabytes)}", peak(runs) < megabytes)
