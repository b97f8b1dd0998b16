"""Plays the cards of an env's step, and takes their luck out of the rewards.

It runs before the env's own entry, which then finds nothing left to play. So an env that keeps its
luck compiles none of this.
"""

from garbage_env.kernel.engine import episodes, seating, turns
from garbage_env.kernel.layout import FORFEIT, JUST_DEALT, NO_ACTION, OVER, Array, Record
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import card_luck, luck_and_regret
from garbage_env.kernel.values.value_functions import ValueFunction


@inner
def _play_on(
    value_fn: ValueFunction, game: Record, pile: Array, action: int, choice: Record, totals: Record
) -> None:
    if action == JUST_DEALT:
        luck_and_regret.add_luck_of_deal(value_fn, game, choice, totals)
    if action < 0:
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
        episodes.before_play(game)
        if game.phase == OVER:
            continue
        if actions[row] == FORFEIT:
            turns.forfeit(game)
            continue
        card_luck.forget_game(totals.cache)
        _play_on(value_fn, game, piles[row], actions[row], choices[0], totals)
        stake = players / (players - 1)  # What a win pays more than a loss.
        for seat in range(players):
            game.seating.unpaid[seat] -= share * stake * totals.luck[seat]
            totals.luck[seat] = 0
