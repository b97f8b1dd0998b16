"""Writes all that is public about a game as one vector in [0, 1], and reads it back.

Seats are listed from the observer's: 0 is the observer, 1 plays after it, and so on.
"""

import math
from collections import namedtuple

import numpy as np

from garbage_env.kernel.engine import deck, turns
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAW,
    FACE_DOWN_POOL,
    GARBAGE,
    MAX_CARDS,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    PLACING_WILD,
    RESTING_PHASES,
    SLOTS,
    STOCK_POOL,
    WILD,
    Array,
    Record,
    unsigned,
    wide,
)
from garbage_env.kernel.support import bits, vectors
from garbage_env.kernel.support.jit import inner

# Weights are stamped with this. Raise it when a field changes its place or meaning.
VERSION = 1

CHOICES = 3  # Values of wilds_finish, and of next_starter.
SHAPES: dict[str, tuple[int, ...]] = {
    "face_down": (MAX_PLAYERS, SLOTS),
    "wilds": (MAX_PLAYERS, SLOTS),
    "sizes": (MAX_PLAYERS,),
    "discard": (CARD_KINDS,),
    "phase": (RESTING_PHASES,),
    "to_move": (MAX_PLAYERS,),
    "starter": (MAX_PLAYERS,),
    "finisher": (MAX_PLAYERS,),
    "stock_pool": (CARD_KINDS,),
    "face_down_pool": (CARD_KINDS,),
    "stock_size": (),
    "reshuffled": (),
    "players": (),
    "copies": (),
    "garbage": (),
    "wild_cards": (),
    "wilds_finish": (CHOICES,),
    "next_starter": (CHOICES,),
    "wilds_bounce": (),
    "opening_discard": (),
    "last_turn": (),
    "single_round": (),
    "endless_deck": (),
}
*_starts, SIZE = np.cumsum([0] + [math.prod(shape) for shape in SHAPES.values()]).tolist()
Starts = namedtuple("Starts", list(SHAPES))  # type: ignore[misc]
AT: Record = Starts(*_starts)


@inner
def _from_observer(game: Record, observer: int, seat: int) -> int:
    return seat - observer + game.rules.players * (seat < observer)


@inner
def _mark(out: Array, at: int) -> None:
    out[unsigned(at)] = 1


@inner
def _write_rules(rules: Record, out: Array) -> None:
    out[AT.garbage] = rules.deck[GARBAGE] * (1 / MAX_CARDS)
    out[AT.wild_cards] = rules.deck[WILD] * (1 / MAX_CARDS)
    _mark(out, AT.wilds_finish + rules.wilds_finish)
    _mark(out, AT.next_starter + rules.next_starter)
    out[AT.wilds_bounce] = rules.wilds_bounce
    out[AT.opening_discard] = rules.opening_discard
    out[AT.last_turn] = rules.last_turn
    out[AT.single_round] = rules.single_round
    out[AT.endless_deck] = rules.endless_deck


@inner
def _write_tableaus(game: Record, observer: int, out: Array) -> None:
    for seat in range(game.rules.players):
        place = _from_observer(game, observer, seat)
        bits.write_slots(out, AT.face_down + place * SLOTS, game.face_down[seat])
        bits.write_slots(out, AT.wilds + place * SLOTS, game.wilds[seat])
        out[unsigned(AT.sizes + place)] = game.sizes[seat] * (1 / SLOTS)


@inner
def _write_unseen(game: Record, out: Array) -> None:
    """A vector is longer than a pool, so the four fields after the pools are written here too."""
    copies = vectors.at_least(vectors.of_counts(game.rules.deck), 1)
    stock, face_down = game.pools[STOCK_POOL], game.pools[deck.face_down_pool(game)]
    vectors.store(out, AT.stock_pool, vectors.of_counts(stock) / copies)
    vectors.store(out, AT.face_down_pool, vectors.of_counts(face_down) / copies)
    cards = game.rules.cards
    out[AT.stock_size] = 1 if game.rules.endless_deck else (cards - game.stock_at) / cards
    out[AT.reshuffled] = game.reshuffles > 0
    out[AT.players] = game.rules.players * (1 / MAX_PLAYERS)
    out[AT.copies] = game.rules.deck[0] * (1 / MAX_CARDS)


@inner
def prepare(rules: Record, out: Array) -> None:
    """Write what all observations under these rules share."""
    for index in range(SIZE):
        out[index] = 0
    _write_rules(rules, out)


@inner
def update(game: Record, observer: int, out: Array) -> None:
    """Write the rest, over what `prepare` left or over any observation under the same rules."""
    vectors.store(out, AT.discard, 0)
    vectors.store(out, AT.stock_pool - vectors.LANES, 0)
    _write_unseen(game, out)
    _write_tableaus(game, observer, out)
    if game.top != NO_CARD:
        _mark(out, AT.discard + game.top)
    _mark(out, AT.phase + game.phase)
    _mark(out, AT.to_move + _from_observer(game, observer, game.to_move))
    _mark(out, AT.starter + _from_observer(game, observer, wide(game.starter)))
    if game.finisher != NOBODY:
        _mark(out, AT.finisher + _from_observer(game, observer, wide(game.finisher)))


@inner
def write(game: Record, observer: int, out: Array) -> None:
    prepare(game.rules, out)
    update(game, observer, out)


@inner
def write_mask(legal: int, out: Array) -> None:
    bits.write_actions(out, 0, legal)


@inner
def _marked(observation: Array, start: int, length: int, otherwise: int) -> int:
    for index in range(length):
        if observation[start + index] > 0.5:
            return index
    return otherwise


@inner
def _count(share: float, whole: int) -> int:
    """Undo a scaling. Whatever the input, the result is in [0, whole] and so safe as an index."""
    return int(min(share, 1.0) * whole + 0.5) if share > 0 else 0


@inner
def _read_rules(observation: Array, rules: Record) -> None:
    rules.players = max(_count(observation[AT.players], MAX_PLAYERS), 2)
    for number in range(SLOTS):
        rules.deck[number] = _count(observation[AT.copies], MAX_CARDS)
    rules.deck[GARBAGE] = _count(observation[AT.garbage], MAX_CARDS)
    rules.deck[WILD] = _count(observation[AT.wild_cards], MAX_CARDS)
    rules.cards = SLOTS * rules.deck[0] + rules.deck[GARBAGE] + rules.deck[WILD]
    rules.wilds_finish = _marked(observation, AT.wilds_finish, CHOICES, 0)
    rules.next_starter = _marked(observation, AT.next_starter, CHOICES, 0)
    rules.wilds_bounce = observation[AT.wilds_bounce] > 0.5
    rules.opening_discard = observation[AT.opening_discard] > 0.5
    rules.last_turn = observation[AT.last_turn] > 0.5
    rules.single_round = observation[AT.single_round] > 0.5
    rules.endless_deck = observation[AT.endless_deck] > 0.5


@inner
def _read_tableau(observation: Array, game: Record, seat: int) -> None:
    size = max(_count(observation[AT.sizes + seat], SLOTS), 1)
    face_down = wilds = 0
    for slot in range(size):
        face_down |= (observation[AT.face_down + seat * SLOTS + slot] > 0.5) << slot
        wilds |= (observation[AT.wilds + seat * SLOTS + slot] > 0.5) << slot
    game.sizes[seat], game.face_down[seat], game.wilds[seat] = size, face_down, wilds
    turns.update_accepts(game, seat)


@inner
def read(observation: Array, game: Record) -> None:
    """Fill in a game's public fields, with the observer on seat 0."""
    rules = game.rules
    _read_rules(observation, rules)
    for seat in range(rules.players):
        _read_tableau(observation, game, seat)
    for card in range(CARD_KINDS):
        copies = wide(rules.deck[card])
        game.pools[STOCK_POOL, card] = _count(observation[AT.stock_pool + card], copies)
        game.pools[FACE_DOWN_POOL, card] = _count(observation[AT.face_down_pool + card], copies)
    game.stock_at = rules.cards - _count(observation[AT.stock_size], rules.cards)
    game.reshuffles = observation[AT.reshuffled] > 0.5
    game.top = _marked(observation, AT.discard, CARD_KINDS, NO_CARD)
    game.phase = _marked(observation, AT.phase, RESTING_PHASES, 0)
    game.hand = WILD if game.phase == PLACING_WILD else NO_CARD
    game.to_move = _marked(observation, AT.to_move, rules.players, 0)
    game.starter = _marked(observation, AT.starter, rules.players, 0)
    game.finisher = _marked(observation, AT.finisher, rules.players, NOBODY)


@inner
def read_mask(mask: Array) -> int:
    """A mask as a set of actions. An empty one, at a match's end, gives a draw."""
    legal = 0
    for action in range(ACTIONS):
        legal |= (mask[action] != 0) << action
    return max(legal, 1 << DRAW)
