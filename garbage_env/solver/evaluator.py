"""What a position and its actions are worth."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game import batches
from garbage_env.game.game import Game, state_of
from garbage_env.kernel.layout import ACTIONS, GAME, OVER, Array
from garbage_env.kernel.support.bits import MASKS
from garbage_env.kernel.values import luck_and_regret
from garbage_env.rules import Rules, RulesLike, differences, resolve
from garbage_env.values.by_rules import as_solved, is_exact, value_function_for

_ROWS_A_CALL = 16_384

# By the kernel's kind of mistake.
MISTAKES = (
    "leaves a needed number on the discards",
    "takes a number where a draw is better",
    "leaves a discarded wild",
    "takes a discarded wild",
    "puts a wild on a worse slot",
    "unclear: within the values' error",
)


def _evaluated(rules: Rules, observations: Array) -> Array:
    choices = np.zeros(len(observations), luck_and_regret.CHOICE)
    luck_and_regret.evaluate_observations(
        value_function_for(rules), np.zeros(1, GAME), observations, choices
    )
    return choices


def choice_in(game: Game, rules: Rules) -> Any:
    """The mover's actions, by the value function of `rules`, as a `luck_and_regret.CHOICE`."""
    [choice] = _evaluated(rules, state_of(game).observe(0)[0][None])
    return choice


class Evaluator:
    """Chances of winning the match with best play from a position on, from public facts alone.

    They are exact for two players at an endless deck. Otherwise they are estimates, by networks
    that count the unseen cards.

    Args:
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
        **options: Rule options that override `rules`.
    """

    def __init__(self, rules: RulesLike = None, **options: Any) -> None:
        self.rules = resolve(rules, **options)

    def chances_by_action(self, game: Game) -> dict[int, Array]:
        """For each legal action, every seat's chance once it is played.

        Args:
            game: A game under these rules. It is not changed.
        """
        state_of(game)
        if game.rules != self.rules and (
            differing := differences(as_solved(game.rules), as_solved(self.rules))
        ):
            raise InputError(f"the game has other rules ({'; '.join(differing)})")
        # The solved game's values can be asked of a real deck too. They ignore its counts.
        chances = choice_in(game, self.rules if is_exact(self.rules) else game.rules)["chances"]
        return {action: chances[action, : self.rules.players] for action in game.legal_actions()}

    def q_values(self, observations: Any) -> Array:
        """The mover's chance after each action, as `float64[N, 12]`, with NaN where it is illegal.

        Args:
            observations: Full observations under these rules, `[N, 152]`. Any other leading axes,
                or none, are kept. The mover need not be the observer. Where a match is over, no
                action is legal.
        """
        return self._by_action(
            observations, lambda rows: rows["chances"][np.arange(len(rows)), :, rows["mover"]]
        )

    def q_errors(self, observations: Any) -> Array:
        """The standard error of each of the `q_values`, by the network's own estimate.

        It is 0 where a value is exact.

        Args:
            observations: As for `q_values`.
        """
        return self._by_action(observations, lambda rows: rows["errors"])

    def _by_action(self, observations: Any, read: Callable[[Array], Array]) -> Array:
        batch, shape = batches.checked(observations, self.rules)
        values = np.empty((len(batch), ACTIONS))
        for start in range(0, len(batch), _ROWS_A_CALL):
            choices = _evaluated(self.rules, batch[start : start + _ROWS_A_CALL])
            values[start : start + len(choices)] = np.where(
                MASKS[choices["legal"]], read(choices), np.nan
            )
        return values.reshape(*shape, ACTIONS)

    def action_values(self, game: Game) -> dict[int, float]:
        """For each legal action, the mover's chance once it is played.

        Args:
            game: A game under these rules. It is not changed.
        """
        return {
            action: float(by_seat[game.to_move])
            for action, by_seat in self.chances_by_action(game).items()
        }

    def win_chances(self, game: Game) -> list[float]:
        """Each seat's chance.

        Args:
            game: A game under these rules. It is not changed.
        """
        if state_of(game).field("phase") == OVER:
            return [float(seat == game.winner) for seat in range(self.rules.players)]
        return max(
            self.chances_by_action(game).values(), key=lambda by_seat: by_seat[game.to_move]
        ).tolist()
