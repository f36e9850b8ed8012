"""A server's process and those that it starts."""

import re
import subprocess
from pathlib import Path


def parents() -> dict[int, int]:
    """Of each process that has not ended."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True, check=True).stdout
    return {int(pid): int(parent) for pid, parent, state in map(str.split, listing.splitlines()) if state[0] != "Z"}


def children(*pids: int) -> set[int]:
    return {child for child, parent in parents().items() if parent in pids}


def have_ended(pids: set[int]) -> bool:
    return pids.isdisjoint(parents())


def heap_bytes(pid: int) -> int:
    """Resident memory, without the pages of the program's own file."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+) kB", status)[1]) * 1024


def page_faults_of_ended_children(pid: int) -> int:
    """It grows with each child that ends, however short its life was."""
    fields_after_name = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields_after_name[8])


def variables_among(pid: int, wanted: dict[str, str]) -> set[str]:
    """The names of those that the process has, with these values."""
    entries = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return {name for name, value in wanted.items() if f"{name}={value}".encode() in entries}
