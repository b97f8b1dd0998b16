"""Plays an action, on copies of a game, up to the afterstate that it leads to.

On the way each player chooses what is best for them. A function returns its evaluation's row.
"""

from garbage_env.kernel.engine import deck, turns
from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAW,
    DRAWING,
    FIRST_SLOT,
    NO_CARD,
    NOBODY,
    NUMBER_BITS,
    SLOTS,
    STOCK_POOL,
    TAKE,
    WILD,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits, rng
from garbage_env.kernel.support.copying import copy_record
from garbage_env.kernel.support.jit import entry, inner, shared
from garbage_env.kernel.values import unseen
from garbage_env.kernel.values.neural import NeuralValueFunction, evaluate
from garbage_env.kernel.values.positions import DIGITS

# The value function's scratch games, by what is tried on them.
_AFTERSTATE, _NUMBER, _DISCARD, GAMES = range(4)
EVALUATIONS = 2 * SLOTS  # More than one action can need.
_ONE_TAKE_IN, _ONE_EARLY_TAKE_IN = 16, 8


@inner
def _copy(value_fn: NeuralValueFunction, game: Record, purpose: int) -> Record:
    copy_record(game, value_fn.games[purpose])
    return value_fn.games[purpose]


@inner
def _better(value_fn: NeuralValueFunction, seat: int, row: int, other: int) -> int:
    evaluations = value_fn.evaluations
    return other if evaluations[other].chances[seat] > evaluations[row].chances[seat] else row


@shared
def _drawing(value_fn: NeuralValueFunction, game: Record) -> int:
    if deck.stock_is_empty(game):
        reshuffled = _copy(value_fn, game, _AFTERSTATE)
        unseen.count_reshuffle(game, reshuffled)
        game = reshuffled
    return evaluate(value_fn, game, True)


@shared
def _with_wild(value_fn: NeuralValueFunction, game: Record, slots: int) -> int:
    """The mover puts a wild on the best of these face-down slots."""
    best = NOBODY
    while slots:
        after = _copy(value_fn, game, _AFTERSTATE)
        turns.fill_slot(after, bits.lowest(slots), WILD)
        row = evaluate(value_fn, after, False)
        best = row if best == NOBODY else _better(value_fn, game.to_move, best, row)
        slots &= 0 if game.rules.wilds_bounce else slots - 1  # Then one slot stands for all.
    return best


@shared
def _playing(value_fn: NeuralValueFunction, game: Record, card: int) -> int:
    """The mover holds a playable card."""
    mover = game.to_move
    if card == WILD:
        return _with_wild(value_fn, game, wide(game.face_down[mover]))
    after = _copy(value_fn, game, _NUMBER)
    turns.fill_slot(after, card, card)
    if game.face_down[mover] >> card & 1:
        return evaluate(value_fn, after, False)
    if after.face_down[mover]:
        return _with_wild(value_fn, after, wide(after.face_down[mover]))
    after.top = WILD  # The wild that bounced has no slot left.
    turns.end_turn(after)
    if after.phase != DRAWING:
        return evaluate(value_fn, after, False)
    row, slots = _drawing(value_fn, after), wide(after.face_down[after.to_move])
    return (
        _better(value_fn, after.to_move, row, _with_wild(value_fn, after, slots)) if slots else row
    )


@inner
def after_action(value_fn: NeuralValueFunction, game: Record, action: int) -> int:
    value_fn.work[0].evaluations = 0
    if action == DRAW:
        return _drawing(value_fn, game)
    if action == TAKE:
        return _playing(value_fn, game, game.top)
    return _with_wild(value_fn, game, 1 << action - FIRST_SLOT)


@inner
def action_chances(value_fn: NeuralValueFunction, game: Record, action: int, out: Array) -> float:
    evaluation = value_fn.evaluations[after_action(value_fn, game, action)]
    for seat in range(game.rules.players):
        out[seat] = evaluation.chances[seat]
    return evaluation.errors[game.to_move]


@inner
def _could_starve_next(game: Record) -> bool:
    """Whether a mover who is far behind could keep this number from a player who is nearly done."""
    mine = game.accepts[game.to_move] & NUMBER_BITS
    theirs = game.accepts[turns.next_seat(game.rules.players, game.to_move)] & NUMBER_BITS
    return theirs >> game.top & 1 == 1 and bits.count(theirs) <= min(3, bits.count(mine) - 2)


@inner
def _one_in(game: Record, action: int) -> int:
    """How many such choices one stands for: more, where it is seldom wrong and then costs little.

    Until a reshuffle, the card that a take turns is as good as a drawn one, so a number is free.
    That counts for less while most cards can be played.
    """
    if action != TAKE or game.top == WILD or game.reshuffles or deck.stock_is_empty(game):
        return 1
    if _could_starve_next(game):
        return 1
    playable = unseen_cards = 0
    for card in range(CARD_KINDS):
        unseen_cards += game.pools[STOCK_POOL, card]
        playable += game.pools[STOCK_POOL, card] * turns.is_playable(game, card)
    return _ONE_TAKE_IN if 3 * playable <= 2 * unseen_cards else _ONE_EARLY_TAKE_IN


@inner
def regret_weight(value_fn: NeuralValueFunction, game: Record, action: int) -> int:
    """Most choices are plain takes, so a random sample stands for them all, without bias."""
    key, one_in = rng.branch(game.match_key, rng.SAMPLE_BRANCH), _one_in(game, action)
    return one_in * (rng.below(key, wide(game.steps), one_in) == 0)


@shared
def _starting_turn(value_fn: NeuralValueFunction, game: Record) -> int:
    value_fn.work[0].evaluations = 0
    if game.phase != DRAWING:
        return evaluate(value_fn, game, False)
    row = _drawing(value_fn, game)
    if turns.legal_actions(game) >> TAKE & 1:
        return _better(value_fn, game.to_move, row, _playing(value_fn, game, game.top))
    return row


@inner
def holding(value_fn: NeuralValueFunction, game: Record, card: int) -> int:
    """The mover has just seen this card, which the counts no longer include."""
    value_fn.work[0].evaluations = 0
    if turns.is_playable(game, card):
        return _playing(value_fn, game, card)
    after = _copy(value_fn, game, _DISCARD)
    after.top = card
    turns.end_turn(after)
    return _starting_turn(value_fn, after)


@inner
def _deal_face_down(game: Record, index: int) -> None:
    """The public side of a deal, before any opening discard."""
    game.stock_at, game.top, game.finisher, game.phase = 0, NO_CARD, NOBODY, DRAWING
    game.starter = game.to_move = 0
    for card in range(CARD_KINDS):
        game.pools[STOCK_POOL, card] = game.rules.deck[card]
    for seat in range(game.rules.players):
        game.sizes[seat] = index // DIGITS[seat] % SLOTS + 1
        game.face_down[seat] = (1 << game.sizes[seat]) - 1
        game.stock_at += game.sizes[seat]
        turns.update_accepts(game, seat)


@inner
def _add_to_rotations(
    game: Record, index: int, chances: Array, weight: float, table: Array
) -> None:
    """Add seat 0's round to `table`, and the same round with each other seat starting."""
    players = game.rules.players
    for starter in range(players):
        for place in range(players):
            table[index, starter, (starter + place) % players] += weight * chances[place]
        last = DIGITS[players - 1]
        index = index % last * SLOTS + index // last


@entry
def fill_before_round(value_fn: NeuralValueFunction, games: Array, ordered: Array) -> None:
    """Fill in the chances before each round. `ordered` has the sizes, by their sum."""
    game, rules = games[0], games[0].rules
    for index in ordered:
        _deal_face_down(game, index)
        for card in range(CARD_KINDS if rules.opening_discard else 1):
            weight = rules.deck[card] / rules.cards if rules.opening_discard else 1.0
            if weight:
                game.top = card if rules.opening_discard else NO_CARD
                unseen.put_back(game, card, True, -rules.opening_discard)
                evaluation = value_fn.evaluations[_starting_turn(value_fn, game)]
                unseen.put_back(game, card, True, wide(rules.opening_discard))
                _add_to_rotations(game, index, evaluation.chances, weight, value_fn.before_round)
