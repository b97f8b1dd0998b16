"""Positions of two players at an endless deck, reduced by symmetry.

Numbers are interchangeable, so only their counts matter: those that the mover alone can play,
that both can, and that the other alone can. Where wilds lie does not matter either: a number
turns one face-down card whether it lands on that card or bounces a wild onto it. So five counts
make a position, and there are about 11,000.
"""

import itertools
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import MAX_PLAYERS, NUMBER_BITS, SLOTS, WILD, Array, Record, wide
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import inner

# Kinds of card, by who can play them; then a card that is not yet seen.
DEAD, OWN, THEIRS, SHARED, WILD_KIND, UNSEEN = range(6)
KINDS = UNSEEN
COLUMNS = UNSEEN + 1


class Position(NamedTuple):
    own: int
    shared: int
    theirs: int
    face_down: int
    their_face_down: int


def _list_positions() -> tuple[Array, Array]:
    """All positions, those of small tableaus first, and the first row of each three counts."""
    first_rows = np.zeros((SLOTS + 1,) * 3, np.int16)
    blocks, rows = [], 0
    for own, shared, theirs in sorted(itertools.product(range(SLOTS + 1), repeat=3), key=sum):
        if own + shared + theirs <= SLOTS:
            block = np.indices((1, 1, 1, own + shared + 1, shared + theirs + 1), np.int64)
            blocks.append(block.reshape(len(block), -1).T + np.array([own, shared, theirs, 0, 0]))
            first_rows[own, shared, theirs] = rows
            rows += len(blocks[-1])
    return np.ascontiguousarray(np.concatenate(blocks)), first_rows


POSITIONS, _FIRST_ROWS = _list_positions()


@inner
def row_of(position: Position) -> int:
    first = wide(_FIRST_ROWS[position.own, position.shared, position.theirs])
    return (
        first
        + position.face_down * (position.shared + position.theirs + 1)
        + position.their_face_down
    )


@inner
def row_against(game: Record, seat: int) -> int:
    """The row of the mover's position against this seat."""
    mine, others = game.accepts[game.to_move] & NUMBER_BITS, game.accepts[seat] & NUMBER_BITS
    shared = bits.count(mine & others)
    own, theirs = bits.count(mine) - shared, bits.count(others) - shared
    face_down = bits.count(wide(game.face_down[game.to_move]))
    return row_of(Position(own, shared, theirs, face_down, bits.count(wide(game.face_down[seat]))))


DIGITS = SLOTS ** np.arange(MAX_PLAYERS)  # What each seat counts for in the index of the sizes.


@inner
def sizes_index(game: Record) -> int:
    """The tableaus' sizes as one number, with a digit for each seat."""
    index = 0
    for seat in range(game.rules.players - 1, -1, -1):
        index = index * SLOTS + game.sizes[seat] - 1
    return index


@inner
def kind_of(card: int, mine: int, others: int) -> int:
    if card == WILD:
        return WILD_KIND
    return ((mine >> card) & 1) * OWN + ((others >> card) & 1) * THEIRS
