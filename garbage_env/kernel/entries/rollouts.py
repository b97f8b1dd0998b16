"""Epsilon-greedy rollouts of a neural value function, with a sample to fit for each card."""

import numpy as np

from garbage_env.kernel.engine import bots, moves, turns
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAW,
    MAX_PLAYERS,
    NO_ACTION,
    OVER,
    RANDOM,
    ROUND_OVER,
    SLOTS,
    WILD_BIT,
    Array,
    Record,
)
from garbage_env.kernel.support import dense, rng, vectors
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import afterstates, features, neural, unseen
from garbage_env.kernel.values.neural import NeuralValueFunction

_ODDS = (MAX_PLAYERS, MAX_PLAYERS)
SAMPLE = np.dtype(
    [
        ("inputs", np.float32, dense.FIRST_HIDDEN),
        ("known", np.float32, _ODDS),
        ("centered", np.float32, features.CARD_FEATURES),  # The card's features, less their mean.
        # The odds, by seat: before the card, on average after it, and after the one that came.
        ("before", np.float32, _ODDS),
        ("expected", np.float32, _ODDS),
        ("after", np.float32, _ODDS),
        ("mover", np.int32),
        ("round", np.int32),
    ]
)
_EPSILON = np.array([3, 3, 3, 10, 10, 30, 30, 100])  # In percent, by round.


@inner
def _below(game: Record, bound: int) -> int:
    game.bot_draws += 1
    return rng.below(rng.branch(game.match_key, rng.BOT_BRANCH), game.bot_draws, bound)


@inner
def _deal(game: Record, pile: Array) -> None:
    """Deal any sizes, but mostly such as a close match has."""
    middle, reach = 1 + _below(game, SLOTS), 1 + _below(game, 3) ** 3
    for seat in range(game.rules.players):
        game.sizes[seat] = min(max(middle - reach + _below(game, 2 * reach + 1), 1), SLOTS)
    turns.deal(game, pile, 0)


@inner
def _choose(value_fn: NeuralValueFunction, game: Record) -> int:
    legal = turns.legal_actions(game)
    if legal == 1 << DRAW or _below(game, 100) < _EPSILON[game.round % len(_EPSILON)]:
        return bots.choose(game, RANDOM, legal)
    choice, best = DRAW, -1.0
    for action in range(ACTIONS):
        if legal >> action & 1:
            value = value_fn.evaluations[afterstates.after_action(value_fn, game, action)].chances[
                game.to_move
            ]
            if value > best:
                choice, best = action, value
    return choice


@inner
def _add_odds(evaluation: Record, weight: float, odds: Array) -> None:
    for seat in range(MAX_PLAYERS):
        for steps in range(MAX_PLAYERS):
            odds[seat, steps] += weight * evaluation.odds[seat, steps]


@inner
def _record_afterstate(
    value_fn: NeuralValueFunction, game: Record, drawing: bool, sample: Record
) -> None:
    work = value_fn.work[0]
    work.evaluations, sample.mover, sample.round = 0, game.to_move, game.round
    _add_odds(value_fn.evaluations[neural.evaluate(value_fn, game, drawing)], 1.0, sample.before)
    for place in range(MAX_PLAYERS):
        for steps in range(MAX_PLAYERS):
            sample.known[place, steps] = work.known[place, steps]


@inner
def _record_cards(
    value_fn: NeuralValueFunction, game: Record, drawing: bool, sample: Record
) -> None:
    """Try each card that could have come. Those that nobody can play are all alike."""
    pool, live, size = game.pools[unseen.next_pool(game, drawing)], WILD_BIT, 0
    for seat in range(game.rules.players):
        live |= game.accepts[seat]
    dead, dead_copies = game.hand, 0
    for card in range(CARD_KINDS):
        size += pool[card]
        if pool[card] and not live >> card & 1:
            dead_copies += pool[card]
            dead = card if live >> dead & 1 else dead
    for card in range(CARD_KINDS):
        copies = pool[card] if live >> card & 1 else dead_copies * (card == dead)
        if copies:
            unseen.put_back(game, card, drawing, -1)
            evaluation = value_fn.evaluations[afterstates.holding(value_fn, game, card)]
            unseen.put_back(game, card, drawing, 1)
            _add_odds(evaluation, copies / size, sample.expected)
            _add_odds(evaluation, 1.0 * (card == game.hand), sample.after)


@inner
def _record(value_fn: NeuralValueFunction, game: Record, drawing: bool, sample: Record) -> None:
    unseen.put_back(game, game.hand, drawing, 1)
    cards = features.describe(value_fn.duels, game, drawing, value_fn.activations)
    card_features = features.card_features(
        game, cards, vectors.of_set(1 << game.hand) - cards.chance
    )
    vectors.store(sample.centered, 0, vectors.totals(card_features))
    for index in range(dense.FIRST_HIDDEN):
        sample.inputs[index] = value_fn.activations[index]
    _record_afterstate(value_fn, game, drawing, sample)
    _record_cards(value_fn, game, drawing, sample)
    unseen.put_back(game, game.hand, drawing, -1)


@entry
def collect(value_fn: NeuralValueFunction, games: Array, piles: Array, samples: Array) -> None:
    """Play on in one game, round after round, until `samples`, which are zeros, are filled."""
    game, pile, filled = games[0], piles[0], 0
    while filled < len(samples):
        if game.phase in (OVER, ROUND_OVER):
            _deal(game, pile)
        action = NO_ACTION if turns.is_mid_step(game) else _choose(value_fn, game)
        revealed = moves.make(game, pile, action) != moves.NOTHING_NEW
        if revealed and (game.accepts[game.to_move] or game.rules.last_turn):
            _record(value_fn, game, action == DRAW, samples[filled])
            filled += 1
