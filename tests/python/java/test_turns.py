"""Spark and Serac take random turns at one table. After each, both must read the rows that a plain model has, and so
must a replay of Serac's change feed, and two mirrors that Serac's tasks keep."""

import random

import pytest
from support.seeds import seeds

from .turns import ddl, dml, maintenance, refs
from .turns.game import Game
from .turns.turn import Engine

STORAGE = [(2, "merge-on-read"), (3, "copy-on-write"), (3, "merge-on-read"), (2, "copy-on-write")]


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_spark_and_serac_take_turns(lake, spark, seed):
    chance = random.Random(seed)
    version, mode = STORAGE[seed % len(STORAGE)]
    game = Game(lake, spark, chance, version, mode)
    # Every move comes up in every game, so that a few games reach far. Writes and expiry come up twice.
    moves = [*dml.MOVES, *ddl.MOVES, *refs.MOVES, *maintenance.MOVES, *dml.MOVES, maintenance.expire_snapshots]
    chance.shuffle(moves)
    # One that comes too early, such as dropping a branch before there is one, has a second try at the end.
    for _ in range(2):
        moves = [move for move in moves if not game.play(move, chance.choice(list(Engine)))]
    game.finish()
