"""SB3's DQN, kept to legal actions in acting, in exploring and in its targets."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor

from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import Array
from garbage_env.train.learning.layers import MASKED, Layers, legal


class MaskedQNetwork(QNetwork):
    """A duelling network: the critic gives the best action's value, and the scores the gaps.

    So the scores alone choose as it does. An illegal action's value is too low for any maximum.
    """

    def __init__(self, shape: dict[str, Any], **theirs: Any) -> None:
        super().__init__(**theirs)
        del self.q_net
        self.layers = Layers(**shape)

    def forward(self, obs: Any) -> Tensor:
        summary, planes = self.layers.inputs(obs)
        scores = self.layers.scores(summary, planes).masked_fill(~legal(obs), MASKED)
        return self.layers.value(summary) + (scores - scores.amax(dim=1, keepdim=True))


class MaskedQPolicy(DQNPolicy):
    def __init__(self, *arguments: Any, shape: dict[str, Any]) -> None:
        self.shape = shape
        super().__init__(*arguments, optimizer_kwargs={"fused": True})  # type: ignore[misc]

    def make_q_net(self) -> QNetwork:
        features = {"features_extractor": self.make_features_extractor(), "features_dim": SIZE}
        return MaskedQNetwork(self.shape, **self.net_args, **features)


class MaskedDQN(DQN):
    def explore(self, observations: Array, masks: Array) -> Array:
        """Epsilon-greedy over the legal actions, with a draw for each game."""
        layers: Any = self.q_net.layers
        with torch.no_grad():
            scores = layers.scores(*layers.inputs(torch.as_tensor(observations))).numpy()
        noise = np.random.random((len(masks), 1 + masks.shape[1]))  # noqa: NPY002 (SB3 seeds it)
        preferences = np.where(noise[:, :1] < self.exploration_rate, noise[:, 1:], scores)
        return np.where(masks, preferences, -np.inf).argmax(axis=1)

    def _sample_action(self, *unused: Any) -> tuple[Array, Array]:
        env: Any = self.env
        observations: Any = self._last_obs
        actions = self.explore(observations, env.action_masks())
        return actions, actions
