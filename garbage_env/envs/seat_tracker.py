"""Turns the steps of a `batch_env` into each seat's own transitions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env.envs.seat_batch import BatchStep
from garbage_env.errors import InputError, StateError
from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import ACTIONS, DRAW, Array


@dataclass(eq=False)
class SeatTransitions:
    """Decisions whose outcome is now known, a row each: from one of a seat's actions to its next.

    Attributes:
        observations: `float32[M, 152]`, what the seat saw.
        masks: `int8[M, 12]`, what it could play.
        actions: `int64[M]`, what you chose, even where `on_illegal` did something else.
        rewards: `float32[M]`, all that it earned until its next decision, on others' turns too.
        next_observations: What it sees at its next decision, or where the match was cut short.
            Zeros where the match has ended.
        next_masks: Its mask there. Where it has no next decision, that offers only a draw.
        terminated: `bool[M]`, whether the match ended first.
        truncated: `bool[M]`, whether `max_cycles` cut the match short first.
        games: `int64[M]`, the game's row in the batch.
        seats: `int64[M]`, the seat.
        numbers: `int64[M]`, the `number` of the step that showed `observations`.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    next_observations: Array
    next_masks: Array
    terminated: Array
    truncated: Array
    games: Array
    seats: Array
    numbers: Array


class SeatTracker:
    """Holds each seat's last decision until its next, so that a loss on another's turn reaches it.

    Give it every step of one `batch_env`, in order, and make a new one after a reset.

    Args:
        step: What the env's `reset` returned, or a later step to start from.
    """

    def __init__(self, step: BatchStep) -> None:
        self._count, self._players = _checked(step).rewards.shape
        places = self._count * self._players  # A place is one seat of one game.
        self._observations = np.zeros((places, SIZE), np.float32)
        self._masks = np.zeros((places, ACTIONS), np.int8)
        self._actions, self._numbers = np.zeros((2, places), np.int64)
        self._earned, self._waits = np.zeros(places), np.zeros(places, bool)
        self._reset_key = step._reset_key
        self._hold(step)

    def _places(self, step: BatchStep) -> Array:
        return np.arange(self._count) * self._players + step.seats

    def _hold(self, step: BatchStep) -> None:
        movers = self._movers = self._places(step)
        self._observations[movers], self._masks[movers] = step.observations, step.masks
        self._numbers[movers] = self._number = step.number

    def add(self, step: BatchStep) -> SeatTransitions:
        """Take in one step. Returns the transitions that it completes.

        Args:
            step: What the env's `step` returned.
        """
        self._check_is_next(step)
        self._actions[self._movers] = step.actions
        self._waits[self._movers] = True
        self._earned += step.rewards.ravel()
        is_over = np.repeat(step.terminated | step.truncated, self._players)
        is_due = is_over.copy()
        is_due[self._places(step)] = True
        places = np.flatnonzero(self._waits & is_due)
        completed = self._transitions(places, step)
        self._waits[places] = self._earned[places] = self._earned[is_over] = 0
        self._hold(step)
        return completed

    def _check_is_next(self, step: BatchStep) -> None:
        if _checked(step)._reset_key != self._reset_key:
            raise StateError(
                "this step is of another env or reset, which needs its own SeatTracker"
            )
        if step.number != self._number + 1:
            raise StateError(
                f"this is step {step.number}, and step {self._number + 1} is due; add each once"
            )

    def _transitions(self, places: Array, step: BatchStep) -> SeatTransitions:
        games, seats = np.divmod(places, self._players)
        terminated, truncated = step.terminated[games], step.truncated[games]
        next_observations, next_masks = step.observations[games], step.masks[games]
        next_observations[terminated] = 0
        next_masks[terminated | truncated] = np.arange(ACTIONS) == DRAW
        cut = step.truncated.cumsum()[games[truncated]] - 1
        next_observations[truncated] = step.cut_observations[cut, seats[truncated]]
        return SeatTransitions(
            self._observations[places],
            self._masks[places],
            self._actions[places],
            self._earned[places].astype(np.float32),
            next_observations,
            next_masks,
            terminated,
            truncated,
            games,
            seats,
            self._numbers[places],
        )


def _checked(step: Any) -> BatchStep:
    if not isinstance(step, BatchStep):
        raise InputError(f"step must be what a batch_env returned, not a {type(step).__name__}")
    return step
