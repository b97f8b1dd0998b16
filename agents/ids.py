"""Gives each seat of a stateful agent its own id, in however many envs and arenas it sits."""

import threading
import weakref
from typing import Any

import numpy as np

from garbage_env.game.unpickling import OwnsArrays
from garbage_env.kernel.layout import Array

_LIVE: "weakref.WeakSet[IdRange]" = weakref.WeakSet()
_LOCK = threading.Lock()


class IdRange:
    """`count` ids of one agent, from `start`. They are free again once nothing refers to this."""

    def __init__(self, agent: Any, count: int, wanted: int = 0) -> None:
        self._agent, self.count, self.start = agent, count, wanted
        with _LOCK:
            taken = [other for other in _LIVE if other._agent is agent]
            for other in sorted(taken, key=lambda ids: ids.start):
                if other.start < self.start + count:
                    self.start = max(self.start, other.start + other.count)
            _LIVE.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the agent has its memories under the same ids.
        return IdRange, (self._agent, self.count, self.start)


class Memories(OwnsArrays):
    """An array of one shape for each id. It is all zeros where a match starts."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._by_id = np.zeros((0, *shape), np.float32)

    def recall(self, ids: Array, starts: Array) -> Array:
        with _LOCK:  # Envs on different threads may share an agent.
            if (lacking := np.max(ids, initial=-1) + 1 - len(self._by_id)) > 0:
                more = np.zeros((lacking, *self._by_id.shape[1:]), np.float32)
                self._by_id = np.concatenate([self._by_id, more])
            held = self._by_id[ids]
        held[np.asarray(starts, bool)] = 0
        return held

    def keep(self, ids: Array, values: Array) -> None:
        with _LOCK:
            self._by_id[ids] = values
