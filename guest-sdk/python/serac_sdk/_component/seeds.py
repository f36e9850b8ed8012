"""Keeps the randomness of build time out of runs, where every instance would repeat it."""

import random
import weakref
from collections.abc import Callable
from typing import Any


def watch() -> Callable[[], None]:
    """Returns a function that seeds afresh, from the host, each generator that was given no seed of its own."""
    unseeded: weakref.WeakKeyDictionary[random.Random, None] = weakref.WeakKeyDictionary()
    seed = random.Random.seed

    def recording_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            unseeded[self] = None
        else:
            unseeded.pop(self, None)
        seed(self, a, version)

    def reseed() -> None:
        random.Random.seed = seed  # type: ignore[method-assign]
        random.seed()
        for generator in list(unseeded):
            seed(generator)

    random.Random.seed = recording_seed  # type: ignore[method-assign]
    return reseed
