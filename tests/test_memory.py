import numpy as np
from helpers import make_vec

from garbage_env import Rules, state
from garbage_env.envs.memory import Recycler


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
        assert sum(array.nbytes for array in state.allocate(rules, 1)) < 1000
