"""The agents that choose by a guide's values: `optimal`, and `lookahead`, which counts cards."""

from garbage_env.kernel.engine import deck, observation, turns
from garbage_env.kernel.layout import (
    ACTIONS,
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
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import lookup, unseen
from garbage_env.kernel.values.lookup import EndlessGuide

# What is scarce now stays scarce after the next card, so the counts' effect on that card is
# weighed this many times. Of 1, 2, 3, 5 and 8, this won the most over six rule sets.
_LASTS = 3


@inner
def _next_card_value(guide: EndlessGuide, game: Record, drawing: bool) -> float:
    """The chance node: each card that can come next, weighed by its real count."""
    total, cards = 0.0, 0
    for card in range(CARD_KINDS):
        turned = game.pools[deck.face_down_pool(game), card]
        count = unseen.in_next_draw(game, card) if drawing else turned
        total += count * lookup.holding(guide, game, card, game.to_move)
        cards += count
    plain = lookup.holding(guide, game, NO_CARD, game.to_move)
    return plain + _LASTS * (total / max(cards, 1) - plain)


@inner
def _counted_value(guide: EndlessGuide, game: Record, action: int) -> float:
    """Play an action up to its first unseen card, with the best slot for a wild on the way."""
    mover = game.to_move
    if action == TAKE and game.face_down[mover] == 0:  # It turns no card.
        return lookup.holding(guide, game, game.top, mover)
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
        best = max(best, _next_card_value(guide, game, action == DRAW))
        game.face_down[mover], game.wilds[mover], game.accepts[mover] = kept
        slots &= slots - 1
    return best


@entry
def best_actions(
    guide: EndlessGuide,
    scratch: Array,
    counts_cards: bool,
    observations: Array,
    masks: Array,
    out: Array,
) -> None:
    game = scratch[0]
    for row in range(len(out)):
        offered = observation.read_mask(masks[row])
        out[row] = bits.lowest(offered)
        observation.read(observations[row], game)
        legal = offered & turns.legal_actions(game)
        if legal & (legal - 1) == 0 or (game.rules.wilds_bounce and legal >> FIRST_SLOT):
            continue
        best = -1.0
        for action in range(ACTIONS):
            if (legal >> action) & 1:
                if counts_cards:
                    value = _counted_value(guide, game, action)
                else:
                    value = lookup.action_value(guide, game, action, game.to_move)
                if value > best + lookup.TIE:
                    out[row], best = action, value
