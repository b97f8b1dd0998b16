"""Solves one round between two players at an endless deck.

The chances have a row per position and a column per kind of card. An entry is what the mover can
expect with that card in hand. Playing a card leads to a position that is solved already. A discard
leads to the same position from the other side, so the two are solved together, by bisection.
"""

from typing import NamedTuple

from garbage_env.kernel.layout import Array, Record
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import positions
from garbage_env.kernel.values.positions import KINDS, OWN, SHARED, UNSEEN, WILD_KIND, Position

_BISECTIONS = 53  # The bits of a float.


class Side(NamedTuple):
    """One player's chances, and what each end of the round is worth to that player."""

    chances: Array
    needs_numbers: bool
    gives_last_turn: bool  # When this player finishes first.
    wins: float  # Finishing first, where no last turn follows.
    loses: float  # Not finishing in a last turn.
    follows: float  # Finishing in a last turn.


@inner
def _value_of_playing(side: Side, position: Position, kind: int, wilds_bounce: bool) -> float:
    if kind != WILD_KIND or wilds_bounce:
        after = positions.row_of(positions.after_playing(position, kind, side.needs_numbers))
        return side.chances[after, UNSEEN if position.face_down else WILD_KIND]
    best = 0.0  # A wild that stays put does a number's work.
    for number in (OWN, SHARED):
        if positions.can_play(position, number):
            after = positions.row_of(positions.after_playing(position, number, side.needs_numbers))
            best = max(best, side.chances[after, UNSEEN])
    return best


@inner
def _fill_plays(side: Side, position: Position, rules: Record) -> None:
    for kind in range(KINDS):
        if positions.can_play(position, kind):
            value = _value_of_playing(side, position, kind, rules.wilds_bounce)
            side.chances[positions.row_of(position), kind] = value


@inner
def _fill_discards(
    side: Side, other: Side, position: Position, rules: Record, draw: float
) -> float:
    """Fill in the rest of a row, if a draw is worth `draw` to the other. Returns its own draw."""
    mine, opposite = side.chances[positions.row_of(position)], positions.swapped(position)
    theirs = other.chances[positions.row_of(opposite)]
    expected = 0.0
    for kind in range(KINDS):
        if not positions.can_play(position, kind):
            if positions.has_finished(opposite):
                mine[kind] = side.follows if positions.has_finished(position) else side.loses
            elif positions.has_finished(position) and not side.gives_last_turn:
                mine[kind] = side.wins
            elif positions.can_play(opposite, positions.swapped_kind(kind)):
                mine[kind] = 1 - max(draw, theirs[positions.swapped_kind(kind)])
            else:
                mine[kind] = 1 - draw
        expected += positions.chance_of(position, kind, rules) * mine[kind]
    mine[UNSEEN] = expected
    return expected


@entry
def solve_round(games: Array, ordered: Array, side: Side, other: Side) -> None:
    """Fill both sides' chances at `ordered`, which are sorted by how much is left to play."""
    rules = games[0].rules
    for counts in ordered:
        position = positions.from_row(counts)
        opposite = positions.swapped(position)
        _fill_plays(side, position, rules)
        _fill_plays(other, opposite, rules)
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            guess = (low + high) / 2
            response = _fill_discards(other, side, opposite, rules, guess)
            if _fill_discards(side, other, position, rules, response) > guess:
                low = guess
            else:
                high = guess
