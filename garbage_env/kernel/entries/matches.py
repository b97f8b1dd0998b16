"""Plays the arena's matches, each until it ends or a Python agent must choose."""

from garbage_env.kernel.engine import observation, seating, turns
from garbage_env.kernel.layout import NO_ACTION, NOBODY, OVER, Array, Record
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import luck_and_regret
from garbage_env.kernel.values.value_functions import ValueFunction

# Python sees Ctrl-C only between calls, and under some rules a match has 50,000 steps.
_STEPS_A_CALL = 200_000


@inner
def _play_with_totals(
    value_fn: ValueFunction, game: Record, pile: Array, action: int, choice: Record, totals: Record
) -> None:
    if action == NO_ACTION:
        action = seating.own_action(game)
    while action != NO_ACTION:
        luck_and_regret.play(value_fn, game, pile, action, choice, totals)
        action = seating.own_action(game)


@entry
def advance(games: Array, piles: Array, rows: Array, actions: Array) -> int:
    """Play the first of `rows`, as many as make a short call. Returns how many that was."""
    steps = 0
    for index, row in enumerate(rows):
        steps -= games[row].steps
        seating.play_on(games[row], piles[row], actions[row], True)
        steps += games[row].steps
        if steps > _STEPS_A_CALL:
            return index + 1
    return len(rows)


@entry
def advance_adjusted(
    value_fn: ValueFunction,
    choices: Array,
    totals: Array,
    games: Array,
    piles: Array,
    rows: Array,
    actions: Array,
) -> int:
    """`advance`, adding each match's luck and regret to `totals`. `choices` is scratch space."""
    steps = 0
    for index, row in enumerate(rows):
        steps -= games[row].steps
        _play_with_totals(value_fn, games[row], piles[row], actions[row], choices[0], totals[row])
        steps += games[row].steps
        if steps > _STEPS_A_CALL:
            return index + 1
    return len(rows)


@entry
def find_asked(games: Array, rows: Array, asked: Array) -> None:
    """For each of `rows`, the controller that is to move, or NOBODY once the match is over."""
    for index, row in enumerate(rows):
        game = games[row]
        asked[index] = NOBODY if game.phase == OVER else game.seating.controllers[game.to_move]


@entry
def show_movers(games: Array, rows: Array, observations: Array, masks: Array) -> None:
    for index, row in enumerate(rows):
        game = games[row]
        observation.write(game, game.to_move, observations[index])
        observation.write_mask(turns.legal_actions(game), masks[index])
