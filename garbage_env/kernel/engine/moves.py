"""A step, one card movement at a time, for what must see each card: luck and events."""

from garbage_env.kernel.engine import deck, turns
from garbage_env.kernel.layout import DRAW, NO_ACTION, STOCK_POOL, Array, Record
from garbage_env.kernel.support.jit import inner

# Where a move's new card came from, if not from one of the pools.
NOTHING_NEW, OPENING_DISCARD = -1, -2


@inner
def opening(game: Record) -> int:
    """What the deal that was just made revealed."""
    return OPENING_DISCARD if game.rules.opening_discard else NOTHING_NEW


@inner
def make(game: Record, pile: Array, action: int) -> int:
    """Begin an action, or for NO_ACTION carry on. Returns the source of the card it revealed."""
    seat, this_round = game.to_move, game.round
    face_down = game.face_down[seat]
    if action == NO_ACTION:
        turns.carry_on(game, pile)
    else:
        turns.begin(game, pile, action)
    if action == DRAW:
        return STOCK_POOL
    if game.round != this_round:
        return opening(game)
    return deck.face_down_pool(game) if game.face_down[seat] != face_down else NOTHING_NEW
