"""What a position and its actions are worth."""

from __future__ import annotations

from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game.game import Game, state_of
from garbage_env.kernel.layout import ACTIONS, MAX_PLAYERS, OVER, Array
from garbage_env.kernel.values import grading
from garbage_env.rules import Rules, RulesLike, differences, resolve
from garbage_env.solver.guides import as_solved, guide_for

# By the kernel's kind of mistake.
MISTAKES = (
    "leaves a needed number on the discards",
    "takes a number where a draw is better",
    "leaves a discarded wild",
    "takes a discarded wild",
    "puts a wild on a worse slot",
)


def is_exact(rules: Rules) -> bool:
    return rules.players == 2 and rules.endless_deck


class Evaluator:
    """Chances of winning the match with best play from a position on, from public facts alone.

    They are exact for two players at an endless deck, and estimates otherwise.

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
        state = state_of(game)
        if game.rules != self.rules and (
            differing := differences(as_solved(game.rules), as_solved(self.rules))
        ):
            raise InputError(f"the game has other rules ({'; '.join(differing)})")
        values = np.zeros((ACTIONS, MAX_PLAYERS))
        grading.action_values(guide_for(self.rules), state.copy().games, values)
        return {action: values[action, : self.rules.players] for action in game.legal_actions()}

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
