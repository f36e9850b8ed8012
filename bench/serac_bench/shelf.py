"""Folders that are built once and then lent out, since loading a table takes longer than most merges into it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


class Shelf:
    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def borrow(self, group: str, name: str, build: Callable[[Path], object]) -> Iterator[Path]:
        """The folder as `build` left it, at the same path each time, because tables name their files in full."""
        lent, kept = self.root / group / name, self.root / group / f"{name}.kept"
        try:
            if kept.exists():
                shutil.copytree(kept, lent, copy_function=link_or_copy)
            else:
                lent.mkdir(parents=True)
                build(lent)
                shutil.copytree(lent, kept, copy_function=link_or_copy)
            # Or the first timed commit would wait for the disk to take what others wrote.
            os.sync()
            yield lent
        finally:
            shutil.rmtree(lent, ignore_errors=True)

    def discard(self, group: str) -> None:
        shutil.rmtree(self.root / group, ignore_errors=True)


def link_or_copy(source: str, destination: str) -> None:
    """No engine changes a Parquet file in place. Catalogs are changed so."""
    if source.endswith(".parquet"):
        os.link(source, destination)
    else:
        shutil.copy2(source, destination)
