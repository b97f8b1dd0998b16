"""Subclasses that worked with the first release, whatever names they use."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from garbage_env import Game, GarbageAECEnv, GarbageEnv, GarbageVectorEnv, Rules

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
def test_the_constructor_replaces_what_the_class_has_set(base):
    class Mine(base):
        rules, render_mode = "classic", None

    env = Mine(rules=Mine.rules, render_mode="ansi")
    env.reset(seed=0)
    assert env.rules == Rules.preset("classic") and "Round 1" in str(env.render())


def test_a_vector_env_with_its_own_mode_count_and_metadata():
    class Mine(GarbageVectorEnv):
        autoreset_mode = "same_step"

        def __init__(self):
            self.num_envs = 2
            super().__init__(4, size=1, skip_forced=True, autoreset_mode=self.autoreset_mode)
            assert self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
            self.metadata = {}

    env = Mine()
    assert "final_obs" in env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))[4]


@pytest.mark.parametrize("name", ["reward", "seat", "opponent", "render_mode"])
@pytest.mark.parametrize("value", [np.zeros(2), "my own"])
def test_a_value_of_its_own_is_kept_with_a_warning(name, value):
    class Mine(GarbageVectorEnv):
        pass

    env = Mine(2)
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"setting {name} does not change the game"):
            setattr(env, name, value)
    assert getattr(env, name) is value
    assert np.array_equal(env.reset(seed=0)[0], GarbageVectorEnv(2).reset(seed=0)[0])


def test_seeding_through_the_base_class_deals_as_it_did():
    env, twin = GarbageEnv(), GarbageEnv()
    gymnasium.Env.reset(env, seed=1)
    env.reset(), twin.reset(seed=int(np.random.default_rng(1).integers(1 << 63)))
    assert env.snapshot() == twin.snapshot()


def test_a_game_that_sets_its_rules_and_a_state_of_its_own():
    class Mine(Game):
        def __init__(self, rules):
            self.rules, self._state = rules, "mine"
            super().__init__(rules, seed=0)
            self.rules = rules

    Mine.__slotnames__ = ["_games", "_piles", "rules"]  # As in the first release's cloudpickles.
    twin = copy.deepcopy(Mine(Rules(size=2)))
    assert twin._state == "mine" and twin.snapshot() == Game(size=2, seed=0).snapshot()
    with pytest.raises(AttributeError, match="cannot be changed"):
        twin.rules = "classic"
