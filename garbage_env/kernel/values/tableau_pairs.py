"""The pairs of tableaus in a two-player round at an endless deck, for judging any agent exactly.

A pair is stored as one key of four sets of slots. An agent may tell any two apart. For
the built-in bots, one pair stands for all in which they play alike.
"""

import numpy as np

from garbage_env.kernel.engine import observation, turns
from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAW,
    NO_CARD,
    NOBODY,
    NUMBER_BITS,
    OVER,
    SLOTS,
    STOCK_POOL,
    TAKE,
    WILD,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import features

# Which pairs are merged. NONE: none. BY_ORDER: those that differ only in the numbers that nobody
# needs, where wilds stay put. BY_COUNTS: those of one position (positions.py), where wilds bounce.
NONE, BY_ORDER, BY_COUNTS = range(3)
NO_MOVE = -1

PAIR = np.dtype(
    [
        ("key", np.int64),
        # The rest is by seat. The pair once a number is placed, and once a wild is on each slot.
        ("after_number", np.int64, (2, SLOTS)),
        ("after_wild", np.int64, (2, SLOTS)),
        ("accepts", np.int16, 2),
        ("face_down", np.int16, 2),
        ("has_finished", np.int8, 2),
        ("goes_on", np.int8, 2),  # Whether the other has a turn after this seat's discard.
        ("stands_for", np.int8, CARD_KINDS),  # For each card, the first that is just like it.
        ("left", np.int8),  # How much is left to play. Every move lowers it.
    ],
    align=True,
)
# All that an observation shows.
DECISION = np.dtype(
    [
        ("key", np.int64),
        ("sizes", np.int8, 2),
        ("starter", np.int8),
        ("mover", np.int8),
        ("phase", np.int8),
        ("top", np.int8),
        ("offer", np.int8),  # From `recognize`: the merged card that may be taken, or NO_CARD.
    ],
    align=True,
)


@inner
def _unpack(game: Record, key: int) -> None:
    for seat in range(2):
        game.face_down[seat] = key >> 2 * seat * SLOTS & NUMBER_BITS
        game.wilds[seat] = key >> (2 * seat + 1) * SLOTS & NUMBER_BITS
        turns.update_accepts(game, seat)


@inner
def _peers(game: Record, merging: int, number: int) -> tuple[int, int]:
    """Where the numbers like this one start in the merged pair, and those below it among them."""
    smaller = int(game.sizes[1] < game.sizes[0])  # Its numbers come first, and so fit its tableau.
    few, many = game.accepts[smaller] & NUMBER_BITS, game.accepts[1 - smaller] & NUMBER_BITS
    below = (1 << number) - 1
    if merging == BY_ORDER:
        return bits.count((few | many) & below), 0
    if (few & many) >> number & 1:
        return 0, bits.count(few & many & below)
    if few >> number & 1:
        return bits.count(few & many), bits.count(few & ~many & below)
    return bits.count(few), bits.count(many & ~few & below)


@inner
def _merged_card(game: Record, merging: int, card: int) -> int:
    is_needed = 0 <= card < SLOTS and (game.accepts[0] | game.accepts[1]) >> card & 1
    return _peers(game, merging, card)[0] if is_needed and merging != NONE else card


@inner
def _key_of(game: Record, merging: int) -> int:
    key = 0
    for seat in range(2):
        face_down, wilds = wide(game.face_down[seat]), wide(game.wilds[seat])
        if merging != NONE:
            numbers, needed = game.accepts[seat] & NUMBER_BITS, 0
            while numbers:
                first, place = _peers(game, merging, bits.lowest(numbers))
                needed |= 1 << first + place
                numbers &= numbers - 1
            wilds = needed
            for _ in range(bits.count(face_down)):
                wilds &= wilds - 1
            face_down = needed & ~wilds
        key |= (face_down | wilds << SLOTS) << 2 * seat * SLOTS
    return key


@inner
def _key_after(game: Record, merging: int, slot: int, card: int) -> int:
    seat = game.to_move
    kept = game.face_down[seat], game.wilds[seat], game.accepts[seat]
    turns.fill_slot(game, slot, card)
    key = _key_of(game, merging)
    game.face_down[seat], game.wilds[seat], game.accepts[seat] = kept
    return key


@inner
def _fill_moves(game: Record, merging: int, seat: int, pair: Record) -> None:
    game.to_move, other = seat, 1 - seat
    may_move = game.accepts[other] != 0 or features.gives_last_turns(game, other)
    pair.goes_on[seat] = game.accepts[other] != 0 and (
        game.accepts[seat] != 0 or features.gives_last_turns(game, seat)
    )
    for slot in range(SLOTS):
        pair.after_number[seat, slot] = pair.after_wild[seat, slot] = NO_MOVE
        if may_move and turns.is_playable(game, slot):
            pair.after_number[seat, slot] = _key_after(game, merging, slot, slot)
        if may_move and game.face_down[seat] >> slot & 1 and game.rules.deck[WILD]:
            pair.after_wild[seat, slot] = _key_after(game, merging, slot, WILD)
    pair.has_finished[seat] = game.accepts[seat] == 0
    pair.accepts[seat] = game.accepts[seat] * may_move
    pair.face_down[seat] = game.face_down[seat] * may_move


@entry
def explore(games: Array, merging: int, pairs: Array) -> None:
    """Fill in pairs from their keys; the moves lead to keys. The game gives the sizes."""
    game = games[0]
    for pair in pairs:
        _unpack(game, pair.key)
        pair.left = 0
        for seat in range(2):
            _fill_moves(game, merging, seat, pair)
            pair.left += 2 * bits.count(wide(game.face_down[seat]))
            pair.left += bits.count(wide(game.wilds[seat]))
        for card in range(CARD_KINDS):
            pair.stands_for[card] = _merged_card(game, merging, card)


@entry
def show(games: Array, observer: int, decisions: Array, observations: Array, masks: Array) -> None:
    """What a seat sees in each decision, and the mover's mask. The game gives the rules."""
    game = games[0]
    for card in range(CARD_KINDS):
        game.pools[STOCK_POOL, card] = game.rules.deck[card]
    for row, decision in enumerate(decisions):
        mover = wide(decision.mover)
        game.sizes[0], game.sizes[1] = decision.sizes[0], decision.sizes[1]
        game.starter, game.to_move = decision.starter, mover
        game.top, game.phase = decision.top, decision.phase
        _unpack(game, decision.key)
        game.finisher = mover if game.phase == OVER else NOBODY
        if game.accepts[1 - mover] == 0:
            game.finisher = 1 - mover
        observation.write(game, observer, observations[row])
        observation.write_mask(max(turns.legal_actions(game), 1 << DRAW), masks[row])


@entry
def recognize(scratch: Array, merging: int, observations: Array, decisions: Array) -> None:
    """The reverse of `show` for seat 0, with the pairs merged."""
    game = scratch[0]
    for row, decision in enumerate(decisions):
        observation.read(observations[row], game)
        offer = game.top if turns.legal_actions(game) >> TAKE & 1 else NO_CARD
        decision.key, decision.offer = _key_of(game, merging), _merged_card(game, merging, offer)
        decision.sizes[0], decision.sizes[1] = game.sizes[0], game.sizes[1]
        decision.starter, decision.mover = game.starter, game.to_move
        decision.top, decision.phase = game.top, game.phase
