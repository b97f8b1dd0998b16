"""The learner's opponents: baselines, and a pool of its past selves.

The learner holds one seat of each game, so every reward it sees follows its own decisions.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from garbage_env.agents.network import AnyNetwork
from garbage_env.agents.seats import Player
from garbage_env.envs.batch import Batch
from garbage_env.kernel.layout import Array
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.learning.action_log import ActionLog, LoggedPlayer


class Pool:
    """A lineup names a baseline by its index, and past self `key` by `-1 - key`."""

    def __init__(
        self, settings: RunSettings, baselines: Sequence[Player], batch: Batch, log: ActionLog
    ) -> None:
        self._settings, self._baselines, self._batch, self._log = settings, baselines, batch, log
        self.policies: dict[int, AnyNetwork] = {}  # One that has left stays to end its matches.
        self.members: list[int] = []  # Their keys, oldest first.
        shape = settings.num_envs, settings.rules.players - 1
        self._playing, self._next = np.zeros((2, *shape), np.int64)
        self._matches = batch.state.matches_dealt()

    def add(self, key: int, policy: AnyNetwork, rng: np.random.Generator) -> None:
        """Keep the newest. Dropping one at random leaves the pool with a spread of ages."""
        if len(self.members) == self._settings.pool_size:
            del self.members[rng.integers(len(self.members))]
        self.members.append(key)
        self.policies[key] = policy

    def draw(self, rng: np.random.Generator) -> None:
        """Seat new opponents from each game's next deal.

        One past self is drawn at a time, since each costs a call per batch of waiting games.
        """
        self._follow_deals()
        self._next = rng.integers(len(self._baselines), size=self._next.shape)
        if members := self.members:
            key = members[-1 if rng.random() < 0.5 else rng.integers(len(members))]
            self._next[rng.random(self._next.shape) < self._settings.self_play] = -1 - key
        self.policies = {
            key: past
            for key, past in self.policies.items()
            if key in members or -1 - key in self._playing
        }
        self._seat(self._next)

    def _follow_deals(self) -> None:
        is_new = (matches := self._batch.state.matches_dealt()) != self._matches
        self._playing[is_new], self._matches = self._next[is_new], matches

    def _player(self, pick: int) -> Player:
        if pick < 0:
            return LoggedPlayer("past self", self.policies[-1 - pick], log=self._log)
        return LoggedPlayer(self._baselines[pick].name, self._baselines[pick].agent, log=self._log)

    def _seat(self, lineups: Array) -> None:
        choices = [
            ([*map(self._player, lineup)], np.flatnonzero((lineups == lineup).all(axis=1)).tolist())
            for lineup in np.unique(lineups, axis=0).tolist()
        ]
        self._batch.set_opponents(choices)

    def tensors(self) -> dict[str, Array]:
        self._follow_deals()
        members = np.array(self.members, np.int64)
        return {"members": members, "playing": self._playing.copy(), "next": self._next}

    def replay(self, games: Mapping[str, Array], saved: Mapping[str, Array]) -> Any:
        """Restore the games in play, each with the opponents that it had. Returns their step."""
        self.members, self._playing = saved["members"].tolist(), saved["playing"].copy()
        self._seat(self._playing)
        step = self._log.replay(games)
        self._next, self._matches = saved["next"], self._batch.state.matches_dealt()
        self._seat(self._next)
        return step
