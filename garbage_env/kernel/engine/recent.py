"""The "recent" observation: in place of the unseen counts, what changed since a seat last acted.

A deal refills both pools from the deck. A reshuffle refills the stock's with all the cards that are
not face down, so that those in view then count as revealed.
"""

import numpy as np

from garbage_env.kernel.engine import deck
from garbage_env.kernel.engine.observation import AT
from garbage_env.kernel.layout import (
    CARD_KINDS,
    FACE_DOWN_POOL,
    SLOTS,
    STOCK_POOL,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support.jit import inner

# A flag that is not set. It equals 0, and its sign tells this kind of observation from a full one.
_UNSET = -0.0


@inner
def forget(game: Record, seat: int) -> None:
    game.marks.since_deal &= ~(1 << seat)
    game.marks.since_shuffle &= ~(1 << seat)


@inner
def mark(game: Record, seat: int) -> None:
    """Note that the seat acts now."""
    marks = game.marks
    marks.since_deal |= 1 << seat
    marks.since_shuffle |= 1 << seat
    for pool in range(2):
        counts = game.pools[STOCK_POOL if pool == STOCK_POOL else deck.face_down_pool(game)]
        for card in range(SLOTS):
            marks.numbers[seat, pool, card] = counts[card]
        for card in range(SLOTS, CARD_KINDS):
            marks.others[seat, pool, card - SLOTS] = counts[card]


@inner
def _marked(marks: Record, seat: int, pool: int, card: int) -> int:
    if card < SLOTS:
        return wide(marks.numbers[seat, pool, card])
    return wide(marks.others[seat, pool, card - SLOTS])


@inner
def rewrite(game: Record, seat: int, out: Array) -> None:
    """Turn the seat's full observation into a recent one."""
    marks = game.marks
    dealt = (marks.since_deal >> seat) & 1 == 0
    reshuffled = game.reshuffles > 0 and (marks.since_shuffle >> seat) & 1 == 0
    for card in range(CARD_KINDS):
        copies = wide(game.rules.deck[card])
        face_down = game.pools[deck.face_down_pool(game), card]
        face_down_before = copies if dealt else _marked(marks, seat, FACE_DOWN_POOL, card)
        stock_before = copies if dealt else _marked(marks, seat, STOCK_POOL, card)
        if reshuffled:
            stock_before = copies - face_down
        whole = np.float32(max(copies, 1))
        out[AT.stock_pool + card] = np.float32(stock_before - game.pools[STOCK_POOL, card]) / whole
        out[AT.face_down_pool + card] = np.float32(face_down_before - face_down) / whole
    out[AT.stock_size] = 1.0 if dealt else _UNSET
    out[AT.reshuffled] = 1.0 if reshuffled else _UNSET
