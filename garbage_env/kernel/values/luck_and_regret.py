"""Splits a match's result into the luck of each card and the regret of each choice."""

import math

import numpy as np

from garbage_env.kernel.engine import moves, observation, turns
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAW,
    FIRST_SLOT,
    MAX_PLAYERS,
    NO_ACTION,
    TAKE,
    WILD,
    Array,
    Record,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import entry, inner, shared
from garbage_env.kernel.values import card_luck, lookup, unseen
from garbage_env.kernel.values.lookup import TIE, Guide

PASSES_NUMBER, TAKES_NUMBER, PASSES_WILD, TAKES_WILD, MISPLACES_WILD, CLOSE_CALL = range(6)
MISTAKE_KINDS = 6
_STANDARD_ERRORS = 2  # With one, choices that play-outs show to be ties were called mistakes.

# The actions of one position, weighed. Only the legal ones are filled in.
CHOICE = np.dtype(
    [
        ("chances", np.float64, (ACTIONS, MAX_PLAYERS)),  # Each seat's, after each action.
        ("errors", np.float64, ACTIONS),  # The standard error of the mover's.
        ("legal", np.int64),
        ("best", np.int64),
        ("mover", np.int64),
    ]
)
GRADE = np.dtype(
    [
        ("luck", np.float64, MAX_PLAYERS),
        ("gifts", np.float64, MAX_PLAYERS),  # What the other seats' regret gave this one.
        ("regret", np.float64, (MAX_PLAYERS, MISTAKE_KINDS)),
        ("mistakes", np.int64, (MAX_PLAYERS, MISTAKE_KINDS)),
        ("worths", card_luck.WORTHS),
    ]
)


@inner
def slots_are_alike(game: Record, legal: int) -> bool:
    return game.rules.wilds_bounce and legal >> FIRST_SLOT != 0


@shared
def weigh(guide: Guide, game: Record, legal: int, choice: Record) -> None:
    """Fill in a choice among these actions. Of equals, the best is the first."""
    choice.legal, choice.best, choice.mover = legal, bits.lowest(legal), game.to_move
    while legal:
        action = bits.lowest(legal)
        legal &= legal - 1
        chances = choice.chances[action]
        choice.errors[action] = lookup.action_chances(guide, game, action, chances)
        if chances[game.to_move] > choice.chances[choice.best, game.to_move] + TIE:
            choice.best = action


@inner
def mistake_kind(discard: int, action: int) -> int:
    if action >= FIRST_SLOT:
        return MISPLACES_WILD
    if discard == WILD:
        return TAKES_WILD if action == TAKE else PASSES_WILD
    return TAKES_NUMBER if action == TAKE else PASSES_NUMBER


@inner
def is_beyond_doubt(cost: float, error: float, error_of_best: float) -> bool:
    """Whether an action's cost is above the error of the two values that it comes from."""
    return cost > _STANDARD_ERRORS * math.sqrt(error * error + error_of_best * error_of_best)


@inner
def add_regret(guide: Guide, game: Record, action: int, choice: Record, grade: Record) -> None:
    """Charge the mover for a legal action that is about to be played."""
    legal, mover = turns.legal_actions(game), game.to_move
    if legal == 1 << action or slots_are_alike(game, legal):
        return
    times = lookup.times_counted(guide, game, action)
    if times == 0:
        return
    weigh(guide, game, legal, choice)
    best, chosen = choice.chances[choice.best], choice.chances[action]
    cost = best[mover] - chosen[mover]
    if cost > TIE:
        is_mistake = is_beyond_doubt(cost, choice.errors[action], choice.errors[choice.best])
        kind = mistake_kind(game.top, action) if is_mistake else CLOSE_CALL
        grade.regret[mover, kind] += times * cost
        grade.mistakes[mover, kind] += times
        for seat in range(game.rules.players):
            grade.gifts[seat] += times * (chosen[seat] - best[seat]) * (seat != mover)


@shared
def _add_opening_luck(guide: Guide, game: Record, choice: Record, luck: Array) -> None:
    got = game.top
    unseen.put_back(game, got, True, 1)
    for card in range(CARD_KINDS):
        if game.rules.deck[card]:
            game.top = card
            unseen.put_back(game, card, True, -1)
            weigh(guide, game, turns.legal_actions(game), choice)
            unseen.put_back(game, card, True, 1)
            weight = (card == got) - game.rules.deck[card] / game.rules.cards
            for seat in range(game.rules.players):
                luck[seat] += weight * choice.chances[choice.best, seat]
    game.top = got
    unseen.put_back(game, got, True, -1)


@inner
def play(
    guide: Guide, game: Record, pile: Array, action: int, choice: Record, grade: Record
) -> None:
    """`turns.play`, graded. `choice` is scratch space."""
    add_regret(guide, game, action, choice, grade)
    while action != NO_ACTION or turns.is_mid_step(game):
        source = moves.make(game, pile, action)
        if source == moves.OPENING_DISCARD:
            _add_opening_luck(guide, game, choice, grade.luck)
        elif source != moves.NOTHING_NEW:
            lookup.add_luck(guide, game, action == DRAW, grade.worths, grade.luck)
        action = NO_ACTION


@entry
def add_first_luck(guide: Guide, choices: Array, games: Array, grades: Array) -> None:
    """Credit the opening discard of games that were just dealt."""
    for row in range(len(games)):
        _add_opening_luck(guide, games[row], choices[0], grades[row].luck)


@entry
def weigh_observed(guide: Guide, scratch: Array, observations: Array, choices: Array) -> None:
    """Weigh the mover's actions in each observation. `scratch` is one game."""
    game = scratch[0]
    for row in range(len(choices)):
        observation.read(observations[row], game)
        legal = turns.legal_actions(game)
        if legal:
            weigh(guide, game, legal, choices[row])


@entry
def best_actions(
    guide: Guide, scratch: Array, choices: Array, observations: Array, masks: Array, out: Array
) -> None:
    """The best action that each mask offers. `scratch` is one game, and `choices` one choice."""
    game = scratch[0]
    for row in range(len(out)):
        offered = observation.read_mask(masks[row])
        observation.read(observations[row], game)
        legal, out[row] = offered & turns.legal_actions(game), bits.lowest(offered)
        if legal & (legal - 1) and not slots_are_alike(game, legal):
            weigh(guide, game, legal, choices[0])
            out[row] = choices[0].best
