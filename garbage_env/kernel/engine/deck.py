"""The stock, the discards and the counts of unseen cards.

The stock is shuffled as it is drawn, one Fisher-Yates swap per card, so a round pays only for the
cards that it uses.
"""

from garbage_env.kernel.layout import (
    CARD_KINDS,
    ENDLESS_PILE,
    FACE_DOWN_POOL,
    NO_CARD,
    STOCK_POOL,
    Array,
    Record,
    unsigned,
    wide,
)
from garbage_env.kernel.support import bits, rng
from garbage_env.kernel.support.jit import inner


@inner
def lay_out(game: Record, pile: Array, pool: int) -> None:
    """Make a pool's cards the stock, still to be shuffled."""
    at = game.rules.cards
    for card in range(CARD_KINDS):
        at -= game.pools[pool, card]
        for copy in range(game.pools[pool, card]):
            pile[unsigned(at + copy)] = card
    game.stock_at = at
    game.shuffled_to = 0


@inner
def set_shuffle_key(game: Record) -> None:
    round_key = rng.branch(game.match_key, wide(game.round))
    game.shuffle_key = rng.branch(round_key, wide(game.reshuffles))


@inner
def _sample_endless(game: Record, position: int) -> int:
    rank = rng.below(game.shuffle_key, position, game.rules.cards)
    card = 0
    for kind in range(CARD_KINDS):
        rank -= game.rules.deck[kind]
        card += rank >= 0
    return card


@inner
def next_card(game: Record, pile: Array) -> int:
    """Remove the stock's top card, unseen."""
    at = game.stock_at
    game.stock_at = at + 1
    if at < game.shuffled_to:
        return wide(pile[at])
    if game.rules.endless_deck:
        return _sample_endless(game, at)
    other = at + rng.below(game.shuffle_key, at, game.rules.cards - at)
    card = pile[unsigned(other)]
    pile[unsigned(other)] = pile[unsigned(at)]
    return wide(card)


@inner
def face_down_pool(game: Record) -> int:
    return FACE_DOWN_POOL if game.reshuffles else STOCK_POOL


@inner
def reveal(game: Record, pool: int, card: int) -> None:
    game.pools[pool, unsigned(card)] -= not game.rules.endless_deck


@inner
def stock_is_empty(game: Record) -> bool:
    return game.stock_at == game.rules.cards and not game.rules.endless_deck


@inner
def reshuffle(game: Record, pile: Array) -> None:
    """Turn all discards but the top one into the stock."""
    for card in range(CARD_KINDS):
        if game.reshuffles == 0:  # With the stock gone, all that is unseen lies face down.
            game.pools[FACE_DOWN_POOL, card] = game.pools[STOCK_POOL, card]
        game.pools[STOCK_POOL, card] = 0
    for index in range(game.discards - 1):
        game.pools[STOCK_POOL, pile[index]] += 1
    pile[0] = game.top
    game.discards = 1
    game.reshuffles += 1
    game.marks.since_shuffle = 0
    lay_out(game, pile, STOCK_POOL)
    set_shuffle_key(game)


@inner
def discard(game: Record, pile: Array, card: int) -> None:
    if game.discards == ENDLESS_PILE and game.rules.endless_deck:  # The old ones are dead.
        pile[0] = game.top
        game.discards = 1
    pile[unsigned(game.discards)] = card
    game.discards += 1
    game.top = card


@inner
def take_discard(game: Record, pile: Array) -> int:
    card = game.top
    game.discards -= 1
    game.top = pile[game.discards - 1] if game.discards else NO_CARD
    return card


@inner
def deal_face_down(game: Record, pile: Array, seat: int) -> None:
    slots = wide(game.face_down[seat])
    while slots:
        game.tableaus[seat, bits.lowest(slots)] = next_card(game, pile)
        slots &= slots - 1
