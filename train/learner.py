"""MaskablePPO on the native batch, advanced a stretch of updates at a time.

Each stretch seeds every generator and deals new games from the run's seed and the update count. So
weights, optimiser and pool are the whole state, and a resumed run equals one that never stopped.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from garbage_env.agents import seats
from garbage_env.agents.network import Network
from garbage_env.kernel.layout import Array
from garbage_env.train import networks
from garbage_env.train.policy import GarbagePolicy
from garbage_env.train.self_play import Pool
from garbage_env.train.settings import Settings
from garbage_env.train.vec_env import GarbageVecEnv

_PASSED_ON = (
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda"),
    *("ent_coef", "vf_coef", "clip_range", "max_grad_norm"),
)


class _TrainingEnv(GarbageVecEnv):
    """Leaves out the infos, which PPO needs only to truncate. They make it 1.9 times slower."""

    def step_wait(self) -> Any:
        step, _ = self._batch.step(self._actions, deals_at_once=True)
        return step.observations, step.rewards.astype(np.float32), step.ended, [{}] * self.num_envs

    def seat_opponents(self, players: Sequence[seats.Player], picks: Array) -> None:
        """From the next reset, seat the players that `picks[game, other seat]` names."""
        for lineup in np.unique(picks, axis=0):
            games = np.flatnonzero((picks == lineup).all(axis=1)).tolist()
            self.set_attr("opponent", [players[pick] for pick in lineup], games)

    def env_method(self, *arguments: Any, **keywords: Any) -> Any:
        # MaskablePPO stacks the list and reshapes it. One item is quicker than a row per game.
        return [super().env_method(*arguments, **keywords)]


class Learner:
    def __init__(self, settings: Settings, baselines: Sequence[seats.Player]) -> None:
        torch.set_num_threads(1)  # The net is too small for more, and sums then keep their order.
        self.settings, self.pool = settings, Pool(settings, baselines)
        rules = settings.rules
        if settings.episodes == "rounds":
            rules = rules.replace(single_round=True)
        self.env = _TrainingEnv(
            settings.num_envs,
            rules,
            # Single rounds that stand for all the rounds of a match come in all sizes.
            random_sizes=rules.single_round and not settings.rules.single_round,
            observation=settings.observation,
            skip_forced=True,
            on_illegal="raise",
        )
        shape = {key: getattr(settings, key) for key in ("architecture", "hidden", "critic_hidden")}
        self.model = MaskablePPO(
            GarbagePolicy,
            self.env,
            policy_kwargs={**shape, "seats": rules.players},
            seed=int(self._generator(0).integers(1 << 32)),
            device="cpu",
            **{key: getattr(settings, key) for key in _PASSED_ON},
        )
        self.model.lr_schedule = self._learning_rate
        self.model.set_logger(Logger(None, []))

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def updates(self) -> int:
        return self.steps // self.settings.rollout

    def _generator(self, branch: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, branch])

    def _learning_rate(self, _: float) -> float:
        first, last = self.settings.learning_rate, self.settings.final_learning_rate
        return first + (last - first) * max(self.updates - 1, 0) / self.settings.updates

    def learn(self, updates: int) -> float:
        """Make this many updates. Returns the CPU seconds that they took."""
        began, random = time.process_time(), self._generator(self.updates + 1)
        self.env.seat_opponents(*self.pool.draw(random))
        self.model.set_random_seed(int(random.integers(1 << 32)))
        self.model.set_env(self.env, force_reset=True)
        self.model.learn(updates * self.settings.rollout, reset_num_timesteps=False)
        self.pool.add(self.policy(), random)
        return time.process_time() - began

    def policy(self) -> Network:
        return networks.from_own_policy(self.model.policy, self.settings.observation)

    def losses(self) -> dict[str, float]:
        logged = self.model.logger.name_to_value
        return {
            "entropy": -float(logged["train/entropy_loss"]),
            "value_loss": float(logged["train/value_loss"]),
            "learning_rate": self._learning_rate(0),
        }

    def tensors(self) -> dict[str, Array]:
        """All of the state but the step count."""
        policy = self.model.policy
        found = {f"policy/{key}": value.numpy() for key, value in policy.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            found |= {f"optimiser/{index}/{key}": value.numpy() for key, value in moments.items()}
        for index, past in enumerate(self.pool.selves):
            found |= {f"pool/{index}/{key}": value for key, value in past.tensors.items()}
        return found

    def restore(self, tensors: Mapping[str, Array], steps: int) -> None:
        policy = self.model.policy
        policy.load_state_dict(_as_torch(_under("policy", tensors)))
        moments = dict(enumerate(map(_as_torch, _numbered("optimiser", tensors))))
        policy.optimizer.load_state_dict({**policy.optimizer.state_dict(), "state": moments})
        chosen = self.settings
        self.pool.selves = [
            Network(
                "past self",
                chosen.architecture,
                "relu",
                chosen.rules.players,
                past,
                chosen.observation,
            )
            for past in _numbered("pool", tensors)
        ]
        self.model.num_timesteps = steps


def _under(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    start = f"{prefix}/"
    return {
        key.removeprefix(start): value for key, value in tensors.items() if key.startswith(start)
    }


def _numbered(prefix: str, tensors: Mapping[str, Array]) -> list[dict[str, Array]]:
    inside = _under(prefix, tensors)
    count = len({key.partition("/")[0] for key in inside})
    return [_under(str(index), inside) for index in range(count)]


def _as_torch(tensors: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor(value) for key, value in tensors.items()}
