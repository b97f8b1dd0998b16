"""Solves whole two-player matches, from the one-card rounds upwards."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import SLOTS, WILD, Array
from garbage_env.kernel.values import positions
from garbage_env.kernel.values.positions import Position
from garbage_env.kernel.values.tabular import ROUND, TabularValueFunction
from garbage_env.rules import NEXT_STARTER, WILDS_FINISH, Rules
from garbage_env.values.round_solver import Side, solve_round

Sizes = tuple[int, int]


class Solved(NamedTuple):
    value_fn: TabularValueFunction  # For all sizes.
    before_round: dict[tuple[Sizes, int], float]  # Seat 0's chance, by sizes and starter.


def needs_numbers(rules: Rules, size: int) -> bool:
    return turns.needs_real_numbers(WILDS_FINISH.index(rules.wilds_finish), size)


def after_round(
    rules: Rules, sizes: Sizes, starter: int, *finishers: int
) -> tuple[Sizes, int] | int:
    """The next round's sizes and starter once these seats have finished in turn, or the winner."""
    for seat in finishers:
        if turns.ends_match(rules.single_round, sizes[seat]):
            return seat
    option = NEXT_STARTER.index(rules.next_starter)
    shrunk = sizes[0] - (0 in finishers), sizes[1] - (1 in finishers)
    return shrunk, turns.next_starter(option, 2, starter, finishers[0])


class _MatchSolver:
    """The chances of a match are those of seat 0."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.rounds = np.zeros((SLOTS + 1, SLOTS + 1, 2), ROUND)
        self.chances: list[Array] = []
        self.rows = 0
        self.before_round: dict[tuple[Sizes, int], float] = {}
        self.plain_rounds: dict[tuple[bool, bool], tuple[int, int]] = {}

    def solve(self) -> Solved:
        for size, other_size in itertools.combinations_with_replacement(range(1, SLOTS + 1), 2):
            self._solve_sizes((size, other_size))
        value_fn = TabularValueFunction(self.rounds, np.concatenate(self.chances))
        return Solved(value_fn, self.before_round)

    def _solve_sizes(self, sizes: Sizes) -> None:
        for starter in (0, 1):
            if starter == 0 or self.rules.next_starter == "rotate":  # Else it changes no stake.
                seat_0, seat_1 = self._solve_round(sizes, starter)
            self.rounds[(*sizes, 1 - starter)] = seat_0
            self.rounds[(*sizes[::-1], starter)] = seat_1
            chance = self._opening_value(sizes[::-1] if starter else sizes)
            self.before_round[sizes, starter] = 1 - chance if starter else chance
            self.before_round[sizes[::-1], 1 - starter] = chance if starter else 1 - chance

    def _after(self, sizes: Sizes, starter: int, *finishers: int) -> float:
        """The chance once these seats have finished the round, in this order."""
        following = after_round(self.rules, sizes, starter, *finishers)
        return float(following == 0) if isinstance(following, int) else self.before_round[following]

    def _solve_round(self, sizes: Sizes, starter: int) -> list[tuple[int, float, float]]:
        """Each seat's ROUND record."""
        rules, after = self.rules, functools.partial(self._after, sizes, starter)
        needs = needs_numbers(rules, sizes[0]), needs_numbers(rules, sizes[1])
        last_turns = [
            rules.last_turn and not turns.ends_match(rules.single_round, size) for size in sizes
        ]
        wins, loses = after(0), after(1)
        if not any(last_turns) and wins >= loses:
            # Only winning the round counts, so one solution serves whatever is at stake.
            if needs not in self.plain_rounds:
                self.plain_rounds[needs] = self._add_round(SLOTS, *map(Side, needs))
            seat_0, seat_1 = self.plain_rounds[needs]
            return [(seat_0, loses, wins - loses), (seat_1, 1 - wins, wins - loses)]
        seat_0, seat_1 = self._add_round(
            max(sizes),
            Side(needs[0], last_turns[0], wins, loses, after(1, 0)),
            Side(needs[1], last_turns[1], 1 - loses, 1 - wins, 1 - after(0, 1)),
        )
        return [(seat_0, 0.0, 1.0), (seat_1, 0.0, 1.0)]

    def _add_round(self, size: int, *sides: Side) -> tuple[int, int]:
        """Solve a round. Returns each side's first row."""
        chances = solve_round(self.rules, size, *sides)
        first, rows = self.rows, chances.shape[1]
        kept = chances[:1] if sides[0] == sides[1] else chances
        self.chances.extend(kept)
        self.rows += len(kept) * rows
        return first, self.rows - rows

    def _chances_in(self, row: int) -> Array:
        for part in self.chances:
            if row < len(part):
                return part[row]
            row -= len(part)
        raise IndexError(row)

    def _opening_value(self, sizes: Sizes) -> float:
        """The starter's chance before the deal; `sizes` has the starter's first."""
        shared = min(sizes)
        position = Position(sizes[0] - shared, shared, sizes[1] - shared, *sizes)
        first_row, offset, scale = self.rounds[(*sizes, 1)].item()
        values = self._chances_in(first_row + int(positions.row_of(position)))
        value = draw = values[positions.UNSEEN]
        if self.rules.opening_discard:
            copies = {
                positions.OWN: position.own * self.rules.copies,
                positions.SHARED: position.shared * self.rules.copies,
                positions.WILD_KIND: self.rules.deck[WILD],
            }
            gains = (count * max(values[kind] - draw, 0) for kind, count in copies.items())
            value += sum(gains) / self.rules.cards
        return float(offset + scale * value)


@functools.lru_cache(maxsize=8)
def solve_matches(rules: Rules) -> Solved:
    return _MatchSolver(rules).solve()
