"""SB3's DQN, kept to legal actions in acting, in exploring and in its targets."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor

from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import Array
from garbage_env.train.config.algorithm_settings import DQNSettings
from garbage_env.train.learning.every_seat import SeatRollouts
from garbage_env.train.learning.layers import MASKED, Layers, legal


class MaskedQNetwork(QNetwork):
    """A duelling network: the critic gives the best action's value, and the scores the gaps.

    So the scores alone choose as it does. An illegal action's value is too low for any maximum.
    """

    def __init__(self, shape: dict[str, Any], **keywords: Any) -> None:
        super().__init__(**keywords)
        del self.q_net
        self.layers = Layers(**shape)

    def forward(self, obs: Any) -> Tensor:
        scores, values = self.layers(*self.layers.inputs(obs))
        scores = scores.masked_fill(~legal(obs), MASKED)
        return values + (scores - scores.amax(dim=1, keepdim=True))


class MaskedQPolicy(DQNPolicy):
    def __init__(self, *arguments: Any, **shape: Any) -> None:
        self.shape = shape
        super().__init__(*arguments, optimizer_kwargs={"fused": True})  # type: ignore[misc]

    def make_q_net(self) -> QNetwork:
        features = {"features_extractor": self.make_features_extractor(), "features_dim": SIZE}
        return MaskedQNetwork(self.shape, **self.net_args, **features)


class MaskedDQN(DQN):
    def __init__(self, env: Any, settings: DQNSettings, **keywords: Any) -> None:
        own = ("batch_size", "buffer_size", "gradient_steps", "target_update_interval")
        keywords |= {key: getattr(settings, key) for key in own}
        super().__init__(MaskedQPolicy, env, train_freq=settings.n_steps, **keywords)
        self._settings, self.exploration_schedule = settings, self._epsilon

    def _epsilon(self, _: float = 0.0) -> float:
        progress = min(self.num_timesteps / self._settings.exploration_steps, 1)
        return 1 + (self._settings.exploration_final_eps - 1) * progress

    def prepare_update(self) -> None:
        self.exploration_rate = self._epsilon()
        buffer: Any = self.replay_buffer
        if not buffer.size():  # At the start, and after a resume.
            self.learning_starts = self.num_timesteps + self._settings.learning_starts

    def learn_from(self, rollouts: SeatRollouts) -> None:
        """One update, from the transitions of every seat."""
        buffer: Any = self.replay_buffer
        for _ in range(self._settings.n_steps):
            batch = rollouts.collect(self.n_envs, self.explore)
            outcome = batch.next_observations, batch.actions, batch.rewards, batch.terminated
            buffer.add(batch.observations, *outcome, [{}] * self.n_envs)
            self.num_timesteps += self.n_envs
            self._on_step()  # It updates the target network and epsilon.
        if self.num_timesteps > self.learning_starts:
            self.train(self.gradient_steps, self.batch_size)

    def explore(self, observations: Array, masks: Array) -> Array:
        """Epsilon-greedy over the legal actions, with a draw for each game."""
        layers: Any = self.q_net.layers
        with torch.no_grad():
            scores = layers(*layers.inputs(torch.as_tensor(observations)))[0].numpy()
        noise = np.random.random((len(masks), 1 + masks.shape[1]))  # noqa: NPY002 (SB3 seeds it)
        preferences = np.where(noise[:, :1] < self.exploration_rate, noise[:, 1:], scores)
        return np.where(masks, preferences, -np.inf).argmax(axis=1)

    def _sample_action(self, *unused: Any) -> tuple[Array, Array]:
        env: Any = self.env
        observations: Any = self._last_obs
        actions = self.explore(observations, env.action_masks())
        return actions, actions
