"""Plays the cards of an env's step, and takes their luck out of the rewards.

It runs before the env's own entry, which then finds nothing left to play. So an env that keeps its
luck compiles none of this.

A seat is paid no luck from before its first action. That would change the value of its first
observation, which can also come later in an episode, and so bias any learner that bootstraps.
"""

from garbage_env.kernel.engine import episodes, seating, turns
from garbage_env.kernel.layout import ENDED, FORFEIT, NO_ACTION, OVER, READY, Array, Record
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import card_luck, luck_and_regret
from garbage_env.kernel.values.value_functions import ValueFunction


@inner
def _play_on(
    value_fn: ValueFunction, game: Record, pile: Array, action: int, choice: Record, totals: Record
) -> None:
    if action == NO_ACTION:
        action = seating.own_action(game)
    while action != NO_ACTION:
        # Values kept from an earlier step would make a reward depend on more than the game.
        card_luck.forget_cards(totals.cache)
        luck_and_regret.play_cards(value_fn, game, pile, action, choice, totals)
        action = seating.own_action(game)


@entry
def play(
    value_fn: ValueFunction,
    share: float,
    choices: Array,
    scratch: Array,
    games: Array,
    piles: Array,
    rows: Array,
    actions: Array,
) -> None:
    """Play each game's action or order, up to Python's next choice. `scratch` is one `TOTALS`."""
    totals = scratch[0]
    for row in rows:
        game, players = games[row], games[row].rules.players
        if game.seating.stage == READY:
            game.seating.has_acted |= 1 << episodes.actor(game)
        episodes.before_play(game)
        if game.phase == OVER or game.seating.stage == ENDED:
            continue
        if actions[row] == FORFEIT:
            turns.forfeit(game)
            continue
        card_luck.forget_game(totals.cache)
        _play_on(value_fn, game, piles[row], actions[row], choices[0], totals)
        stake = players / (players - 1)  # What a win pays more than a loss.
        for seat in range(players):
            if game.seating.has_acted >> seat & 1:
                game.seating.unpaid[seat] -= share * stake * totals.luck[seat]
            totals.luck[seat] = 0
