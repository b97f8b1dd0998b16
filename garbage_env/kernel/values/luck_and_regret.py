"""Splits a match's result into the luck of each card and the regret of each choice.

The luck averages zero, so subtracting it is a control variate for the result.
"""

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
    NOBODY,
    TAKE,
    WILD,
    Array,
    Record,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import entry, inner, shared
from garbage_env.kernel.values import card_luck, unseen, value_functions
from garbage_env.kernel.values.lookahead import Lookahead
from garbage_env.kernel.values.value_functions import TIE, ValueFunction

PASSES_NUMBER, TAKES_NUMBER, PASSES_WILD, TAKES_WILD, MISPLACES_WILD, CLOSE_CALL = range(6)
MISTAKE_KINDS = 6
_STANDARD_ERRORS = 2  # With one, choices that play-outs show to be ties were called mistakes.

# The actions of one position, evaluated. Only the legal ones are filled in.
CHOICE = np.dtype(
    [
        ("chances", np.float64, (ACTIONS, MAX_PLAYERS)),  # Each seat's, after each action.
        ("errors", np.float64, ACTIONS),  # The standard error of the mover's.
        ("legal", np.int64),
        ("best", np.int64),
        ("mover", np.int64),
    ]
)
# What one match has come to so far, by seat.
TOTALS = np.dtype(
    [
        ("luck", np.float64, MAX_PLAYERS),
        ("gifts", np.float64, MAX_PLAYERS),  # What the other seats' regret gave this one.
        ("regret", np.float64, (MAX_PLAYERS, MISTAKE_KINDS)),
        ("mistakes", np.float64, (MAX_PLAYERS, MISTAKE_KINDS)),
        ("policy", np.float64, ACTIONS),  # What the next action was sampled from, or zeros.
        ("cache", card_luck.CACHE),
    ]
)


@inner
def _slots_are_alike(game: Record, legal: int) -> bool:
    return game.rules.wilds_bounce and legal >> FIRST_SLOT != 0


@shared
def evaluate_actions(
    value_fn: ValueFunction | Lookahead, game: Record, legal: int, choice: Record
) -> None:
    """Fill in a choice among these actions. Of equals, the best is the first."""
    choice.legal, choice.best, choice.mover = legal, bits.lowest(legal), game.to_move
    while legal:
        action = bits.lowest(legal)
        legal &= legal - 1
        chances = choice.chances[action]
        choice.errors[action] = value_functions.action_chances(value_fn, game, action, chances)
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
def _charge(game: Record, action: int, weight: float, choice: Record, totals: Record) -> None:
    mover = game.to_move
    best, chosen = choice.chances[choice.best], choice.chances[action]
    cost = best[mover] - chosen[mover]
    if cost > TIE:
        is_mistake = is_beyond_doubt(cost, choice.errors[action], choice.errors[choice.best])
        kind = mistake_kind(game.top, action) if is_mistake else CLOSE_CALL
        totals.regret[mover, kind] += weight * cost
        totals.mistakes[mover, kind] += weight
        for seat in range(game.rules.players):
            totals.gifts[seat] += weight * (chosen[seat] - best[seat]) * (seat != mover)


@inner
def _add_regret(
    value_fn: ValueFunction, game: Record, action: int, choice: Record, totals: Record
) -> None:
    """Charge the mover for a legal action that is about to be played.

    If that was sampled, the charge is the mean over its probabilities, and the draw is luck.
    """
    legal = turns.legal_actions(game)
    if legal == 1 << action or _slots_are_alike(game, legal):
        return
    is_sampled = 0 < totals.policy[action] < 1
    weight = 1 if is_sampled else value_functions.regret_weight(value_fn, game, action)
    if weight == 0:
        return
    evaluate_actions(value_fn, game, legal, choice)
    for other in range(ACTIONS):
        share = totals.policy[other] if is_sampled else 1.0 * (other == action)
        if share > 0:
            _charge(game, other, weight * share, choice, totals)
            for seat in range(game.rules.players):
                gain = choice.chances[action, seat] - choice.chances[other, seat]
                totals.luck[seat] += share * gain


@shared
def _add_opening_luck(value_fn: ValueFunction, game: Record, choice: Record, luck: Array) -> None:
    opening = game.top
    unseen.put_back(game, opening, True, 1)
    for card in range(CARD_KINDS):
        if game.rules.deck[card]:
            game.top = card
            unseen.put_back(game, card, True, -1)
            evaluate_actions(value_fn, game, turns.legal_actions(game), choice)
            unseen.put_back(game, card, True, 1)
            weight = (card == opening) - game.rules.deck[card] / game.rules.cards
            for seat in range(game.rules.players):
                luck[seat] += weight * choice.chances[choice.best, seat]
    game.top = opening
    unseen.put_back(game, opening, True, -1)


@inner
def _add_luck(
    value_fn: ValueFunction, game: Record, source: int, action: int, choice: Record, totals: Record
) -> None:
    """Of the card that has just come from `source`. Where rounds pay, it counts for its round."""
    pays_rounds, single_round = game.seating.pays_rounds, game.rules.single_round
    if source == moves.NOTHING_NEW or (pays_rounds and game.finisher != NOBODY):
        return
    game.rules.single_round = single_round or pays_rounds
    if source == moves.OPENING_DISCARD:
        _add_opening_luck(value_fn, game, choice, totals.luck)
    else:
        value_functions.add_luck(value_fn, game, action == DRAW, totals.cache, totals.luck)
    game.rules.single_round = single_round


@inner
def play_cards(
    value_fn: ValueFunction, game: Record, pile: Array, action: int, choice: Record, totals: Record
) -> None:
    """`turns.play`, adding each card's luck to the totals. `choice` is scratch space."""
    while action != NO_ACTION or turns.is_mid_step(game):
        _add_luck(value_fn, game, moves.make(game, pile, action), action, choice, totals)
        action = NO_ACTION


@inner
def play(
    value_fn: ValueFunction, game: Record, pile: Array, action: int, choice: Record, totals: Record
) -> None:
    """`play_cards`, with the regret of the action too."""
    _add_regret(value_fn, game, action, choice, totals)
    for other in range(ACTIONS):
        totals.policy[other] = 0
    play_cards(value_fn, game, pile, action, choice, totals)


@entry
def add_first_luck(value_fn: ValueFunction, choices: Array, games: Array, totals: Array) -> None:
    """Credit the opening discard of games that were just dealt."""
    for row in range(len(games)):
        _add_luck(
            value_fn, games[row], moves.opening(games[row]), NO_ACTION, choices[0], totals[row]
        )


@entry
def evaluate_observations(
    value_fn: ValueFunction, scratch: Array, observations: Array, choices: Array
) -> None:
    """Evaluate the mover's actions in each observation. `scratch` is one game."""
    game = scratch[0]
    for row in range(len(choices)):
        observation.read(observations[row], game)
        legal = turns.legal_actions(game)
        if legal:
            evaluate_actions(value_fn, game, legal, choices[row])


@entry
def best_actions(
    value_fn: ValueFunction | Lookahead,
    scratch: Array,
    choices: Array,
    observations: Array,
    masks: Array,
    out: Array,
) -> None:
    """The best action that each mask offers. `scratch` is one game, and `choices` one choice."""
    game = scratch[0]
    for row in range(len(out)):
        offered = observation.read_mask(masks[row])
        observation.read(observations[row], game)
        legal, out[row] = offered & turns.legal_actions(game), bits.lowest(offered)
        if legal & (legal - 1) and not _slots_are_alike(game, legal):
            evaluate_actions(value_fn, game, legal, choices[0])
            out[row] = choices[0].best
