"""What positions and actions are worth, from a guide: the solver's chances, or the race."""

from typing import TypeAlias

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import (
    FIRST_SLOT,
    NO_CARD,
    TAKE,
    Record,
)
from garbage_env.kernel.support.jit import by_first_argument, inner
from garbage_env.kernel.values import more_players, two_players
from garbage_env.kernel.values.more_players import RaceGuide
from garbage_env.kernel.values.two_players import DuelGuide

Guide: TypeAlias = DuelGuide | RaceGuide

TIE = 1e-13  # Values this close differ by rounding alone.

# holding(guide, game, card, seat): the seat's chance of winning the match if the mover holds
# `card`, or for NO_CARD is about to see a fresh one.
holding = by_first_argument({DuelGuide: two_players.holding, RaceGuide: more_players.holding})

# add_luck(guide, game, pool, luck): add, by seat, what the card just revealed from `pool` is worth
# beyond the average of the cards that it could have been.
add_luck = by_first_argument({DuelGuide: two_players.add_luck, RaceGuide: more_players.add_luck})


@inner
def action_value(guide: Guide, game: Record, action: int, seat: int) -> float:
    """A seat's chance of winning the match once the mover plays this legal action."""
    mover = game.to_move
    kept = game.face_down[mover], game.wilds[mover], game.accepts[mover]
    if action >= FIRST_SLOT:
        turns.fill_slot(game, action - FIRST_SLOT, game.hand)
    value = holding(guide, game, game.top if action == TAKE else NO_CARD, seat)
    game.face_down[mover], game.wilds[mover], game.accepts[mover] = kept
    return value
