"""Looks up a two-player game in the solver's chances."""

from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import NO_CARD, Array, Record, wide
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import inner
from garbage_env.kernel.values import positions

# Where a round's rows start, and how their entries turn into chances of winning the match.
ROUND = np.dtype([("first_row", np.int64), ("offset", np.float64), ("scale", np.float64)])


class DuelGuide(NamedTuple):
    rounds: Array  # By the mover's size, the other's, and whether the mover started the round.
    chances: Array


@inner
def _round(guide: DuelGuide, game: Record) -> Record:
    mover = game.to_move
    return guide.rounds[game.sizes[mover], game.sizes[1 - mover], int(game.starter == mover)]


@inner
def _row(game: Record) -> int:
    mover, other = game.to_move, 1 - game.to_move
    at = positions.from_sets(
        wide(game.accepts[mover]),
        wide(game.accepts[other]),
        bits.count(wide(game.face_down[mover])),
        bits.count(wide(game.face_down[other])),
    )
    return positions.row_of(at)


@inner
def _column(game: Record, card: int) -> int:
    return positions.kind_of(
        card, wide(game.accepts[game.to_move]), wide(game.accepts[1 - game.to_move])
    )


@inner
def holding(guide: DuelGuide, game: Record, card: int, seat: int) -> float:
    this_round = _round(guide, game)
    row = this_round.first_row + _row(game)
    column = positions.UNSEEN if card == NO_CARD else _column(game, card)
    chance = this_round.offset + this_round.scale * guide.chances[row, column]
    return chance if seat == game.to_move else 1 - chance


@inner
def add_luck(guide: DuelGuide, game: Record, drawing: bool, luck: Array) -> None:
    this_round = _round(guide, game)
    values = guide.chances[this_round.first_row + _row(game)]
    gain = this_round.scale * (values[_column(game, game.hand)] - values[positions.UNSEEN])
    luck[game.to_move] += gain
    luck[1 - game.to_move] -= gain
