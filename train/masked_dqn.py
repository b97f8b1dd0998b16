"""SB3's DQN, kept to legal actions in acting, in exploring and in its targets."""

from typing import Any

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor

from garbage_env.game.observations import SIZE, masks_of
from garbage_env.kernel.layout import Array
from garbage_env.train.layers import MASKED, Layers, legal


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
        best = self.policy.predict(observations, deterministic=True)[0]
        noise = np.random.random((len(masks), 1 + masks.shape[1]))  # noqa: NPY002 (SB3 seeds it)
        any_legal = ((1 + noise[:, 1:]) * masks).argmax(axis=1)
        return np.where(noise[:, 0] < self.exploration_rate, any_legal, best)

    def _sample_action(self, *unused: Any) -> tuple[Array, Array]:
        observations: Any = self._last_obs
        actions = self.explore(observations, masks_of(observations))
        return actions, actions
