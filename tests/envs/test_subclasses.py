"""Users' subclasses of the envs and of `Game`."""

import copy

import gymnasium
import numpy as np
import pytest

from garbage_env import Game, GarbageAECEnv, GarbageEnv, GarbageVectorEnv, InputError, Rules

ENVS = pytest.mark.parametrize("base", [GarbageAECEnv, GarbageEnv, GarbageVectorEnv])


@ENVS
def test_ezpickle_makes_the_copy(base):
    class Mine(base, gymnasium.utils.EzPickle):
        def __init__(self, size):
            gymnasium.utils.EzPickle.__init__(self, size)
            base.__init__(self, size=size)

    assert copy.deepcopy(Mine(3)).rules == Rules(size=3)


@ENVS
def test_a_copy_keeps_slots_and_shared_arrays(base):
    class Mine(base):
        __slots__ = ("label",)

    env = Mine()
    env.label, env._state = "mine", np.zeros(3)[:2]
    env.alias = [env._state]
    twin = copy.deepcopy(env)
    twin.reset(seed=0)
    assert twin._state is twin.alias[0] and twin.label == "mine"


@ENVS
def test_a_settings_name_cannot_hold_a_value_of_its_own(base):
    class Mine(base):
        def __init__(self, early=False):
            if early:
                self.size = 3
            super().__init__()

    with pytest.raises(InputError, match="size cannot be set here; give a setting to the constr"):
        Mine(early=True)
    with pytest.raises(InputError, match="reward cannot be set on a live env"):
        Mine().reward = np.zeros(2)


def test_seeding_through_the_base_class_deals_as_it_did():
    env, twin = GarbageEnv(), GarbageEnv()
    gymnasium.Env.reset(env, seed=1)
    env.reset(), twin.reset(seed=int(np.random.default_rng(1).integers(1 << 63)))
    assert env.snapshot() == twin.snapshot()


def test_a_copy_of_a_game_keeps_what_its_subclass_adds():
    class Mine(Game):
        pass

    game = Mine(size=2, seed=0)
    game._state = "mine"
    twin = copy.deepcopy(game)
    assert twin._state == "mine" and twin.snapshot() == Game(size=2, seed=0).snapshot()
