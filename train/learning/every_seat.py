"""Self-play in which every seat learns: decisions from a `batch_env`, for SB3's buffers."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from garbage_env.agents.tensor_files import under
from garbage_env.envs.every_seat import GarbageBatchEnv
from garbage_env.envs.seat_batch import BatchStep
from garbage_env.envs.seat_tracker import SeatTracker, SeatTransitions
from garbage_env.kernel.layout import MAX_PLAYERS, Array
from garbage_env.train.learning.action_log import ActionLog

_COLUMNS = [one.name for one in dataclasses.fields(SeatTransitions)]
_OPEN = ("observations", "masks", "actions", "earned", "waits")  # What a SeatTracker holds.


class Decisions:
    """Hands out decisions in the order in which their outcomes become known.

    One that is still open waits for the next call. To drop it would favour what keeps the turn.
    """

    def __init__(self, env: GarbageBatchEnv) -> None:
        self._env, self.log = env, ActionLog(env._batch)

    def deal(self, seed: int) -> None:
        self._follow(self._env.reset(seed=seed), [])

    def _follow(self, step: BatchStep, ready: list[SeatTransitions]) -> None:
        self._step, self._tracker, self._ready = step, SeatTracker(step), ready

    def take(self, count: int, choose: Callable[[Array, Array], Any]) -> SeatTransitions:
        """Let `choose` play all seats until there are `count`."""
        held = sum(len(part.actions) for part in self._ready)
        while held < count:
            actions = choose(self._step.observations, self._step.masks)
            self._step = self._env.step(self.log.add(actions))
            self._ready.append(self._tracker.add(self._step))
            held += len(self._ready[-1].actions)
        columns = _joined(self._ready)
        self._ready = [SeatTransitions(*(column[count:] for column in columns))]
        return SeatTransitions(*(column[:count] for column in columns))

    def tensors(self) -> dict[str, Array]:
        """The decisions that are still open, and those that wait to be taken."""
        ready = dict(zip(_COLUMNS, _joined(self._ready), strict=True))
        del ready["numbers"]  # They count from the last resume, and nothing learns from them.
        held = {f"open/{name}": getattr(self._tracker, f"_{name}").copy() for name in _OPEN}
        return held | {f"ready/{name}": column for name, column in ready.items()}

    def restore(self, step: BatchStep, saved: Mapping[str, Array]) -> None:
        """`step` is that of the log's replay."""
        ready = under("ready", saved)
        self._follow(step, [SeatTransitions(**ready, numbers=np.zeros_like(ready["games"]))])
        for name in _OPEN:
            getattr(self._tracker, f"_{name}")[:] = saved[f"open/{name}"]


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
