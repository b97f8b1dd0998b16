"""Tells what happens in a step, one card movement at a time, for views and records."""

from garbage_env.kernel.engine import deck, moves, seating, turns
from garbage_env.kernel.layout import (
    DRAW,
    FIRST_SLOT,
    NO_ACTION,
    NO_CARD,
    PLACING_WILD,
    STOCK_POOL,
    TAKE,
    Array,
    Record,
)
from garbage_env.kernel.support.jit import entry, inner

RESHUFFLES, DRAWS, TAKES, PLACES, DISCARDS, FINISHES, DEALS, WAITS = range(8)


@inner
def _kind(game: Record, action: int, seat: int, dealt: bool) -> int:
    """What the move just made was."""
    if action != NO_ACTION:
        return DRAWS if action == DRAW else TAKES if action == TAKE else PLACES
    if dealt:
        return DEALS
    if game.hand == NO_CARD:
        return DISCARDS if game.accepts[seat] else FINISHES
    return WAITS if game.phase == PLACING_WILD else PLACES


@entry
def move(games: Array, piles: Array, action: int) -> tuple[int, int, int, int, int, int, bool]:
    """Begin an action, or carry on. A reshuffle is a move of its own: repeat the action after it.

    Returns the kind, the seat, the card that was in hand, its slot, the card in hand or opening
    discard now, the source of that card, and whether the step goes on.
    """
    game, pile = games[0], piles[0]
    seat, held, this_round = game.to_move, game.hand, game.round
    if turns.must_reshuffle(game, action):
        deck.reshuffle(game, pile)
        return RESHUFFLES, seat, NO_CARD, NO_CARD, NO_CARD, moves.NOTHING_NEW, True
    source = moves.make(game, pile, action)
    kind = _kind(game, action, seat, game.round != this_round)
    slot = action - FIRST_SLOT if action >= FIRST_SLOT else held
    card = game.top if kind == DEALS else game.hand
    return kind, seat, held, slot, card, source, turns.is_mid_step(game)


@entry
def substitute(games: Array, piles: Array, source: int, card: int) -> bool:
    """Make `card` the one just revealed from `source`. False if none of it was left there.

    This is how a record replays without the random generator. The hidden cards stop being true.
    """
    game = games[0]
    opening = source == moves.OPENING_DISCARD
    pool = STOCK_POOL if opening else source
    game.pools[pool, game.top if opening else game.hand] += not game.rules.endless_deck
    if game.pools[pool, card] <= 0:
        return False
    deck.reveal(game, pool, card)
    if opening:
        game.top = piles[0, 0] = card
    else:
        game.hand = card
    return True


@entry
def own_action(games: Array) -> int:
    return seating.own_action(games[0])
