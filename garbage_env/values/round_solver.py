"""Solves one round between two players at an endless deck, by backward induction.

The chances have a row per position and a column per kind of card. An entry is what the mover can
expect with that card in hand. Playing a card leads to a position that is solved already. A discard
leads to the same position from the other side, so the two are solved together.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from garbage_env.kernel.layout import GARBAGE, SLOTS, WILD, Array
from garbage_env.kernel.values.positions import (
    COLUMNS,
    DEAD,
    KINDS,
    OWN,
    POSITIONS,
    SHARED,
    THEIRS,
    UNSEEN,
    WILD_KIND,
    Position,
    row_of,
)
from garbage_env.rules import Rules


class Side(NamedTuple):
    """A player's terms. By default, only finishing first counts."""

    needs_numbers: bool
    gives_last_turn: bool = False  # When this player finishes first.
    wins: float = 1.0  # Finishing first, where no last turn follows.
    loses: float = 0.0  # Not finishing in a last turn.
    follows: float = 0.0  # Finishing in a last turn.


_ALL: Any = Position(*POSITIONS.T)  # Each field is a column.
_OPPOSITE: Any = row_of(
    Position(_ALL.theirs, _ALL.shared, _ALL.own, _ALL.their_face_down, _ALL.face_down)
)
_OPPOSITE_KIND = [DEAD, THEIRS, OWN, SHARED, WILD_KIND]
_FINISHED = _ALL.own + _ALL.shared == 0
_PLAYABLE = np.zeros((len(POSITIONS), KINDS), bool)
_PLAYABLE[:, [OWN, SHARED, WILD_KIND]] = POSITIONS[:, [0, 1, 3]] > 0
# Only two kinds of discard can be of use to the other player, who so has four policies.
_TAKES = np.zeros((4, 1, KINDS), bool)
_TAKES[[1, 3], :, THEIRS] = _TAKES[[2, 3], :, WILD_KIND] = True


@functools.cache
def _stages(size: int) -> list[Array]:
    """The rows among this many numbers, in groups: every play leads to an earlier group."""
    rows = np.flatnonzero(_ALL.own + _ALL.shared + _ALL.theirs <= size)
    left_to_play = (POSITIONS.sum(axis=1) + _ALL.shared)[rows]
    return [rows[left_to_play == left] for left in np.unique(left_to_play)]


@functools.cache
def _after_playing(needs_numbers: bool) -> Array:
    """The row that each playable kind leads to. A wild here is one that can bounce."""
    rows, kinds = np.nonzero(_PLAYABLE)
    own, shared, theirs, face_down, their_face_down = POSITIONS[rows].T
    face_down = np.maximum(face_down - 1, 0)
    goes_on = (face_down > 0) | needs_numbers
    own, still_shared = (own - (kinds == OWN)) * goes_on, (shared - (kinds == SHARED)) * goes_on
    after = np.zeros(_PLAYABLE.shape, np.int64)
    after[rows, kinds] = row_of(
        Position(own, still_shared, theirs + shared - still_shared, face_down, their_face_down)
    )
    return after


def _card_chances(rules: Rules, rows: Array) -> Array:
    """The chance of each kind of card."""
    own, shared, theirs = POSITIONS[rows, :3].T
    copies = np.empty((len(rows), KINDS))
    copies[:, DEAD] = (SLOTS - own - shared - theirs) * rules.copies + rules.deck[GARBAGE]
    copies[:, [OWN, SHARED, THEIRS]] = POSITIONS[rows, :3] * rules.copies
    copies[:, WILD_KIND] = rules.deck[WILD]
    return copies / rules.cards


def _plays(rules: Rules, side: Side, chances: Array, rows: Array) -> Array:
    """The value of playing each kind of card, where it is playable."""
    next_card = np.where(_ALL.face_down[rows, None] > 0, UNSEEN, WILD_KIND)
    values = chances[_after_playing(side.needs_numbers)[rows], next_card] * _PLAYABLE[rows]
    if not rules.wilds_bounce:  # A wild that stays put does a number's work.
        values[:, WILD_KIND] = np.maximum(values[:, OWN], values[:, SHARED])
    return values


def _outcomes(side: Side, rows: Array, plays: Array, their_plays: Array) -> tuple[Array, Array]:
    """Each card's value by the other's policy, less `draws` times the value of the other's draw."""
    finished, other_finished = _FINISHED[rows, None], _FINISHED[_OPPOSITE[rows], None]
    ends = other_finished | (finished & (not side.gives_last_turn))
    ending = np.where(other_finished, np.where(finished, side.follows, side.loses), side.wins)
    takes = _TAKES & _PLAYABLE[_OPPOSITE[rows]][:, _OPPOSITE_KIND]
    discarding = np.where(ends, ending, 1 - takes * their_plays[:, _OPPOSITE_KIND])
    return np.where(_PLAYABLE[rows], plays, discarding), ~(_PLAYABLE[rows] | ends | takes)


def solve_round(rules: Rules, size: int, first: Side, second: Side) -> Array:
    """Both sides' chances, at the positions among `size` numbers."""
    stages = _stages(size)
    chances = np.zeros((2, sum(map(len, stages)), COLUMNS))
    for stage in stages:
        sides, rows = (first, second), (stage, _OPPOSITE[stage])
        plays = [_plays(rules, sides[seat], chances[seat], rows[seat]) for seat in (0, 1)]
        outcomes = [_outcomes(sides[s], rows[s], plays[s], plays[1 - s]) for s in (0, 1)]
        cards = [_card_chances(rules, one) for one in rows]
        (a, c), (b, d) = (
            [np.einsum("prk,rk->pr", part, cards[seat]) for part in outcomes[seat]]
            for seat in (0, 1)
        )
        # Under each pair of policies the two draws are worth x = a - c y and y = b - d x.
        x = ((a[:, None] - c[:, None] * b) / (1 - c[:, None] * d)).max(axis=1).min(axis=0)
        draw = x, (b - d * x).min(axis=0)
        for seat in (0, 1):
            values, draws = outcomes[seat]
            best = (values - draws * draw[1 - seat][:, None]).min(axis=0)
            chances[seat, rows[seat]] = np.column_stack([best, draw[seat]])
    return chances
