"""The learner's opponents: baselines, and a pool of its past selves.

The learner holds one seat of each game, so every reward it sees follows its own decisions.
"""

from collections.abc import Sequence

import numpy as np

from garbage_env.agents.network import AnyNetwork
from garbage_env.agents.seats import Player
from garbage_env.kernel.layout import Array
from garbage_env.train.run_settings import RunSettings


class Pool:
    def __init__(self, settings: RunSettings, baselines: Sequence[Player]) -> None:
        self._settings, self._baselines = settings, list(baselines)
        self.selves: list[AnyNetwork] = []  # Oldest first.

    def add(self, policy: AnyNetwork, random: np.random.Generator) -> None:
        """Keep the newest. Dropping one at random leaves the pool with a spread of ages."""
        if self._settings.self_play:
            if len(self.selves) == self._settings.pool_size:
                del self.selves[random.integers(len(self.selves))]
            self.selves.append(policy)

    def draw(self, random: np.random.Generator) -> tuple[list[Player], Array]:
        """The opponents for a stretch of training, and which sits on each other seat of each game.

        One past self plays at a time, since each costs a call per batch of waiting games.
        """
        shape = self._settings.num_envs, self._settings.rules.players - 1
        picks = random.integers(len(self._baselines), size=shape)
        if not self.selves:
            return self._baselines, picks
        past = self.selves[-1 if random.random() < 0.5 else random.integers(len(self.selves))]
        picks[random.random(shape) < self._settings.self_play] = len(self._baselines)
        return [*self._baselines, Player("past self", past)], picks
