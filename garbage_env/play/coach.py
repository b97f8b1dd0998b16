"""Follows a match step by step, with each player's chance and the cost of each choice."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from garbage_env.game import events
from garbage_env.game.events import Event, Move
from garbage_env.game.game import Game, state_of
from garbage_env.kernel.values import grading
from garbage_env.records.matches import Replay
from garbage_env.solver.evaluator import MISTAKES, Evaluator, is_exact

_NOTICEABLE = 5e-6  # A smaller cost would show as zero.


class Step(NamedTuple):
    seat: int
    events: list[Event]
    mistake: str | None  # In words, with its cost.
    chances: list[float]  # After the step.


def points(chance: float) -> str:
    return f"{100 * chance:.{2 if chance >= 1e-4 else 3}f} points"


class Coach:
    def __init__(self, game: Game) -> None:
        self._game, self._evaluator = game, Evaluator(game.rules)
        self.exact = is_exact(game.rules)
        self.hedge = "" if self.exact else "about "
        self.first_chances = self.chances = self._evaluator.win_chances(game)
        # What the choices of each seat (rows) did to the chance of each seat (columns).
        self._effects = np.zeros((game.rules.players,) * 2)

    def costs(self) -> dict[int, float]:
        """What each legal action gives away."""
        values = self._evaluator.action_values(self._game)
        losses = {action: max(values.values()) - value for action, value in values.items()}
        return {action: loss if loss >= _NOTICEABLE else 0.0 for action, loss in losses.items()}

    def follow(self, action: int, moves: Iterable[Move]) -> Step:
        """Watch a legal action being played. `moves` must not have begun."""
        game, mistake = self._game, None
        seat = game.to_move
        if len(game.legal_actions()) > 1:
            effect = self._evaluator.chances_by_action(game)[action] - self.chances
            self._effects[seat] += effect
            if -effect[seat] >= _NOTICEABLE:
                kind = MISTAKES[grading.mistake_kind(state_of(game).field("top"), action)]
                mistake = f"Mistake: {kind} (costs {self.hedge}{points(-effect[seat])})."
        told = [events.event(game, move) for move in moves]
        self.chances = self._evaluator.win_chances(game)
        return Step(seat, told, mistake, self.chances)

    def split(self, seat: int) -> dict[str, float]:
        """A seat's present chance as four parts: where it started, and what moved it."""
        start, own = self.first_chances[seat], float(self._effects[seat, seat])
        others = float(self._effects[:, seat].sum()) - own
        luck = self.chances[seat] - start - own - others
        return {"start": start, "luck": luck, "own_choices": own, "others_choices": others}

    def verdict(self, names: Sequence[str]) -> list[str]:
        return [
            "{}: started at {start:.1%}; luck {luck:+.1%}, own choices {own_choices:+.2%}, "
            "others' choices {others_choices:+.2%}".format(name, **self.split(seat))
            for seat, name in enumerate(names)
        ]


def review(replay: Replay, coach: Coach) -> Iterator[Step]:
    for action, moves in replay.steps():
        yield coach.follow(action, moves)


def distinct(names: Sequence[str]) -> list[str]:
    """Names to show, with repeats numbered."""
    return [
        f"{name} {names[: seat + 1].count(name)}" if names.count(name) > 1 else name
        for seat, name in enumerate(names)
    ]
