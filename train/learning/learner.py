"""One update of a run: seed, draw the opponents, collect a rollout, and learn from it.

The losses are Stable-Baselines3's, and the network is in `layers.py`. Each update seeds every
generator from the run's seed and the update count, so a checkpoint needs no generator's state.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import A2C
from stable_baselines3.common.logger import Logger

from garbage_env.agents import seats, weights
from garbage_env.agents.network import AnyNetwork
from garbage_env.agents.tensor_files import under
from garbage_env.envs.every_seat import GarbageBatchEnv
from garbage_env.kernel.layout import Array
from garbage_env.train import random_rules
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.learning import rollouts
from garbage_env.train.learning.action_log import ActionLog
from garbage_env.train.learning.every_seat import SeatRollouts
from garbage_env.train.learning.layers import Layers
from garbage_env.train.learning.masked_dqn import MaskedDQN
from garbage_env.train.learning.recurrent_policy import RecurrentPolicy
from garbage_env.train.learning.self_play import Pool
from garbage_env.train.runs import metrics, warm_start
from garbage_env.train.vec_env import GarbageVecEnv


class _TrainingEnv(GarbageVecEnv):
    """Leaves out the infos, which SB3 needs only to truncate. They make PPO 1.4 times slower."""

    @functools.cached_property
    def log(self) -> ActionLog:
        return ActionLog(self._batch)

    def step_wait(self) -> Any:
        step, _ = self._batch.step(self.log.add(self._actions), deals_at_once=True)
        return (
            step.observations,
            step.rewards.astype(np.float32),
            step.terminated,
            [{}] * self.num_envs,
        )


def _make_env(settings: RunSettings, kind: type) -> Any:
    # Single rounds that stand for all the rounds of a match come in all sizes.
    random_sizes = settings.episodes == "rounds" and not settings.rules.single_round
    rules: Any = settings.rules.replace(single_round=True) if random_sizes else settings.rules
    if settings.random_rules:
        drawn = random_rules.for_policies(rules.players, settings.random_rules, settings.seed)
        rules = [one.replace(size=rules.size, single_round=rules.single_round) for one in drawn]
    return kind(
        settings.num_envs,
        rules,
        random_sizes=random_sizes,
        observation=settings.observation,
        skip_forced=True,
        on_illegal="raise",
    )


def _make_model(settings: Any, env: GarbageVecEnv, seed: int) -> Any:
    def passed_on(*names: str) -> dict[str, Any]:
        return {name: getattr(settings, name) for name in names}

    keywords = passed_on("gamma", "max_grad_norm")
    keywords.update(policy_kwargs=settings.shape, seed=seed, device="cpu")
    if settings.algorithm == "dqn":
        return MaskedDQN(env, settings, **keywords)
    keywords |= passed_on("n_steps", "gae_lambda", "ent_coef", "vf_coef")
    policy: Any = rollouts.Policy
    if settings.algorithm == "a2c":
        return A2C(policy, env, use_rms_prop=False, normalize_advantage=True, **keywords)
    keywords |= passed_on("batch_size", "n_epochs", "clip_range")
    if settings.algorithm == "recurrent_ppo":
        return RecurrentPPO(RecurrentPolicy, env, **keywords)
    return MaskablePPO(policy, env, **keywords)


class Learner:
    def __init__(
        self,
        settings: RunSettings,
        baselines: Sequence[seats.Player],
        make_env: Callable[[type], Any] | None = None,
    ) -> None:
        """`make_env` makes an env of a given class, with opponents of its own and no baselines."""
        torch.set_num_threads(1)  # The net is too small for more, and sums then keep their order.
        self.settings, self._has_games = settings, False
        self._draws_opponents = make_env is None and not settings.every_seat
        make_env = make_env or functools.partial(_make_env, settings)
        self.env = make_env(_TrainingEnv)
        self._every_seat = SeatRollouts(make_env(GarbageBatchEnv)) if settings.every_seat else None
        self._log = (self._every_seat or self.env).log
        self.pool = Pool(settings, baselines, self.env._batch, self._log)
        self.model = _make_model(settings, self.env, int(self._rng(0).integers(1 << 32)))
        self.model.lr_schedule = self._learning_rate
        self.model.set_logger(Logger(None, []))
        found = (part for part in self.model.policy.modules() if isinstance(part, Layers))
        self._networks = dict(zip(("policy", "target"), found, strict=False))  # Only dqn has both.

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def updates(self) -> int:
        return self.steps // self.settings.rollout

    def _rng(self, update: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, update])

    def _learning_rate(self, _: float) -> float:
        first, last = self.settings.learning_rate, self.settings.final_learning_rate
        return first + (last - first) * max(self.updates - 1, 0) / self.settings.updates

    def learn(self, updates: int, after_each: Callable[[], None] = lambda: None) -> None:
        for _ in range(updates):
            self.update()
            after_each()

    def update(self) -> None:
        """Take `num_envs * n_steps` steps, and learn from them."""
        settings, model, rng = self.settings, self.model, self._rng(self.updates + 1)
        seed = int(rng.integers(1 << 32))
        model.set_random_seed(seed)  # It seeds the first deal too.

        is_due = self.updates % settings.pool_every == 0 or not self._has_games
        if self._draws_opponents and is_due:
            if settings.self_play:
                self.pool.add(self.updates, self.policy(), rng)
            self.pool.draw(rng)
        if self._every_seat and not self._has_games:
            self._every_seat.reset(seed)
        self._has_games = True

        # Until the critic knows the game, its advice would only spoil a good policy.
        is_warming_up = self.steps + settings.rollout <= settings.critic_warmup
        self._networks["policy"].freeze_actor(is_warming_up)
        if isinstance(model, MaskedDQN):
            model.prepare_update()

        if isinstance(model.policy, rollouts.Policy):
            model.rollout_buffer = rollouts.collect(model, self._every_seat)
            model.train()
        elif self._every_seat:
            model.learn_from(self._every_seat)
        else:
            model.learn(settings.rollout, log_interval=None, reset_num_timesteps=False)

    def policy(self) -> AnyNetwork:
        """A frozen copy, which plays without torch."""
        tensors = _as_numpy(self._networks["policy"].state_dict())
        return weights.trained_under("policy", self.settings.to_dict(), tensors)

    def losses(self) -> metrics.Row:
        return metrics.diagnostics(self.model.logger.name_to_value)

    def start_from(self, stored: weights.Stored) -> None:
        fresh = _as_numpy(self._networks["policy"].state_dict())
        for layers in self._networks.values():
            layers.load_state_dict(_as_torch(warm_start.fitted(stored, self.settings, fresh)))

    def tensors(self) -> dict[str, Array]:
        """What a checkpoint holds: all of the state but the step count and dqn's replay buffer."""
        parts = {name: _as_numpy(layers.state_dict()) for name, layers in self._networks.items()}
        for index, moments in self.model.policy.optimizer.state_dict()["state"].items():
            parts[f"optimiser/{index}"] = _as_numpy(moments)
        for key, past in self.pool.policies.items():
            parts[f"pool/{key}"] = past.tensors
        if self._has_games and self._every_seat:
            parts.update(games=self._log.tensors(), decisions=self._every_seat.tensors())
        elif self._has_games:
            rollout = {"starts": self.model._last_episode_starts}
            if states := getattr(self.model, "_last_lstm_states", None):
                rollout["lstm"] = torch.stack([torch.stack(pair) for pair in states]).numpy()
            parts.update(games=self._log.tensors(), opponents=self.pool.tensors(), rollout=rollout)
        return {f"{name}/{key}": part[key] for name, part in parts.items() for key in part}

    def restore(self, tensors: Mapping[str, Array], steps: int) -> None:
        model, settings = self.model, self.settings.to_dict()
        model.num_timesteps = steps
        for name, layers in self._networks.items():
            layers.load_state_dict(_as_torch(under(name, tensors)))
        optimizer, saved = model.policy.optimizer, _numbered("optimiser", tensors)
        moments = {index: _as_torch(part) for index, part in saved.items()}
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        for key, past in _numbered("pool", tensors).items():
            self.pool.policies[key] = weights.trained_under("past self", settings, past)
        self.pool.members = list(self.pool.policies)

        games = under("games", tensors)
        self._has_games = bool(games)  # There are none at step 0, or in formats 1 and 2.
        if games and self._every_seat:
            self._every_seat.restore(self._log.replay(games), under("decisions", tensors))
        elif games:
            model._last_obs = self.pool.replay(games, under("opponents", tensors)).observations
            model._last_episode_starts = tensors["rollout/starts"]
        if "rollout/lstm" in tensors:
            model._last_lstm_states = RNNStates(*map(tuple, torch.tensor(tensors["rollout/lstm"])))


def _numbered(prefix: str, tensors: Mapping[str, Array]) -> dict[int, dict[str, Array]]:
    inside = under(prefix, tensors)
    indices = sorted({int(key.partition("/")[0]) for key in inside})
    return {index: under(str(index), inside) for index in indices}


def _as_numpy(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    return {key: value.numpy().copy() for key, value in tensors.items()}


def _as_torch(tensors: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor(value) for key, value in tensors.items()}
