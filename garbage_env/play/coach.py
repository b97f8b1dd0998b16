"""Follows a match step by step, with each player's chance and the cost of each choice."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.game import events
from garbage_env.game.events import Event, Move
from garbage_env.game.game import Game, state_of
from garbage_env.kernel.values import luck_and_regret
from garbage_env.records.matches import Replay
from garbage_env.solver.evaluator import MISTAKES, Evaluator, choice_in
from garbage_env.values.by_rules import is_exact

_NOTICEABLE = 5e-6  # A smaller cost would show as zero.
_ROUNDING = 1e-12


class Mistake(NamedTuple):
    kind: str
    cost: float
    action: int
    best: int


class Step(NamedTuple):
    seat: int
    events: list[Event]
    mistake: str | None  # In words, with its cost.
    chances: list[float]  # After the step.
    details: Mistake | None = None


class Cost(NamedTuple):
    """What an action gives away."""

    cost: float
    is_mistake: bool  # Whether that is above the error of the values.


def is_certain(chance: float) -> bool:
    return min(chance, 1 - chance) < _ROUNDING


def percent(chance: float) -> str:
    """Only what is certain shows as 0% or 100%."""
    return f"{round(chance) if is_certain(chance) else min(max(chance, 0.001), 0.999):.1%}"


def _shares(chances: Sequence[float], whole: int) -> list[int]:
    """Whole numbers that add up to `whole`. Only a seat that cannot win gets none."""
    shares = [max(int(whole * chance), int(chance >= _ROUNDING)) for chance in chances]
    while gap := int(np.sign(whole - sum(shares))):
        free = [seat for seat, share in enumerate(shares) if min(share, share + gap) > 0]
        shares[max(free, key=lambda seat: gap * (whole * chances[seat] - shares[seat]))] += gap
    return shares


def percents(chances: Sequence[float]) -> list[str]:
    """`percent` for all the seats, rounded so that they add up to 100%."""
    return [f"{share / 1000:.1%}" for share in _shares(chances, 1000)]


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
        self._unclear = [0.0] * game.rules.players  # The costs that were no mistakes, summed.

    def _judged(self, choice: Any, action: int) -> Cost:
        best, errors, own = choice["best"], choice["errors"], choice["chances"][:, choice["mover"]]
        if (cost := float(own[best] - own[action])) < _NOTICEABLE:
            return Cost(0.0, False)
        return Cost(cost, bool(luck_and_regret.is_beyond_doubt(cost, errors[action], errors[best])))

    def judge(self) -> dict[int, Cost]:
        """Each legal action's cost."""
        choice = choice_in(self._game, self._game.rules)
        return {action: self._judged(choice, action) for action in self._game.legal_actions()}

    def follow(self, action: int, moves: Iterable[Move]) -> Step:
        """Watch a legal action being played. `moves` must not have begun."""
        game, mistake, details = self._game, None, None
        seat = game.to_move
        if len(game.legal_actions()) > 1:
            choice = choice_in(game, game.rules)
            self._effects[seat] += choice["chances"][action, : game.rules.players] - self.chances
            cost, is_mistake = self._judged(choice, action)
            if is_mistake:
                kind = MISTAKES[luck_and_regret.mistake_kind(state_of(game).field("top"), action)]
                mistake = f"Mistake: {kind} (costs {self.hedge}{points(cost)})."
                details = Mistake(kind, cost, action, int(choice["best"]))
            else:
                self._unclear[seat] += cost
        step_events = [events.event(game, move) for move in moves]
        self.chances = self._evaluator.win_chances(game)
        return Step(seat, step_events, mistake, self.chances, details)

    def split(self, seat: int) -> dict[str, float]:
        """A seat's present chance as four parts: where it started, and what moved it."""
        start, own = self.first_chances[seat], float(self._effects[seat, seat])
        others = float(self._effects[:, seat].sum()) - own
        luck = self.chances[seat] - start - own - others
        return {"start": start, "luck": luck, "own_choices": own, "others_choices": others}

    def shown_split(self, seat: int) -> dict[str, str]:
        """`split` and its sum, in percentage points. Luck takes up the rounding, so they add up."""
        exact = self.split(seat) | {"end": self.chances[seat]}
        parts = {key: round(1e4 * value) for key, value in exact.items()}
        parts["start"] = _shares(self.first_chances, 10_000)[seat]
        parts["luck"] += 2 * parts["end"] - sum(parts.values())
        return {
            key: f"{part / 100:{'' if key in ('start', 'end') or not part else '+'}.2f}"
            for key, part in parts.items()
        }

    def unclear(self, seat: int) -> str | None:
        """What a seat's own choices cost beyond its mistakes, in words."""
        if not self._unclear[seat]:
            return None
        return f"Choices too close to call may have cost {points(self._unclear[seat])}."

    def verdict(self, names: Sequence[str]) -> list[str]:
        title = f"Each chance to win, in percentage points{'' if self.exact else ' (estimates)'}:"
        rows = (
            "{}: started at {start}; luck {luck}, own choices {own_choices}, others' choices "
            "{others_choices}; ended at {end}".format(name, **self.shown_split(seat))
            for seat, name in enumerate(names)
        )
        notes = (
            f"{name}: {note}" for seat, name in enumerate(names) if (note := self.unclear(seat))
        )
        return [title, *rows, *notes]


def review(replay: Replay, coach: Coach) -> Iterator[Step]:
    for action, moves in replay.steps():
        yield coach.follow(action, moves)
