"""Each suite is a module that measures, checks what it measured, and then tabulates."""

from typing import Any, Protocol

from ..bench import Bench
from . import (
    cluster,
    cold,
    feed,
    files,
    frames,
    guests,
    history,
    idle,
    latency,
    pipelines,
    postgres,
    queries,
    s3,
    scale,
    series,
    service,
    shapes,
    spill,
    tables,
    tenants,
    views,
)


class Suite(Protocol):
    def measure(self, bench: Bench) -> Any: ...

    def tabulate(self, figures: Any, /) -> str: ...


SUITES: dict[str, Suite] = {
    "shapes": shapes,
    "tables": tables,
    "scale": scale,
    "spill": spill,
    "series": series,
    "feed": feed,
    "idle": idle,
    "history": history,
    "queries": queries,
    "s3": s3,
    "latency": latency,
    "cold": cold,
    "guests": guests,
    "frames": frames,
    "files": files,
    "postgres": postgres,
    "pipelines": pipelines,
    "views": views,
    "tenants": tenants,
    "service": service,
    "cluster": cluster,
}
# The others need a binary with a feature.
USUAL_SUITES = [name for name in SUITES if name != "cluster"]
