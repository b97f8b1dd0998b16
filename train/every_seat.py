"""Self-play in which every seat learns: decisions from a `batch_env`, for SB3's buffers."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garbage_env.envs.every_seat import GarbageBatchEnv
from garbage_env.envs.seat_tracker import SeatTracker, SeatTransitions
from garbage_env.kernel.layout import MAX_PLAYERS, Array

_COLUMNS = [one.name for one in dataclasses.fields(SeatTransitions)]


class Decisions:
    """Hands out decisions in the order in which their outcomes become known.

    One that is still open waits for the next call. To drop it would favour what keeps the turn.
    """

    def __init__(self, env: GarbageBatchEnv, seed: int) -> None:
        self._env, self._step = env, env.reset(seed=seed)
        self._tracker, self._ready = SeatTracker(self._step), list[SeatTransitions]()

    def take(self, count: int, choose: Callable[[Array, Array], Any]) -> SeatTransitions:
        """Let `choose` play all seats until there are `count`."""
        held = sum(len(part.actions) for part in self._ready)
        while held < count:
            self._step = self._env.step(choose(self._step.observations, self._step.masks))
            self._ready.append(self._tracker.add(self._step))
            held += len(self._ready[-1].actions)
        columns = _joined(self._ready)
        self._ready = [SeatTransitions(*(column[count:] for column in columns))]
        return SeatTransitions(*(column[:count] for column in columns))


def _joined(parts: Sequence[SeatTransitions]) -> list[Array]:
    return [np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS]


def advantages(made: SeatTransitions, surprises: Array, decay: float) -> Array:
    """Generalised advantages, along each seat's own decisions. `decay` is gamma times lambda."""
    places = made.games * MAX_PLAYERS + made.seats
    order = np.argsort(places, kind="stable")
    goes_on = (np.diff(places[order], append=-1) == 0) & ~made.terminated[order]
    total = term = surprises[order]
    while (term := decay * goes_on * np.roll(term, -1)).any():
        total = total + term
    return total[np.argsort(order)]
