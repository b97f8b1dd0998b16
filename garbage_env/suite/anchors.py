"""The floors that are no built-in agents. Both take each discard that they can."""

from typing import Any

import numpy as np

from garbage_env.agents.base import BuiltIn, best_legal
from garbage_env.game.observations import Views, views
from garbage_env.kernel.layout import FIRST_SLOT, SLOTS, TAKE, Array


class _BySlot(BuiltIn):
    """Puts a wild on the slot that it likes best, and in a tie on the lowest."""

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


BY_NAME: dict[str, Any] = {agent.name: agent for agent in (_OwnFirst(), _LastSeen())}
