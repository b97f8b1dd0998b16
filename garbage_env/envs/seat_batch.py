"""Many games with the caller on every seat, stepped together."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from garbage_env.envs.lockstep import Lockstep
from garbage_env.envs.setup import Setup, require_reset
from garbage_env.game.observations import SIZE
from garbage_env.inputs import checks
from garbage_env.kernel.entries import batch as kernel
from garbage_env.kernel.layout import Array
from garbage_env.parallel import threads


@dataclass(eq=False)
class BatchStep:
    """What `batch_env` gives after a reset or a step.

    Its arrays are yours to keep, unless the env has `copy=False`.
    Where a match has ended or was cut short, the first three already show the next one.

    Attributes:
        observations: `float32[N, 152]`, as the seat to move sees each game.
        masks: `int8[N, 12]`, with a 1 for each of its legal actions.
        seats: `int64[N]`, that seat.
        actions: `int64[N]`, what this step was given. After a reset they are -1.
        rewards: `float64[N, players]`, what each seat earned in this step.
        terminated: `bool[N]`, whether this step ended the match.
        illegal: `bool[N]`, whether the mask forbade this step's action.
        truncated: `bool[N]`, whether `max_cycles` cut the match short here.
        cut_observations: `float32[truncated.sum(), players, 152]`, each seat's last view of those.
        number: How many steps have been taken since the reset.
    """

    observations: Array
    masks: Array
    seats: Array
    actions: Array
    rewards: Array
    terminated: Array
    illegal: Array
    truncated: Array
    cut_observations: Array
    number: int
    _reset_key: int = field(default=0, init=False, repr=False)  # Shared by the steps of one reset.


class SeatBatch(Lockstep):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._longest = (setup.max_cycles or 0) * setup.players  # Steps; 0 with no such limit.
        self._lengths = np.zeros(self.count if self._longest else 0, np.int64)
        self._steps = self._reset_key = 0

    def _numbered_step(self, number: int) -> BatchStep:
        blank = self._blank_step(in_place=number > 0)
        return BatchStep(
            blank.observations,
            blank.masks,
            np.empty(self.count, np.int64),
            self._no_actions,
            blank.rewards,
            blank.terminated,
            blank.illegal,
            blank.truncated,
            np.empty((0, self.state.players, SIZE), np.float32),
            number,
        )

    def advance(self, rows: Array, actions: Array, step: BatchStep) -> None:
        games = self.state.games, self.state.piles, self.state.rule_sets.packed
        outputs = step.observations, step.masks, step.seats, step.rewards, step.terminated
        actions = self._left_to_play(rows, actions)
        in_place = self._is_last(step.observations)
        threads.split(
            lambda part: kernel.quick_advance_every_seat.call(
                *games, part, actions, *outputs, self._legal, in_place
            ),
            rows,
            self._threads(len(rows)),
        )
        self.setup.shown(step.observations)

    def reset(
        self, seeds: Sequence[int | None] | None, options: Mapping[str, Any] | None
    ) -> BatchStep:
        step = self._numbered_step(0)
        with self._all_or_nothing():
            self._deal(self._rows, seeds, options)
            self.advance(self._rows, self._no_actions, step)
        self._steps = self._lengths[:] = 0
        step.actions = step.actions.copy()
        step._reset_key = self._reset_key = secrets.randbits(64)
        return step

    def step(self, actions: Any) -> BatchStep:
        require_reset(self.state)
        step = self._numbered_step(self._steps + 1)
        step.actions = checks.actions(actions, self.count)
        self.advance(self._rows, self._checked(step.actions, step.illegal), step)
        step.actions, step._reset_key = step.actions.astype(np.int64), self._reset_key
        self._steps += 1
        if self._longest:
            self._lengths = np.where(step.terminated, 0, self._lengths + 1)
            step.truncated = self._lengths >= self._longest
            if step.truncated.any():
                self._cut_short(np.flatnonzero(step.truncated), step)
        return step

    def _cut_short(self, rows: Array, step: BatchStep) -> None:
        step.cut_observations = self.setup.shown(self.state.show_every_seat(rows))
        self.state.end_episodes(rows)
        self.advance(rows, self._no_actions, step)
        self._lengths[rows] = 0
