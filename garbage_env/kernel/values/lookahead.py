"""`lookahead` at two players: the tabular values, weighed by the real counts of the next card."""

from typing import NamedTuple

from garbage_env.kernel.engine import deck, turns
from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAW,
    FIRST_SLOT,
    NO_CARD,
    TAKE,
    WILD,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import inner
from garbage_env.kernel.values import tabular, unseen
from garbage_env.kernel.values.tabular import TabularValueFunction

# What is scarce now stays scarce after the next card, so the counts' effect on that card is
# weighed this many times. Of 1, 2, 3, 5 and 8, this won the most over six rule sets.
_COUNT_WEIGHT = 3


class Lookahead(NamedTuple):
    value_fn: TabularValueFunction


@inner
def _next_card_value(value_fn: TabularValueFunction, game: Record, drawing: bool) -> float:
    """The chance node: each card that can come next, weighed by its real count."""
    total, cards = 0.0, 0
    for card in range(CARD_KINDS):
        turned = game.pools[deck.face_down_pool(game), card]
        count = unseen.in_next_draw(game, card) if drawing else turned
        total += count * tabular.holding(value_fn, game, card)
        cards += count
    plain = tabular.holding(value_fn, game, NO_CARD)
    return plain + _COUNT_WEIGHT * (total / max(cards, 1) - plain)


@inner
def _action_value(value_fn: TabularValueFunction, game: Record, action: int) -> float:
    """Play an action up to its first unseen card, with the best slot for a wild on the way."""
    mover = game.to_move
    if action == TAKE and game.face_down[mover] == 0:  # It turns no card.
        return tabular.holding(value_fn, game, game.top)
    kept = game.face_down[mover], game.wilds[mover], game.accepts[mover]
    card = game.top if action == TAKE else WILD
    slots = 1 << action - FIRST_SLOT if action >= FIRST_SLOT else wide(game.face_down[mover])
    places_wild = action != DRAW and not (card != WILD and (slots >> card) & 1)
    if game.rules.wilds_bounce or not places_wild:  # Then one slot stands for all.
        slots &= -slots
    best = 0.0
    for _ in range(max(bits.count(slots), 1)):
        if card != WILD:
            turns.fill_slot(game, card, card)
        if places_wild:
            turns.fill_slot(game, bits.lowest(slots), WILD)
        best = max(best, _next_card_value(value_fn, game, action == DRAW))
        game.face_down[mover], game.wilds[mover], game.accepts[mover] = kept
        slots &= slots - 1
    return best


@inner
def action_chances(lookahead: Lookahead, game: Record, action: int, out: Array) -> float:
    """Fills in the mover's alone. It can pass 1, so it serves only to rank the actions."""
    out[game.to_move] = _action_value(lookahead.value_fn, game, action)
    return 0.0
