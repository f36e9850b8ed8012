"""A real memory cap for one command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")


class NoCgroup(Exception):
    pass


def place_and_limits(cap_bytes: int) -> tuple[Path, dict[str, int]]:
    """This process's own group, and the files to write in a new one: the cap, and then the one that forbids swap."""
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    groups = {name: path.lstrip("/") for _, controllers, path in entries for name in controllers.split(",")}
    if "memory" in groups:
        limits = {"memory.limit_in_bytes": cap_bytes, "memory.memsw.limit_in_bytes": cap_bytes}
        return MOUNT / "memory" / groups["memory"], limits
    return MOUNT / groups.get("", ""), {"memory.max": cap_bytes, "memory.swap.max": 0}


@contextmanager
def memory_cap(cap_bytes: int) -> Iterator[list[str]]:
    """Words to put before a command. Its group lies inside this process's own, so every limit on that still holds."""
    try:
        parent, limits = place_and_limits(cap_bytes)
        group = parent / f"serac-bench-{os.getpid()}"
        group.mkdir()
    except OSError as error:
        raise NoCgroup(error.strerror) from error
    try:
        present = [name for name in limits if (group / name).exists()]
        if not present:
            raise NoCgroup("the memory controller is not delegated")
        for name in present:
            (group / name).write_text(str(limits[name]))
        yield ["/bin/sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()


def evict(folder: Path) -> None:
    """Drops its files from the page cache, since a cap counts only the pages that its own group has read in."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
