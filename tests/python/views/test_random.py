"""Random views over random histories. After each refresh a view has the rows that its query gives afresh."""

import pytest
from support.seeds import seeds

from .history import History, LargeHistory
from .second_opinion import SecondOpinion

VIEWS = 12
# Each seed takes some of these in turn, so that a few seeds cover them all.
UPSETS = (
    History.kill,
    History.roll_back_source,
    History.refresh_diamond,
    History.race,
    History.roll_back_views,
    History.undo_unread,
)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_view_equals_its_query(lake, oracle, seed):
    history = History(lake, SecondOpinion(oracle), seed)
    history.create_views(VIEWS)
    steps = [History.write, History.write, History.append, History.maintain, History.leave_some_behind]
    steps += [UPSETS[(2 * seed + n) % len(UPSETS)] for n in range(2)]
    history.chance.shuffle(steps)
    for step in [*steps, History.write]:
        step(history)
    assert history.strategies["incremental"] > VIEWS


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_a_view_of_many_keys_equals_its_query(lake, oracle, seed):
    history = LargeHistory(lake, SecondOpinion(oracle), seed)
    history.create_views(VIEWS)
    for step in (History.write, History.maintain, History.write, History.append, History.write):
        step(history)
    assert history.strategies["incremental"] > VIEWS
