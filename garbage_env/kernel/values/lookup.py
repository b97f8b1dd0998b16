"""What positions and actions are worth, whatever the kind of guide."""

from typing import TypeAlias

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import FIRST_SLOT, NO_CARD, TAKE, Array, Record
from garbage_env.kernel.support.jit import by_first_argument, inner
from garbage_env.kernel.values import card_luck, choices, more_players, two_players
from garbage_env.kernel.values.afterstates import FittedGuide
from garbage_env.kernel.values.more_players import RaceGuide
from garbage_env.kernel.values.two_players import DuelGuide

Guide: TypeAlias = DuelGuide | FittedGuide  # The best that we know: solved, or else fitted.
EndlessGuide: TypeAlias = DuelGuide | RaceGuide  # It ignores the unseen counts.

TIE = 1e-13  # Values this close differ by rounding alone.

# holding(endless_guide, game, card, seat): the seat's chance of winning the match if the mover
# holds `card`, or for NO_CARD is about to see a fresh one.
holding = by_first_argument({DuelGuide: two_players.holding, RaceGuide: more_players.holding})


@inner
def action_value(guide: EndlessGuide, game: Record, action: int, seat: int) -> float:
    """A seat's chance of winning the match once the mover plays this legal action."""
    mover = game.to_move
    kept = game.face_down[mover], game.wilds[mover], game.accepts[mover]
    if action >= FIRST_SLOT:
        turns.fill_slot(game, action - FIRST_SLOT, game.hand)
    value = holding(guide, game, game.top if action == TAKE else NO_CARD, seat)
    game.face_down[mover], game.wilds[mover], game.accepts[mover] = kept
    return value


@inner
def _solved_chances(guide: DuelGuide, game: Record, action: int, out: Array) -> float:
    out[game.to_move] = action_value(guide, game, action, game.to_move)
    out[1 - game.to_move] = 1 - out[game.to_move]
    return 0.0


# action_chances(guide, game, action, out): fill in each seat's chance once the mover plays this
# legal action. Returns the standard error of the mover's.
action_chances = by_first_argument(
    {DuelGuide: _solved_chances, FittedGuide: choices.action_chances}
)


@inner
def _solved_luck(guide: DuelGuide, game: Record, drawing: bool, _: Record, luck: Array) -> None:
    two_players.add_luck(guide, game, drawing, luck)


# add_luck(guide, game, drawing, worths, luck): add, by seat, what the card that was just drawn or
# turned is worth beyond the average of the cards that it could have been.
add_luck = by_first_argument({DuelGuide: _solved_luck, FittedGuide: card_luck.add_luck})


@inner
def _once(guide: DuelGuide, game: Record, action: int) -> int:
    return 1


# times_counted(guide, game, action): how many times the arena counts this choice's regret. For 0
# it spares itself the networks. Solved values are cheap, and are always looked up.
times_counted = by_first_argument({DuelGuide: _once, FittedGuide: choices.times_counted})
