"""Self-play in which every seat learns: transitions from a `batch_env`."""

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

_COLUMNS = [field.name for field in dataclasses.fields(SeatTransitions)]
_OPEN = ("observations", "masks", "actions", "earned", "waits")  # What a SeatTracker holds.


class SeatRollouts:
    """Hands out transitions in the order in which their outcomes become known.

    One that is still open waits for the next call. To drop it would favour what keeps the turn.
    """

    def __init__(self, env: GarbageBatchEnv) -> None:
        self._env, self.log = env, ActionLog(env._batch)

    def reset(self, seed: int) -> None:
        self._follow(self._env.reset(seed=seed), [])

    def _follow(self, step: BatchStep, ready: list[SeatTransitions]) -> None:
        self._step, self._tracker, self._ready = step, SeatTracker(step), ready

    def collect(self, count: int, policy: Callable[[Array, Array], Any]) -> SeatTransitions:
        """Let `policy` play all seats until there are `count`."""
        collected = sum(len(part.actions) for part in self._ready)
        while collected < count:
            actions = policy(self._step.observations, self._step.masks)
            self._step = self._env.step(self.log.add(actions))
            self._ready.append(self._tracker.add(self._step))
            collected += len(self._ready[-1].actions)
        columns = _joined(self._ready)
        self._ready = [SeatTransitions(*(column[count:] for column in columns))]
        return SeatTransitions(*(column[:count] for column in columns))

    def tensors(self) -> dict[str, Array]:
        """The transitions that are still open, and those that wait to be collected."""
        ready = dict(zip(_COLUMNS, _joined(self._ready), strict=True))
        del ready["numbers"]  # They count from the last resume, and nothing learns from them.
        pending = {f"open/{name}": getattr(self._tracker, f"_{name}").copy() for name in _OPEN}
        return pending | {f"ready/{name}": column for name, column in ready.items()}

    def restore(self, step: BatchStep, saved: Mapping[str, Array]) -> None:
        """`step` is that of the log's replay."""
        ready = under("ready", saved)
        self._follow(step, [SeatTransitions(**ready, numbers=np.zeros_like(ready["games"]))])
        for name in _OPEN:
            getattr(self._tracker, f"_{name}")[:] = saved[f"open/{name}"]


def _joined(parts: Sequence[SeatTransitions]) -> list[Array]:
    return [np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS]


def gae(batch: SeatTransitions, td_errors: Array, gamma: float, gae_lambda: float) -> Array:
    """Generalised advantage estimates. Each seat of each game has a trajectory of its own."""
    trajectory = batch.games * MAX_PLAYERS + batch.seats
    order = np.argsort(trajectory, kind="stable")
    timestep = np.argsort(order) - np.searchsorted(trajectory[order], trajectory)
    advantages = np.zeros_like(td_errors)
    next_advantage = np.zeros(trajectory.max() + 1, td_errors.dtype)
    for t in reversed(range(timestep.max() + 1)):
        rows = np.flatnonzero(timestep == t)
        future = next_advantage[trajectory[rows]] * ~batch.terminated[rows]
        advantages[rows] = td_errors[rows] + gamma * gae_lambda * future
        next_advantage[trajectory[rows]] = advantages[rows]
    return advantages
