"""The floors that are no built-in agents."""

from typing import Any

import numpy as np

from garbage_env.agents.base import BuiltIn, best_legal
from garbage_env.game.observations import Views, views
from garbage_env.kernel.layout import DRAW, FIRST_SLOT, SLOTS, TAKE, WILD, Array


class _BySlot(BuiltIn):
    """Always takes, and puts a wild on the lowest of the slots that it likes best."""

    def liking(self, seen: Views[Array]) -> Array:
        raise NotImplementedError

    def choose(self, observations: Array, masks: Array) -> Array:
        scores = np.zeros(masks.shape)
        scores[:, TAKE], scores[:, FIRST_SLOT:] = 1, self.liking(views(observations))
        return best_legal(scores, masks)


class _OwnFirst(_BySlot):
    """Covers a number that the next player does not need."""

    name, observation = "own_first", None

    def liking(self, seen: Views[Array]) -> Array:
        return 1 - seen.face_down[:, 1]


class _LastSeen(_BySlot):
    """Covers the number of which it has just seen the most copies."""

    name, observation = "last_seen", "recent"

    def liking(self, seen: Views[Array]) -> Array:
        return seen.stock_pool[:, :SLOTS]


class _Sloppy(BuiltIn):
    """Plays as `greedy` does, but overlooks some discards and puts a wild anywhere."""

    name, observation = "sloppy", None

    def choose(self, observations: Array, masks: Array) -> Array:
        overlooks = np.where(views(observations).discard[:, WILD], 0.25, 0.03)
        probabilities, can_take = masks / masks.sum(axis=1, keepdims=True), masks[:, TAKE] != 0
        probabilities[can_take, DRAW] = overlooks[can_take]
        probabilities[can_take, TAKE] = 1 - overlooks[can_take]
        return probabilities


BY_NAME: dict[str, Any] = {agent.name: agent for agent in (_OwnFirst(), _LastSeen(), _Sloppy())}
