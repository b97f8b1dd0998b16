"""Gives each seat of a stateful agent its own id, in however many envs and arenas it sits."""

import threading
import weakref
from typing import Any

from garbage_env.agents.neighbours import Resident

_LIVE: "weakref.WeakSet[IdRange]" = weakref.WeakSet()
_LOCK = threading.Lock()


def _owner(agent: Any) -> Any:
    return agent.__wrapped__ if type(agent) is Resident else agent


class IdRange:
    """`count` ids of one agent, from `start`. They are free again once nothing refers to this."""

    def __init__(self, agent: Any, count: int, wanted: int = 0) -> None:
        self._agent, self.count, self.start = agent, count, wanted
        with _LOCK:
            taken = [one for one in _LIVE if _owner(one._agent) is _owner(agent)]
            for other in sorted(taken, key=lambda one: one.start):
                if other.start < self.start + count:
                    self.start = max(self.start, other.start + other.count)
            _LIVE.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the agent has its memories under the same ids.
        return IdRange, (self._agent, self.count, self.start)
