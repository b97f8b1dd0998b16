"""Workloads that bound ours from above or below: envs that do nothing, and PPO on each kind."""

from typing import Any

import gymnasium
import numpy as np
import torch
from pettingzoo import AECEnv
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import garbage_env
from garbage_env.bench import Workload
from garbage_env.game.observations import SIZE
from garbage_env.train import GarbageVecEnv

BATCH = 1024


class EmptyAEC(AECEnv):
    """Two agents take turns for as long as a match lasts, and see the same arrays each time."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self.agents, self.agent_selection, self._left = ["a", "b"], "a", 357
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self._seen = {
            "observation": np.zeros(SIZE, np.float32),
            "action_mask": np.ones(12, np.int8),
        }

    def observe(self, agent: str) -> dict:
        return self._seen

    def step(self, action: int) -> None:
        self._left -= 1
        self.agent_selection = "b" if self._left % 2 else "a"
        if not self._left:
            self.agents = []


def list_of_aec_envs(count: int = BATCH) -> Workload:
    """What `batch_env` stands in for: a loop over envs that makes the same batch for a policy."""
    envs = [garbage_env.env() for _ in range(count)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)

    def work() -> int:
        seen = [env.last()[0] for env in envs]
        np.array([one["observation"] for one in seen])
        actions = np.array([one["action_mask"] for one in seen]).argmax(axis=1)
        for env, action in zip(envs, actions.tolist(), strict=True):
            env.step(action)
            if env.terminations[env.agent_selection]:
                env.reset()
        return count

    return work


def fill_arrays() -> Workload:
    """Make and fill the arrays of one batch step, and nothing else."""

    def work() -> int:
        np.ones((BATCH, SIZE), np.float32), np.ones((BATCH, 12), np.int8)
        np.ones(BATCH), np.ones(BATCH, bool), np.ones(BATCH, bool)
        return BATCH

    return work


class EmptyVecEnv(GarbageVecEnv):
    """Returns one real batch for ever."""

    def reset(self) -> np.ndarray:
        self._seen, self._masks = super().reset(), super().action_masks()
        return self._seen

    def step_wait(self) -> tuple:
        return self._seen, np.zeros(BATCH, np.float32), np.zeros(BATCH, bool), [{}] * BATCH

    def action_masks(self) -> np.ndarray:
        return self._masks


class _OneSeatAtATime(gymnasium.Env):
    """The usual way to give SB3 a PettingZoo game: each step is that of whoever moves."""

    def __init__(self) -> None:
        from pettingzoo.classic import leduc_holdem_v4

        self._game = leduc_holdem_v4.raw_env()
        self.observation_space = self._game.observation_space("player_0")["observation"]
        self.action_space = self._game.action_space("player_0")

    def reset(self, seed: int | None = None, options: Any = None) -> tuple:
        self._game.reset()
        self._seen = self._game.last()[0]
        return self._seen["observation"], {}

    def step(self, action: int) -> tuple:
        self._game.step(action)
        self._seen, reward, ended, _, _ = self._game.last()
        return self._seen["observation"], reward, ended, False, {}

    def action_masks(self) -> np.ndarray:
        return self._seen["action_mask"]


def _ppo(env: Any, n_steps: int) -> Workload:
    torch.set_num_threads(1)
    rollout = env.num_envs * n_steps
    model = MaskablePPO(
        "MlpPolicy", env, n_steps=n_steps, batch_size=min(rollout, 8192), n_epochs=2, seed=0
    )

    def work() -> int:
        model.learn(rollout, reset_num_timesteps=False, log_interval=None)
        return rollout

    return work


def ppo_on_ours() -> Workload:
    return _ppo(GarbageVecEnv(BATCH, skip_forced=True), 32)


def ppo_on_nothing() -> Workload:
    return _ppo(EmptyVecEnv(BATCH, skip_forced=True), 32)


def ppo_on_pettingzoo() -> Workload:
    return _ppo(DummyVecEnv([_OneSeatAtATime]), 1024)
