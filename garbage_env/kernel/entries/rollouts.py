"""Plays rounds by a fitted guide, and notes what each card teaches its networks."""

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
from garbage_env.kernel.values import afterstates, choices, features, unseen
from garbage_env.kernel.values.afterstates import FittedGuide

_ODDS = (MAX_PLAYERS, MAX_PLAYERS)
LESSON = np.dtype(
    [
        ("inputs", np.float32, dense.FIRST_HIDDEN),
        ("known", np.float32, _ODDS),
        ("surprise", np.float32, features.TRAITS),  # The card's traits, less their mean.
        # The odds, by seat: before the card, on average after it, and after the one that came.
        ("before", np.float32, _ODDS),
        ("expected", np.float32, _ODDS),
        ("after", np.float32, _ODDS),
        ("mover", np.int32),
        ("round", np.int32),
    ]
)
_WANDERING = np.array([3, 3, 3, 10, 10, 30, 30, 100])  # Random choices in a hundred, by round.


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
def _choose(guide: FittedGuide, game: Record) -> int:
    legal = turns.legal_actions(game)
    if legal == 1 << DRAW or _below(game, 100) < _WANDERING[game.round % len(_WANDERING)]:
        return bots.choose(game, RANDOM, legal)
    choice, best = DRAW, -1.0
    for action in range(ACTIONS):
        if legal >> action & 1:
            value = guide.verdicts[choices.after_action(guide, game, action)].chances[game.to_move]
            if value > best:
                choice, best = action, value
    return choice


@inner
def _add_odds(verdict: Record, weight: float, odds: Array) -> None:
    for seat in range(MAX_PLAYERS):
        for steps in range(MAX_PLAYERS):
            odds[seat, steps] += weight * verdict.odds[seat, steps]


@inner
def _note_prospect(guide: FittedGuide, game: Record, drawing: bool, lesson: Record) -> None:
    work = guide.work[0]
    work.verdicts, lesson.mover, lesson.round = 0, game.to_move, game.round
    _add_odds(guide.verdicts[afterstates.judge(guide, game, drawing)], 1.0, lesson.before)
    for place in range(MAX_PLAYERS):
        for steps in range(MAX_PLAYERS):
            lesson.known[place, steps] = work.known[place, steps]


@inner
def _note_cards(guide: FittedGuide, game: Record, drawing: bool, lesson: Record) -> None:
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
            verdict = guide.verdicts[choices.holding(guide, game, card)]
            unseen.put_back(game, card, drawing, 1)
            _add_odds(verdict, copies / size, lesson.expected)
            _add_odds(verdict, 1.0 * (card == game.hand), lesson.after)


@inner
def _note(guide: FittedGuide, game: Record, drawing: bool, lesson: Record) -> None:
    unseen.put_back(game, game.hand, drawing, 1)
    cards = features.describe(guide.duels, game, drawing, guide.signals)
    traits = features.traits(game, cards, vectors.of_set(1 << game.hand) - cards.chance)
    vectors.store(lesson.surprise, 0, vectors.totals(traits))
    for index in range(dense.FIRST_HIDDEN):
        lesson.inputs[index] = guide.signals[index]
    _note_prospect(guide, game, drawing, lesson)
    _note_cards(guide, game, drawing, lesson)
    unseen.put_back(game, game.hand, drawing, -1)


@entry
def practise(guide: FittedGuide, games: Array, piles: Array, lessons: Array) -> None:
    """Play on in one game, round after round, until `lessons`, which are zeros, are filled."""
    game, pile, noted = games[0], piles[0], 0
    while noted < len(lessons):
        if game.phase in (OVER, ROUND_OVER):
            _deal(game, pile)
        action = NO_ACTION if turns.is_mid_step(game) else _choose(guide, game)
        revealed = moves.make(game, pile, action) != moves.NOTHING_NEW
        if revealed and (game.accepts[game.to_move] or game.rules.last_turn):
            _note(guide, game, action == DRAW, lessons[noted])
            noted += 1
