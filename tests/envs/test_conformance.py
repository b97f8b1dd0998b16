"""The envs under the checks and wrappers of Gymnasium and PettingZoo."""

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import (
    DRAW,
    last_legal,
    make,
    python,
    warns_only_of_illegal_actions,
)
from packaging.version import Version
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.utils import TerminateIllegalWrapper

import garbage_env
from garbage_env import IllegalActionError, InputError

EVERY_TABLE = pytest.mark.parametrize(
    ("players", "skip_forced"), [(n, skip) for n in (2, 3, 4) for skip in (False, True)]
)


# Before 1.28, PettingZoo's checker warns of its own layout for masks in any env but its own.
OLD_CHECKER = [
    "ignore:Observation space for each agent probably should be",
    "ignore:Observation is not a NumPy array",
]


@EVERY_TABLE
@pytest.mark.filterwarnings(
    "error", *OLD_CHECKER * (Version(pettingzoo.__version__) < Version("1.28"))
)
@pytest.mark.slow
def test_the_libraries_own_checks(players, skip_forced):
    api_test(garbage_env.env(players=players, skip_forced=skip_forced, size=3), num_cycles=300)
    seed_test(lambda: garbage_env.raw_env(players=players, skip_forced=skip_forced), num_cycles=100)
    warns_only_of_illegal_actions(check_env, make(players=players, skip_forced=skip_forced))


def test_pettingzoo_renders():
    render_test(garbage_env.env)


@pytest.mark.parametrize(
    "imports", ["garbage_env, gymnasium, pettingzoo", "pettingzoo, gymnasium, garbage_env"]
)
@pytest.mark.slow
def test_registration_in_any_import_order(imports):
    code = f"""import {imports}
print(gymnasium.make('Garbage-v0').rules.players)
print(pettingzoo.make('aec', 'garbage_env/garbage-v0', players=3, max_cycles=9).rules.players if hasattr(pettingzoo, 'make') else 3)"""
    assert python(code).split() == ["2", "3"]


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("everyone", [True, False])
def test_a_wrapper_can_end_the_aec_env(flags, everyone):
    env = garbage_env.env(players=3)
    env.reset(seed=0)
    for _ in range(3):
        env.step(last_legal(env.last()[0]["action_mask"]))
    for agent in env.agents if everyone else [env.agent_selection]:
        getattr(env, flags)[agent] = True
    before = env.snapshot()
    with pytest.raises(IllegalActionError, match="None"):
        env.step(DRAW)
    for _ in env.agent_iter(3):
        assert any(env.last()[2:4])
        env.step(None)
    assert env.agents == [] and env.game.snapshot().items() <= before.items()


@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_wrapper_ends_it():
    env = TerminateIllegalWrapper(garbage_env.env(), illegal_reward=-2)
    env.reset(seed=0)
    for pick in (np.argmax, np.argmin):
        env.step(pick(env.last()[0]["action_mask"]))
    paid = []
    for _ in env.agent_iter():
        paid.append(env.last()[1])
        env.step(None)
    assert sorted(paid) == [-2, 0]


@pytest.mark.parametrize("players", [2, 3])
def test_max_cycles_truncates_everyone(players):
    env = garbage_env.env(players=players, max_cycles=4)
    for seed in range(2):
        env.reset(seed=seed)
        flags = []
        for _ in env.agent_iter():
            seen, _, *ended, _ = env.last()
            flags.append(ended)
            env.step(None if any(ended) else last_legal(seen["action_mask"]))
        assert flags == [[False, False]] * 4 * players + [[False, True]] * players
    api_test(env, num_cycles=50)
    with pytest.raises(InputError, match="max_cycles"):
        garbage_env.env(max_cycles=0)
