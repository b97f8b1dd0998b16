"""What an agent answers: actions, or probabilities from which we sample them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from garbage_env.agents.recurrent import Question
from garbage_env.kernel.entries import answers as kernel
from garbage_env.kernel.layout import ACTIONS, Array

_ROUNDING = 1e-4  # Of a row's sum. A float32 softmax is off by a hundredth of this.


class Answer(NamedTuple):
    actions: Array
    probabilities: Array | None = None  # A row is zeros if its action was not sampled.

    def chosen_probabilities(self) -> Array:
        """Each action's own, or 0 where it was not sampled."""
        if self.probabilities is None:
            return np.zeros(len(self.actions))
        return self.probabilities[np.arange(len(self.actions)), self.actions]

    def distributions(self) -> Array:
        """One agent's probabilities, where an action that it gave itself has 1."""
        return np.eye(ACTIONS)[self.actions] if self.probabilities is None else self.probabilities


def first_fault(probabilities: Array, masks: Array) -> tuple[int, str] | None:
    """A row that is no distribution over its legal actions, and why."""
    if not (in_range := (probabilities >= 0) & (probabilities <= 1 + _ROUNDING)).all():
        row, action = np.argwhere(~in_range)[0].tolist()
        return row, (
            f"gave action {action} the probability {probabilities[row, action]:.6g}, which is "
            "not from 0 to 1 (for logits or Q-values, return a masked softmax or the actions)"
        )
    if (is_illegal := (probabilities > 0) & (masks == 0)).any():
        row, action = np.argwhere(is_illegal)[0].tolist()
        return row, (
            f"gave the illegal action {action} the probability {probabilities[row, action]:.6g} "
            "(mask the logits with -inf before the softmax)"
        )
    totals = probabilities.sum(axis=1)
    if (is_off := np.abs(totals - 1) > _ROUNDING).any():
        row = int(is_off.argmax())
        return row, (
            f"gave probabilities that sum to {totals[row]:.6g}, not 1 "
            "(divide them by their sum, in float32 or float64)"
        )
    return None


def sampled(question: Question, probabilities: Array) -> Answer:
    """Each action is drawn from its own match's random stream."""
    probabilities = np.ascontiguousarray(probabilities / probabilities.sum(axis=1, keepdims=True))
    actions = np.empty(len(probabilities), np.int64)
    kernel.sample(question.state.games, question.rows, probabilities, actions)
    return Answer(actions, probabilities)


def joined(actions: Array, parts: Iterable[tuple[Array, Answer]]) -> Answer:
    """`actions`, with each part's answer written into its rows."""
    probabilities = None
    for rows, part in parts:
        actions[rows] = part.actions
        if part.probabilities is not None:
            if probabilities is None:
                probabilities = np.zeros((len(actions), ACTIONS))
            probabilities[rows] = part.probabilities
    return Answer(actions, probabilities)
