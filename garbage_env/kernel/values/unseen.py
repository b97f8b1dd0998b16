"""Where the cards are, as far as anyone at the table can tell by counting."""

from garbage_env.kernel.engine import deck
from garbage_env.kernel.layout import (
    CARD_KINDS,
    FACE_DOWN_POOL,
    STOCK_POOL,
    WILD,
    Record,
    wide,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import inner


@inner
def _face_up(game: Record, card: int) -> int:
    """Copies of a card that show in the tableaus."""
    count = 0
    for seat in range(game.rules.players):
        if card == WILD:
            count += bits.count(wide(game.wilds[seat]))
        else:
            count += (card < game.sizes[seat]) & ~(game.face_down[seat] | game.wilds[seat]) >> card
    return count


@inner
def in_next_draw(game: Record, card: int) -> int:
    """Copies of a card that the next draw is made from, after the reshuffle if one is due."""
    if not deck.stock_is_empty(game):
        return wide(game.pools[STOCK_POOL, card])
    hidden = game.pools[deck.face_down_pool(game), card]
    return game.rules.deck[card] - hidden - _face_up(game, card) - (card == game.top)


@inner
def count_reshuffle(game: Record, after: Record) -> None:
    """Give `after`, a copy of a game whose stock is empty, the counts that a reshuffle leaves."""
    for card in range(CARD_KINDS):
        after.pools[FACE_DOWN_POOL, card] = game.pools[deck.face_down_pool(game), card]
        after.pools[STOCK_POOL, card] = max(in_next_draw(game, card), 0)
        after.stock_at -= after.pools[STOCK_POOL, card]
    after.reshuffles += 1


@inner
def next_pool(game: Record, drawing: bool) -> int:
    """The pool of the next card, which is drawn or else turned face up."""
    return STOCK_POOL if drawing else deck.face_down_pool(game)


@inner
def put_back(game: Record, card: int, drawing: bool, copies: int) -> None:
    """Count a card that was just revealed as unseen again. For -1 copies, as seen."""
    if not game.rules.endless_deck:
        game.pools[next_pool(game, drawing), card] += copies
        game.stock_at -= copies * drawing
