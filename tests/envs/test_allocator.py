import tracemalloc

import numpy as np
import pytest
from helpers import SAMPLES, make_vec

from garbage_env import InputError, Rules, records
from garbage_env.envs.allocator import Recycler
from garbage_env.game import state
from garbage_env.inputs import limits


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_is_reused_only_once_every_view_is_gone():
    recycler = Recycler((4096, 152), np.float32)
    first = recycler.empty()
    place, view = address(first), first[5].view(np.int32)[::2]
    del first
    held = [recycler.empty(), recycler.empty()]
    assert place not in map(address, held)
    del view
    assert address(recycler.empty()) == place


def test_a_slice_of_a_large_batch_stays_the_callers():
    env = make_vec(4096)
    row = env.reset(seed=0)[0][7]
    kept = row.copy()
    for _ in range(10):
        env.step(env.action_masks().argmax(axis=1))
    assert np.array_equal(row, kept)


def test_a_game_takes_under_a_kilobyte():
    for rules in (Rules(players=4), Rules(endless_deck=True)):
        game = state.State.new(rules)
    assert game.games.nbytes + game.piles.nbytes < 1000


def test_loading_arrays_takes_little_more_than_its_result(monkeypatch):
    matches = list(records.read(SAMPLES / "record-1.jsonl")) * 10
    records.load_arrays(matches[:1])
    tracemalloc.start()
    try:
        data = records.load_arrays(matches)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(column.nbytes for column in data) == 649 * len(data.actions) > peak / 1.3
    assert data.actions.tolist() == [action for match in matches for action in match.actions]
    monkeypatch.setattr(limits, "ARRAY_ROWS", len(data.actions) - 1)
    with pytest.raises(InputError, match="match 30 passes the limit"):
        records.load_arrays(matches)
