"""The luck of a card under any rules, by the luck network.

That network prices a card's traits, in each place's chance to be first and to follow. So one pass
gives the *worth* of every card that could come, where the value network would need one for each.
Whatever the worths, a card's less their mean averages zero, if they are fixed before it is seen.
"""

import numpy as np

from garbage_env.kernel.layout import MAX_PLAYERS, NOBODY, Array, Record, unsigned, wide
from garbage_env.kernel.support import dense, vectors
from garbage_env.kernel.support.jit import inner, shared
from garbage_env.kernel.support.vectors import LANES, Vector, of_counts, of_set, totals
from garbage_env.kernel.values import features, unseen
from garbage_env.kernel.values.afterstates import FittedGuide, find_stakes, seat_after
from garbage_env.kernel.values.features import TRAITS, seat_at

# The network's *rows* of prices: each later place's chance to be first, then each one's to follow.
_ROWS = 2 * MAX_PLAYERS - 1

# What a match keeps from card to card. A card that nobody can play changes the worths little.
WORTHS = np.dtype(
    [
        ("by_mover", np.float32, (MAX_PLAYERS, (MAX_PLAYERS - 1) * LANES)),  # To each later place.
        ("kept_for", np.int64),  # The set of movers whose worths hold for their next draw.
        # By mover, row and seat: what all of that row's chance is worth in the match.
        ("shifts", np.float32, (MAX_PLAYERS, _ROWS, MAX_PLAYERS)),
        ("shifts_stage", np.int64, MAX_PLAYERS),  # The `_stage` that they hold for.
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
    guide: FittedGuide, game: Record, firsts: tuple[int, int], followers: int, out: Array
) -> None:
    """Add what each seat gains if `firsts[1]` with these followers replaces `firsts[0]` alone."""
    work = guide.work[0]
    find_stakes(guide.before_round, game, firsts[0], 0, work.former_stakes)
    find_stakes(guide.before_round, game, firsts[1], followers, work.stakes)
    for seat in range(game.rules.players):
        out[seat] += work.stakes[seat] - work.former_stakes[seat]


@inner
def _add_following(guide: FittedGuide, game: Record, seat: int, out: Array) -> None:
    """Add the gains if this seat follows, with an even share for each possible first."""
    players, firsts = game.rules.players, 0
    for steps in range(1, players):
        first = seat_after(game, seat, steps)
        if game.finisher in (NOBODY, first) and features.gives_last_turns(game, first):
            _add_shift(guide, game, (first, first), 1 << players - steps - 1, out)
            firsts += 1
    for other in range(players):
        out[other] /= max(firsts, 1)


@shared
def _fill_shifts(guide: FittedGuide, game: Record, out: Array) -> None:
    players = game.rules.players
    for row in range(_ROWS):
        for seat in range(players):
            out[row, seat] = 0
    for place in range(1, players if game.finisher == NOBODY else 0):
        _add_shift(guide, game, (seat_at(game, 0), seat_at(game, place)), 0, out[place - 1])
    for place in range(players):
        _add_following(guide, game, seat_at(game, place), out[players - 1 + place])


@inner
def _stage(game: Record) -> int:
    """A number above 0 that changes with the round, and when someone has finished it."""
    return 1 + 2 * wide(game.round) + (game.finisher != NOBODY)


@inner
def _fill_worths(guide: FittedGuide, game: Record, drawing: bool, kept: Record) -> None:
    players, mover = game.rules.players, unsigned(game.to_move)
    shifts, out = kept.shifts[mover], kept.by_mover[mover]
    if kept.shifts_stage[mover] != _stage(game):
        kept.shifts_stage[mover] = _stage(game)
        _fill_shifts(guide, game, shifts)
    cards = features.describe(guide.duels, game, drawing, guide.signals)
    prices = dense.run(guide.luck.weights, guide.luck.widths, guide.signals)
    traits = features.traits(game, cards, of_set(_EVERY_CARD))
    for place in range(1, players):
        vectors.store(out, (place - 1) * LANES, of_set(0))
    for row in range(players - 1 + players * game.rules.last_turn):
        gain = _priced(guide, traits, prices + row * TRAITS)
        for place in range(1, players):
            at, shift = (place - 1) * LANES, shifts[row, unsigned(seat_at(game, place))]
            vectors.store(out, at, vectors.load(out, at) + gain * shift)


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
        _fill_worths(guide, game, drawing, kept)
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
