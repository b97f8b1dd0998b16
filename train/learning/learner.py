"""An algorithm on the native batch, advanced some updates at a time.

Each update seeds every generator from the run's seed and the update count, so a checkpoint needs
no generator's state. It holds all the rest, but for dqn's replay buffer.
"""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.logger import Logger

from garbage_env.agents import seats, weights
from garbage_env.agents.network import AnyNetwork
from garbage_env.agents.tensor_files import under
from garbage_env.envs.every_seat import GarbageBatchEnv
from garbage_env.kernel.layout import Array
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.learning import algorithms
from garbage_env.train.learning.action_log import ActionLog
from garbage_env.train.learning.every_seat import Decisions
from garbage_env.train.learning.self_play import Pool
from garbage_env.train.runs import metrics, warm_start
from garbage_env.train.vec_env import GarbageVecEnv


class _TrainingEnv(GarbageVecEnv):
    """Leaves out the infos, which SB3 needs only to truncate. They make PPO 1.9 times slower."""

    @functools.cached_property
    def log(self) -> ActionLog:
        return ActionLog(self._batch)

    def step_wait(self) -> Any:
        step, _ = self._batch.step(self.log.add(self._actions), deals_at_once=True)
        return step.observations, step.rewards.astype(np.float32), step.ended, [{}] * self.num_envs

    def env_method(self, *arguments: Any, **keywords: Any) -> Any:
        # MaskablePPO stacks the list and reshapes it. One item is quicker than a row per game.
        return [super().env_method(*arguments, **keywords)]


def _episodes(settings: RunSettings) -> dict[str, Any]:
    """The keywords of the envs that a run learns in."""
    rules = settings.rules
    if settings.episodes == "rounds":
        rules = rules.replace(single_round=True)
    return {
        "num_envs": settings.num_envs,
        "rules": rules,
        # Single rounds that stand for all the rounds of a match come in all sizes.
        "random_sizes": rules.single_round and not settings.rules.single_round,
        "observation": settings.observation,
        "skip_forced": True,
        "on_illegal": "raise",
    }


class Learner:
    def __init__(
        self,
        settings: RunSettings,
        baselines: Sequence[seats.Player],
        make_env: Callable[[type], Any] | None = None,
    ) -> None:
        """`make_env` makes an env of a given class, with opponents of its own and no baselines."""
        torch.set_num_threads(1)  # The net is too small for more, and sums then keep their order.
        self.settings, self._is_dealt = settings, False
        self._draws_opponents = make_env is None and not settings.every_seat
        make_env = make_env or (lambda kind: kind(**_episodes(settings)))
        self.env = make_env(_TrainingEnv)
        self._decisions = Decisions(make_env(GarbageBatchEnv)) if settings.every_seat else None
        self._log = (self._decisions or self.env).log
        self.pool = Pool(settings, baselines, self.env._batch, self._log)
        seed = int(self._generator(0).integers(1 << 32))
        self.algorithm = algorithms.BY_NAME[settings.algorithm](settings, self.env, seed)
        self.model, self._layers = self.algorithm.model, self.algorithm.networks["policy"]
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

    def learn(self, updates: int, after_each: Callable[[], None] = lambda: None) -> float:
        """Make this many updates. Returns the CPU seconds that they took."""
        began = time.process_time()
        for _ in range(updates):
            self._prepare_update()
            if self._decisions is None:
                self.algorithm.update()
            else:
                self.algorithm.update_from(self._decisions)
            after_each()
        return time.process_time() - began

    def _prepare_update(self) -> None:
        settings, random = self.settings, self._generator(self.updates + 1)
        self.model.set_random_seed(seed := int(random.integers(1 << 32)))  # The first deal's too.
        if self._draws_opponents and not (self._is_dealt and self.updates % settings.pool_every):
            if settings.self_play:
                self.pool.add(self.updates, self.policy(), random)
            self.pool.draw(random)
        if self._decisions and not self._is_dealt:
            self._decisions.deal(seed)
        self._is_dealt = True
        # Until the critic knows the game, its advice would only spoil a good policy.
        self._layers.hold_all_but_critic(self.steps + settings.rollout <= settings.critic_warmup)

    def policy(self) -> AnyNetwork:
        """A frozen copy, which plays without torch."""
        return weights.trained_under("policy", self.settings.to_dict(), _as_numpy(self._layers))

    def losses(self) -> metrics.Row:
        return metrics.diagnostics(self.model.logger.name_to_value)

    def start_from(self, stored: weights.Stored) -> None:
        tensors = warm_start.fitted(stored, self.settings, _as_numpy(self._layers))
        for layers in self.algorithm.networks.values():
            layers.load_state_dict(_as_torch(tensors))

    def tensors(self) -> dict[str, Array]:
        """All of the state but the step count."""
        moments = self.model.policy.optimizer.state_dict()["state"]
        parts = {
            **{name: _as_numpy(layers) for name, layers in self.algorithm.networks.items()},
            **{f"optimiser/{index}": own for index, own in moments.items()},
            **{f"pool/{key}": past.tensors for key, past in self.pool.selves.items()},
            **(self._games_in_play() if self._is_dealt else {}),
        }
        return {
            f"{name}/{key}": one.numpy() if isinstance(one, torch.Tensor) else one
            for name, part in parts.items()
            for key, one in part.items()
        }

    def _games_in_play(self) -> dict[str, dict[str, Any]]:
        if self._decisions:
            return {"games": self._log.tensors(), "decisions": self._decisions.tensors()}
        rollout: dict[str, Any] = {"starts": self.model._last_episode_starts}
        if states := getattr(self.model, "_last_lstm_states", None):
            rollout["lstm"] = torch.stack([torch.stack(pair) for pair in states])
        return {"games": self._log.tensors(), "opponents": self.pool.tensors(), "rollout": rollout}

    def restore(self, tensors: Mapping[str, Array], steps: int) -> None:
        for name, layers in self.algorithm.networks.items():
            layers.load_state_dict(_as_torch(under(name, tensors)))
        optimiser = self.model.policy.optimizer
        moments = {index: _as_torch(own) for index, own in _numbered("optimiser", tensors).items()}
        optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
        self.pool.selves = {
            key: weights.trained_under("past self", self.settings.to_dict(), past)
            for key, past in _numbered("pool", tensors).items()
        }
        self.pool.members, self.model.num_timesteps = list(self.pool.selves), steps
        if under("games", tensors):  # None are held at step 0, or in formats 1 and 2.
            self._restore_games(tensors)

    def _restore_games(self, tensors: Mapping[str, Array]) -> None:
        self._is_dealt, games = True, under("games", tensors)
        if self._decisions:
            self._decisions.restore(self._log.replay(games), under("decisions", tensors))
            return
        model: Any = self.model
        self.pool.before_replay(opponents := under("opponents", tensors))
        model._last_obs = self._log.replay(games).observations
        self.pool.after_replay(opponents)
        model._last_episode_starts = tensors["rollout/starts"]
        if "rollout/lstm" in tensors:
            model._last_lstm_states = RNNStates(*map(tuple, torch.tensor(tensors["rollout/lstm"])))


def _numbered(prefix: str, tensors: Mapping[str, Array]) -> dict[int, dict[str, Array]]:
    inside = under(prefix, tensors)
    indices = sorted({int(key.partition("/")[0]) for key in inside})
    return {index: under(str(index), inside) for index in indices}


def _as_numpy(layers: torch.nn.Module) -> dict[str, Array]:
    return {key: value.numpy().copy() for key, value in layers.state_dict().items()}


def _as_torch(tensors: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor(value) for key, value in tensors.items()}
