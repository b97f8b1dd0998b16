"""Saves the games of a batch as seeds and actions, and restores them by playing those again.

A replay also rebuilds what no file could hold without pickle: the memories of the opponents.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from garbage_env.agents.answers import Answer
from garbage_env.agents.recurrent import Question
from garbage_env.agents.seats import Player
from garbage_env.envs.batch import Batch
from garbage_env.envs.seat_batch import SeatBatch
from garbage_env.errors import InputError
from garbage_env.kernel.layout import Array


class ActionLog:
    """The actions that Python has chosen in each game's current match, for any seat."""

    def __init__(self, batch: Batch | SeatBatch) -> None:
        self._batch, self._is_replaying = batch, False
        self._actions = np.zeros((batch.count, 16), np.int8)
        self._lengths, self._matches = np.zeros((2, batch.count), np.int64)

    def _forget_ended(self) -> None:
        matches = self._batch.state.matches_dealt()
        self._lengths[matches != self._matches], self._matches = 0, matches

    def add(self, actions: Array, rows: Array | None = None) -> Array:
        """Log an action for each of these games. Returns those to play, which a replay dictates."""
        rows = np.arange(len(actions)) if rows is None else rows
        if self._is_replaying:
            return self._next(rows)
        self._forget_ended()
        if self._lengths.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, self._actions])
        self._actions[rows, self._lengths[rows]] = actions
        self._lengths[rows] += 1
        return actions

    def _next(self, rows: Array) -> Array:
        self._lengths[rows] += 1
        return self._actions[rows, self._lengths[rows] - 1].astype(np.int64)

    def _is_within(self, lengths: Array) -> Array:
        return np.arange(self._actions.shape[1]) < lengths[:, None]

    def tensors(self) -> dict[str, Array]:
        self._forget_ended()
        return {
            "seeds": np.array(self._batch.state.seeds(), np.uint64),
            "matches": self._matches,
            "lengths": self._lengths.copy(),
            "actions": self._actions[self._is_within(self._lengths)],
        }

    def replay(self, saved: Mapping[str, Array]) -> Any:
        """Bring each game to where it was saved. Returns the batch's step there."""
        batch, lengths = self._batch, saved["lengths"]
        self._actions = np.zeros((batch.count, lengths.max() + 1), np.int8)
        self._actions[self._is_within(lengths)] = saved["actions"]
        self._lengths[:], self._matches, self._is_replaying = 0, saved["matches"], True
        batch.state.seed_each(saved["seeds"].tolist(), next_match=saved["matches"] - 1)
        step: Any = batch.reset(None, None)
        actions = np.zeros(batch.count, np.int64)
        while len(rows := np.flatnonzero(self._lengths < lengths)):
            actions[rows] = self._next(rows)
            if not step.masks[rows, actions[rows]].all():
                raise InputError("the checkpoint's actions do not fit its games")
            batch.advance(rows, actions, step)
        self._is_replaying = False
        return step


@dataclass(frozen=True)
class LoggedPlayer(Player):
    log: ActionLog = field(kw_only=True)

    def ask(self, question: Question) -> Answer:
        return Answer(self.log.add(super().ask(question).actions, question.rows))
