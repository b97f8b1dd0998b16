"""The envs as Stable-Baselines3 uses them."""

import copy

import numpy as np
import pytest
import torch
from helpers import ENV_ID, last_legal, make, make_vec, same, warns_only_of_illegal_actions
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import garbage_env
from garbage_env import AgentError, IllegalActionError, InputError, agents, arena
from garbage_env.train import GarbageVecEnv


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("skip_forced", [False, True])
def test_sb3s_own_check(players, skip_forced):
    warns_only_of_illegal_actions(check_env, make(players=players, skip_forced=skip_forced))


@pytest.mark.parametrize("limit", [None, 4])
def test_the_vec_env_equals_sb3s_loop(limit):
    keywords = {
        "size": 2,
        "players": 3,
        "opponent": "random",
        "reward": "round",
        "skip_forced": True,
        "max_episode_steps": limit,
    }
    native, looped = (
        GarbageVecEnv(5, **keywords),
        make_vec_env(ENV_ID, 5, seed=3, env_kwargs=keywords),
    )
    native.seed(3)
    assert np.array_equal(native.reset(), looped.reset())
    endings = 0
    for step in range(100):
        for env in (native, looped) if step in (20, 50) else ():
            env.set_attr("opponent", "draw_only" if step == 20 else "greedy", indices=[1, 2, -1])
        assert native.get_attr("opponent") == looped.get_attr("opponent")
        assert same(native.reset_infos, looped.reset_infos)
        masks = native.env_method("action_masks")
        assert np.array_equal(masks, looped.env_method("action_masks"))
        (*ours, infos), (*theirs, their_infos) = (
            native.step(last_legal(masks)),
            looped.step(last_legal(masks)),
        )
        assert all(map(np.array_equal, ours, theirs))
        for info, their_info in zip(infos, their_infos, strict=True):
            assert same(info | {"episode": 0}, their_info | {"episode": 0})
        for row in np.flatnonzero(ours[2]):
            endings += 1
            assert np.array_equal(
                infos[row]["terminal_observation"], their_infos[row]["terminal_observation"]
            )
            assert [infos[row]["episode"][key] for key in "rl"] == [
                their_infos[row]["episode"][key] for key in "rl"
            ]
    assert endings > 10


def test_sb3_stores_the_same_rollout_without_copies():
    buffers = []
    for copies in (True, False):
        env = GarbageVecEnv(8, size=2, copy=copies, skip_forced=True)
        model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(128)
        buffers.append([model.rollout_buffer.observations, model.rollout_buffer.actions])
    assert same(*buffers)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_sb3_workers_after_threads():
    arena.play(["greedy", "random"], games=9600, luck=False, workers=2)
    seen = []
    for env in (SubprocVecEnv([make] * 2, start_method="fork"), DummyVecEnv([make] * 2)):
        env.seed(1)
        env.reset()
        seen.append(env.step(np.zeros(2, int))[0])
        env.close()
    assert np.array_equal(*seen)


def test_the_vec_env_is_seeded_at_its_first_reset_and_renders_video():
    env = GarbageVecEnv(50, render_mode="rgb_array")
    assert not np.array_equal(copy.deepcopy(env).reset(), env.reset())
    assert env.metadata["render_fps"] == make().metadata["render_fps"]


@pytest.mark.parametrize("new_env", [GarbageVecEnv, lambda count: make_vec_env(ENV_ID, count)])
def test_set_attr_refuses_what_cannot_change(new_env):
    env = new_env(2)
    with pytest.raises(AttributeError, match="reward cannot be set"):
        env.set_attr("reward", "round")
        env.reset()  # SB3's own loop sets the monitor, which the env sees only now.


@pytest.mark.parametrize(
    "tensor", [torch.zeros(3, dtype=torch.bfloat16), torch.zeros(3, requires_grad=True)]
)
def test_tensors_that_numpy_cannot_take_get_one_line(tensor):
    batches, single, aec = [make_vec(3), GarbageVecEnv(3)], make(), garbage_env.env()
    for env in (*batches, single, aec):
        env.reset()
        with pytest.raises(IllegalActionError, match=r"^[^\n]*tensor[^\n]*$"):
            env.step(tensor if env in batches else tensor[0])
    with pytest.raises(AgentError, match="returned tensor"):
        arena.play([lambda seen, masks: tensor, "greedy"], games=3, luck=False)
    with pytest.raises(InputError, match="detach"):
        agents.make("greedy")(tensor, tensor)
