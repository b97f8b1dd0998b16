"""Describes an afterstate to the networks: a position whose mover is about to see a card.

Numbers are interchangeable, so each is described by its counts, and the descriptions are summed
over those that a seat needs. Seats are listed by *place*, from the mover's. A change here needs
the networks fitted anew.
"""

from typing import NamedTuple

import numpy as np

from garbage_env.kernel.engine import deck, turns
from garbage_env.kernel.layout import (
    NUMBER_BITS,
    STOCK_POOL,
    WILD,
    WILD_BIT,
    Array,
    Record,
    unsigned,
    wide,
)
from garbage_env.kernel.support import bits, vectors
from garbage_env.kernel.support.jit import inner, shared
from garbage_env.kernel.support.vectors import Vector, of_counts, of_set, totals
from garbage_env.kernel.values import positions
from garbage_env.kernel.values.positions import DEAD, OWN, SHARED, THEIRS, UNSEEN, WILD_KIND

# The inputs: the table's, then for each place its own, the sums over the numbers that the place
# before it does not need, and the sums over those that it does.
OF_TABLE, OF_PLACE, OF_NUMBER = 16, 8, 8
PER_PLACE = OF_PLACE + 2 * OF_NUMBER
DUEL = 7  # Among a place's inputs: the mover's log-odds against it alone, times `DUEL_SCALE`.
DUEL_SCALE = 0.5

LOG_ODDS = positions.COLUMNS  # A duel's extra column: those of its unseen card.

CARD_FEATURES = vectors.LANES  # What tells one card from another, for the luck network.

_ENDLESS = 1000.0  # An endless deck is described as this many decks.


class Duels(NamedTuple):
    """One round between two players at an endless deck, solved."""

    chances: Array  # By position, with the solver's columns and `LOG_ODDS`.
    first_rows: Array  # By whether the mover and the other need real numbers.


def inputs_for(players: int) -> int:
    return OF_TABLE + players * PER_PLACE


@inner
def seat_after(game: Record, seat: int, steps: int) -> int:
    return seat + steps - game.rules.players * (seat + steps >= game.rules.players)


@inner
def seat_at(game: Record, place: int) -> int:
    return seat_after(game, game.to_move, place)


@inner
def needs_numbers(game: Record, seat: int) -> bool:
    return turns.needs_real_numbers(game.rules.wilds_finish, game.sizes[seat])


@inner
def gives_last_turns(game: Record, seat: int) -> bool:
    """Whether play goes on once this seat has finished."""
    return game.rules.last_turn and not turns.ends_match(game.rules.single_round, game.sizes[seat])


@inner
def duel_with(duels: Duels, game: Record, seat: int) -> int:
    """The row of the mover's chances, were this seat its only opponent and the deck endless."""
    mover = game.to_move
    first = duels.first_rows[int(needs_numbers(game, mover)), int(needs_numbers(game, seat))]
    return first + positions.row_against(game, seat)


@inner
def _needed_at(game: Record, place: int) -> Vector:
    is_seated = place < game.rules.players
    return of_set(game.accepts[unsigned(seat_at(game, place))] & NUMBER_BITS * is_seated)


class Cards(NamedTuple):
    """What an afterstate holds for each kind of card."""

    in_stock: Vector  # Unseen copies in the stock's pool.
    plenty: Vector  # From -1 for a card that is gone, through 0 for its even share, towards 1.
    in_pool: Vector  # Copies in the pool of the coming card.
    chance: Vector  # To be the coming card.
    gain: Vector  # Over a dead card, in the duel with the next place.


@inner
def _gains(game: Record, duel: Array) -> Vector:
    mine, theirs = _needed_at(game, 0), _needed_at(game, 1)
    both = mine * theirs
    return (
        (mine - both) * (duel[OWN] - duel[DEAD])
        + (theirs - both) * (duel[THEIRS] - duel[DEAD])
        + both * (duel[SHARED] - duel[DEAD])
        + of_set(WILD_BIT) * (duel[WILD_KIND] - duel[DEAD])
    )


@inner
def _describe_place(duels: Duels, game: Record, place: int, out: Array) -> None:
    seat, start = unsigned(seat_at(game, place)), OF_TABLE + place * PER_PLACE
    face_down = bits.count(wide(game.face_down[seat]))
    own = out[start : start + OF_PLACE]
    own[0] = face_down * 0.25
    own[1] = face_down == 0
    own[2] = face_down == 1
    own[3] = np.float32(2) / np.float32(1 + bits.count(game.accepts[seat] & NUMBER_BITS))
    own[4] = needs_numbers(game, wide(seat))
    own[5] = wide(seat) == game.finisher
    own[6] = gives_last_turns(game, wide(seat))
    if place:
        own[DUEL] = duels.chances[
            unsigned(duel_with(duels, game, wide(seat))), LOG_ODDS
        ] * np.float32(DUEL_SCALE)


@inner
def _over(numbers: Vector, each: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """The terms of the `OF_NUMBER` sums over a set of numbers."""
    a, b, c, d, e, f, g = each
    return (
        numbers * 0.25,
        numbers * a,
        numbers * b,
        numbers * c,
        numbers * d,
        numbers * e,
        numbers * f,
        numbers * g,
    )


@inner
def _describe_numbers(game: Record, cards: Cards, hidden: Vector, slow: Vector, out: Array) -> None:
    players, needers = game.rules.players, of_set(0)
    for place in range(players):
        needers = needers + _needed_at(game, place)
    each = (
        2 * cards.plenty,
        4 * cards.plenty * cards.plenty,
        cards.in_stock == 0,
        cards.in_stock == 1,
        0.5 * needers / (cards.in_stock + 1),
        3 * hidden,
        slow,
    )
    before = _needed_at(game, players - 1)
    for place in range(players):
        needed = _needed_at(game, place)
        sums = totals(_over(needed - needed * before, each) + _over(needed * before, each))
        vectors.store(out, OF_TABLE + place * PER_PLACE + OF_PLACE, sums)
        before = needed


@inner
def _not_face_up(game: Record) -> Vector:
    copies = of_counts(game.rules.deck)
    for seat in range(game.rules.players):
        filled = (1 << game.sizes[seat]) - 1 & ~(game.face_down[seat] | game.wilds[seat])
        copies = copies - of_set(filled) - of_set(WILD_BIT) * bits.count(wide(game.wilds[seat]))
    return copies


@shared
def describe(duels: Duels, game: Record, drawing: bool, out: Array) -> Cards:
    """Write an afterstate's inputs."""
    rules, is_reshuffled = game.rules, game.reshuffles > 0
    decks, per_deck = _ENDLESS if rules.endless_deck else 1.0, 1 / rules.cards
    duel = duels.chances[unsigned(duel_with(duels, game, seat_at(game, 1)))]
    stock, face_down = (
        of_counts(game.pools[STOCK_POOL]),
        of_counts(game.pools[deck.face_down_pool(game)]),
    )
    sizes = totals((stock, face_down))
    per_card = 1 / vectors.at_least(sizes, 1)
    in_stock, even = stock * decks, of_counts(rules.deck) * (sizes[0] * decks * per_deck)
    in_pool = stock if drawing else face_down
    cards = Cards(
        in_stock,
        (in_stock - even) / (in_stock + even + 1),
        in_pool * decks,
        in_pool * (per_card[0] if drawing else per_card[1]),
        _gains(game, duel),
    )
    # After a reshuffle we know which cards lie face down, out of reach of any draw.
    buried = face_down * wide(is_reshuffled)
    hidden = buried * per_card[1]
    slow = 1 / (vectors.at_least(_not_face_up(game) - buried, 0) * decks + 1)
    _describe_numbers(game, cards, hidden, slow, out)
    for place in range(rules.players):
        _describe_place(duels, game, place, out)

    for_mover = cards.chance * _needed_at(game, 0)
    for_next = (cards.chance - for_mover) * _needed_at(game, 1)
    coming = totals((cards.chance * cards.gain, for_mover, for_next, cards.chance))
    variance = 4 * duel[UNSEEN] * (1 - duel[UNSEEN])
    out[OF_TABLE + DUEL] = 10 * (duel[DEAD] + coming[0] - duel[UNSEEN]) / (variance + 0.1)
    left = rules.cards * _ENDLESS if rules.endless_deck else rules.cards - game.stock_at
    out[0] = drawing
    out[1] = is_reshuffled
    out[2] = 2 * (1.0 if rules.endless_deck else left * per_deck)
    out[3] = 3 / (2 + left)
    out[4] = 3 / (1 + left * per_deck * rules.deck[0])
    out[5] = 3 / (1 + even[0])
    out[6] = 3 * cards.plenty[WILD]
    out[7] = 1 / (1 + in_stock[WILD])
    out[8] = 4 * cards.chance[WILD]
    out[9] = 3 * hidden[WILD]
    out[10] = 2 * slow[WILD]
    out[11] = 2 * coming[1]
    out[12] = 3 * coming[2]
    out[13] = 4 * duel[UNSEEN] - 2
    out[14] = 2 * variance
    out[15] = 2 * sizes[1] * per_deck
    return cards


@inner
def card_features(game: Record, cards: Cards, weight: Vector) -> tuple[Vector, ...]:
    """The `CARD_FEATURES` of each kind of card, times its weight."""
    mine, theirs = _needed_at(game, 0), _needed_at(game, 1)
    mover_plays, next_plays = weight * mine, weight * (theirs - theirs * mine)
    # Those who need a card that goes to someone else.
    second, third, fourth = (
        mover_plays * theirs,
        weight * _needed_at(game, 2),
        weight * _needed_at(game, 3),
    )
    plenty, rarity = 2 * cards.plenty, 1 / vectors.at_least(cards.in_pool, 1)
    return (
        weight * cards.gain * 4,
        weight * of_set(WILD_BIT),
        mover_plays,
        mover_plays * plenty,
        mover_plays * rarity,
        next_plays,
        next_plays * plenty,
        next_plays * rarity,
        second,
        second * rarity,
        third,
        third * rarity,
        fourth,
        fourth * rarity,
        next_plays * _needed_at(game, 2),
        (second + third + fourth) * (rarity == 1),
    )
