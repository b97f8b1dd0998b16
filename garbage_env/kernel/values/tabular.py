"""The tabular value function: it looks up a two-player game in the solver's chances."""

from typing import NamedTuple

import numpy as np

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import FIRST_SLOT, NO_CARD, TAKE, Array, Record, wide
from garbage_env.kernel.support.jit import inner
from garbage_env.kernel.values import positions

# Where a round's rows start, and how their entries turn into chances of winning the match.
ROUND = np.dtype([("first_row", np.int64), ("offset", np.float64), ("scale", np.float64)])


class TabularValueFunction(NamedTuple):
    rounds: Array  # By the mover's size, the other's, and whether the mover started the round.
    chances: Array


@inner
def _round(value_fn: TabularValueFunction, game: Record) -> Record:
    mover = game.to_move
    return value_fn.rounds[game.sizes[mover], game.sizes[1 - mover], int(game.starter == mover)]


@inner
def _column(game: Record, card: int) -> int:
    return positions.kind_of(
        card, wide(game.accepts[game.to_move]), wide(game.accepts[1 - game.to_move])
    )


@inner
def holding(value_fn: TabularValueFunction, game: Record, card: int) -> float:
    """The mover's chance with `card` in hand, or for NO_CARD as it is about to see one."""
    this_round = _round(value_fn, game)
    row = this_round.first_row + positions.row_against(game, 1 - game.to_move)
    column = positions.UNSEEN if card == NO_CARD else _column(game, card)
    return this_round.offset + this_round.scale * value_fn.chances[row, column]


@inner
def action_chances(value_fn: TabularValueFunction, game: Record, action: int, out: Array) -> float:
    mover = game.to_move
    kept = game.face_down[mover], game.wilds[mover], game.accepts[mover]
    if action >= FIRST_SLOT:
        turns.fill_slot(game, action - FIRST_SLOT, game.hand)
    out[mover] = holding(value_fn, game, game.top if action == TAKE else NO_CARD)
    out[1 - mover] = 1 - out[mover]
    game.face_down[mover], game.wilds[mover], game.accepts[mover] = kept
    return 0.0


@inner
def add_luck(
    value_fn: TabularValueFunction, game: Record, drawing: bool, cache: Record, luck: Array
) -> None:
    this_round = _round(value_fn, game)
    values = value_fn.chances[this_round.first_row + positions.row_against(game, 1 - game.to_move)]
    gain = this_round.scale * (values[_column(game, game.hand)] - values[positions.UNSEEN])
    luck[game.to_move] += gain
    luck[1 - game.to_move] -= gain


@inner
def regret_weight(value_fn: TabularValueFunction, game: Record, action: int) -> int:
    """A look-up is cheap, so no choice is skipped."""
    return 1
