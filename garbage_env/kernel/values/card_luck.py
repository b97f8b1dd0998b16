"""The luck of a card under any rules, by the luck network.

That network prices a card's traits, in each place's chance to be first and to follow. So one pass
gives the *worth* of every card that could come, where the value network would need one for each.
Whatever the worths, a card's less their mean averages zero, if they are fixed before it is seen.
"""

import numpy as np

from garbage_env.kernel.layout import MAX_PLAYERS, NOBODY, Array, Record, unsigned
from garbage_env.kernel.support import dense, vectors
from garbage_env.kernel.support.jit import inner
from garbage_env.kernel.support.vectors import LANES, Vector, of_counts, of_set, totals
from garbage_env.kernel.values import features, unseen
from garbage_env.kernel.values.features import TRAITS, seat_at
from garbage_env.kernel.values.prospects import FittedGuide, find_stakes, seat_after

# A match's latest worths. A card that nobody can play changes little, so a mover keeps them.
WORTHS = np.dtype(
    [
        ("by_mover", np.float32, (MAX_PLAYERS, (MAX_PLAYERS - 1) * LANES)),  # To each later place.
        ("kept_for", np.int64),  # The set of movers whose worths hold for their next draw.
    ]
)
_EVERY_CARD = -1
_LOW_STOCK = 12  # With no more cards to draw than this, each draw changes the worths.


@inner
def _priced(guide: FittedGuide, traits: tuple[Vector, ...], at: int) -> Vector:
    even = odd = of_set(0)  # Two sums wait less than one.
    for index in range(0, TRAITS, 2):
        even = even + traits[index] * guide.signals[unsigned(at + index)]
        odd = odd + traits[index + 1] * guide.signals[unsigned(at + index + 1)]
    return even + odd


@inner
def _add_shift(
    guide: FittedGuide,
    game: Record,
    gain: Vector,
    firsts: tuple[int, int],
    followers: int,
    out: Array,
) -> None:
    """Credit a chance that moves from `firsts[0]` alone to `firsts[1]` with these followers."""
    work = guide.work[0]
    find_stakes(guide.before_round, game, firsts[0], 0, work.former_stakes)
    find_stakes(guide.before_round, game, firsts[1], followers, work.stakes)
    for place in range(1, game.rules.players):
        seat, at = unsigned(seat_at(game, place)), (place - 1) * LANES
        shift = work.stakes[seat] - work.former_stakes[seat]
        vectors.store(out, at, vectors.load(out, at) + gain * shift)


@inner
def _may_precede(game: Record, first: int) -> bool:
    return game.finisher in (NOBODY, first) and features.gives_last_turns(game, first)


@inner
def _add_following(guide: FittedGuide, game: Record, seat: int, gain: Vector, out: Array) -> None:
    """Credit a change in a seat's chance to follow, with an even share for each possible first."""
    players, firsts = game.rules.players, 0
    for steps in range(1, players):
        firsts += _may_precede(game, seat_after(game, seat, steps))
    for steps in range(1, players):
        first = seat_after(game, seat, steps)
        if _may_precede(game, first):
            _add_shift(guide, game, gain / firsts, (first, first), 1 << players - steps - 1, out)


@inner
def _fill_worths(guide: FittedGuide, game: Record, drawing: bool, out: Array) -> None:
    players, cards = (
        game.rules.players,
        features.describe(guide.duels, game, drawing, guide.signals),
    )
    prices = dense.run(guide.luck.weights, guide.luck.widths, guide.signals)
    traits = features.traits(game, cards, of_set(_EVERY_CARD))
    for place in range(1, players):
        vectors.store(out, (place - 1) * LANES, of_set(0))
    for place in range(1, players if game.finisher == NOBODY else 0):
        gain = _priced(guide, traits, prices + (place - 1) * TRAITS)
        _add_shift(guide, game, gain, (seat_at(game, 0), seat_at(game, place)), 0, out)
    for place in range(players * game.rules.last_turn):
        gain = _priced(guide, traits, prices + (players - 1 + place) * TRAITS)
        _add_following(guide, game, seat_at(game, place), gain, out)


@inner
def add_luck(guide: FittedGuide, game: Record, drawing: bool, kept: Record, luck: Array) -> None:
    mover, card = game.to_move, game.hand
    if game.accepts[mover] == 0 and not game.rules.last_turn:
        return
    worths = kept.by_mover[unsigned(mover)]
    kept.kept_for *= drawing and game.stock_at + _LOW_STOCK < game.rules.cards
    pool = of_counts(game.pools[unseen.next_pool(game, drawing)])
    pool = pool + of_set((not game.rules.endless_deck) << card)  # As it was before this card.
    if not kept.kept_for >> mover & 1:
        unseen.put_back(game, card, drawing, 1)
        _fill_worths(guide, game, drawing, worths)
        unseen.put_back(game, card, drawing, -1)

    live = game.accepts[mover]
    for place in range(1, game.rules.players):
        seat, at = unsigned(seat_at(game, place)), (place - 1) * LANES
        sums = totals((pool * vectors.load(worths, at), pool))
        gain = worths[unsigned(at + card)] - sums[0] / sums[1]
        luck[seat] += gain
        luck[mover] -= gain
        live |= game.accepts[seat]
    changes_little = drawing and not live >> card & 1 and game.finisher == NOBODY
    kept.kept_for = (kept.kept_for | 1 << mover) * changes_little
