"""The algorithms, all Stable-Baselines3's, behind the one protocol that a `Learner` drives."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from garbage_env.kernel.layout import Array
from garbage_env.train.learning import every_seat
from garbage_env.train.learning.every_seat import Decisions
from garbage_env.train.learning.layers import Layers
from garbage_env.train.learning.masked_dqn import MaskedDQN, MaskedQPolicy
from garbage_env.train.learning.recurrent_policy import RecurrentPolicy
from garbage_env.train.policy import SlotPolicy, layers_of


class Algorithm(Protocol):
    """Made from a run's settings, an env and a seed."""

    resumes_exactly: bool  # Whether a checkpoint holds all its state.

    @property
    def model(self) -> BaseAlgorithm: ...

    @property
    def networks(self) -> dict[str, Layers]:
        """By their names in a checkpoint. "policy" is the one that acts and learns."""

    def update(self) -> None:
        """Take `num_envs * n_steps` steps of the model's env, and learn."""

    def update_from(self, decisions: Decisions) -> None:
        """The same, with every seat's decisions."""


def _passed_on(settings: Any, seed: int, names: str) -> dict[str, Any]:
    values = {key: getattr(settings, key) for key in ("gamma", "max_grad_norm", *names.split())}
    return values | {"seed": seed, "device": "cpu"}


_ACTOR_CRITIC = "n_steps gae_lambda ent_coef vf_coef"
_PPO = f"{_ACTOR_CRITIC} batch_size n_epochs clip_range"


class _OnPolicy:
    resumes_exactly = True

    def __init__(self, model: Any, layers: Layers) -> None:
        self.model, self.networks = model, {"policy": layers}

    def update(self) -> None:
        self.model.learn(self.model.n_envs * self.model.n_steps, reset_num_timesteps=False)

    def update_from(self, decisions: Decisions) -> None:
        with torch.no_grad():
            self._fill_buffer(decisions)
        self.model.num_timesteps += self.model.n_envs * self.model.n_steps
        self.model.train()

    def _sample(self, observations: Array, masks: Array) -> Array:
        return self.model.policy(torch.as_tensor(observations), action_masks=masks)[0].numpy()

    def _fill_buffer(self, decisions: Decisions) -> None:
        model, policy, buffer = self.model, self.model.policy, self.model.rollout_buffer
        made = decisions.take(model.n_envs * model.n_steps, self._sample)
        seen, actions = torch.as_tensor(made.observations), torch.as_tensor(made.actions)
        values, log_chances, _ = policy.evaluate_actions(seen, actions, made.masks)
        later = policy.predict_values(torch.as_tensor(made.next_observations))
        values, later = values.numpy()[:, 0], later.numpy()[:, 0] * ~made.terminated
        surprises = made.rewards + model.gamma * later - values
        advantages = every_seat.advantages(made, surprises, model.gamma * model.gae_lambda)
        columns = {
            "observations": made.observations,
            "action_masks": made.masks,
            "actions": made.actions,
            "log_probs": log_chances.numpy(),
            "values": values,
            "advantages": advantages,
            "returns": advantages + values,
        }
        buffer.reset()
        for name in columns.keys() & vars(buffer).keys():  # A2C's has no masks.
            getattr(buffer, name)[:] = columns[name].reshape(getattr(buffer, name).shape)
        buffer.full = True


def _ppo(settings: Any, env: VecEnv, seed: int) -> Algorithm:
    chosen = _passed_on(settings, seed, _PPO)
    model: Any = MaskablePPO(SlotPolicy, env, policy_kwargs=settings.shape, **chosen)
    return _OnPolicy(model, layers_of(model.policy))


def _a2c(settings: Any, env: VecEnv, seed: int) -> Algorithm:
    chosen = _passed_on(settings, seed, _ACTOR_CRITIC)
    chosen |= {"use_rms_prop": False, "normalize_advantage": True}
    model: Any = A2C(SlotPolicy, env, policy_kwargs=settings.shape, **chosen)  # type: ignore[arg-type]
    return _OnPolicy(model, layers_of(model.policy))


def _recurrent_ppo(settings: Any, env: VecEnv, seed: int) -> Algorithm:
    chosen = _passed_on(settings, seed, _PPO)
    model: Any = RecurrentPPO(
        RecurrentPolicy, env, policy_kwargs={"shape": settings.shape}, **chosen
    )
    return _OnPolicy(model, model.policy.layers)


class _DQN:
    resumes_exactly = False  # Its replay buffer would add up to 250 MB to each checkpoint.

    def __init__(self, settings: Any, env: VecEnv, seed: int) -> None:
        own = "batch_size buffer_size gradient_steps target_update_interval"
        self._settings = settings
        self.model: Any = MaskedDQN(
            MaskedQPolicy,
            env,
            train_freq=settings.n_steps,
            policy_kwargs={"shape": settings.shape},
            **_passed_on(settings, seed, own),
        )
        self.model.exploration_schedule = self._epsilon
        self.networks: dict[str, Any] = {
            "policy": self.model.q_net.layers,
            "target": self.model.q_net_target.layers,
        }

    def _epsilon(self, _: float = 0.0) -> float:
        done = min(self.model.num_timesteps / self._settings.exploration_steps, 1)
        return 1 + (self._settings.exploration_final_eps - 1) * done

    def _prepare(self) -> None:
        model = self.model
        model.exploration_rate = self._epsilon()
        if not model.replay_buffer.size():  # At the start, and after a resume.
            model.learning_starts = model.num_timesteps + self._settings.learning_starts

    def update(self) -> None:
        self._prepare()
        self.model.learn(self._settings.rollout, log_interval=None, reset_num_timesteps=False)

    def update_from(self, decisions: Decisions) -> None:
        self._prepare()
        model, infos = self.model, [dict[str, Any]()] * self.model.n_envs
        for _ in range(self._settings.n_steps):
            made = decisions.take(model.n_envs, model.explore)
            outcome = made.next_observations, made.actions, made.rewards, made.terminated
            model.replay_buffer.add(made.observations, *outcome, infos)
            model.num_timesteps += model.n_envs
            model._on_step()  # It keeps the target network and epsilon up.
        if model.num_timesteps > model.learning_starts:
            model.train(model.gradient_steps, model.batch_size)


BY_NAME: dict[str, Callable[[Any, VecEnv, int], Algorithm]] = {
    "ppo": _ppo,
    "a2c": _a2c,
    "dqn": _DQN,
    "recurrent_ppo": _recurrent_ppo,
}
