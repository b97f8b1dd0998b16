"""`optimal` and `lookahead`, which choose by the solver's values."""

import numpy as np

from garbage_env.agents.base import ByRules
from garbage_env.kernel.layout import GAME, Array
from garbage_env.kernel.values import lookahead
from garbage_env.rules import Rules
from garbage_env.solver.guides import guide_for
from garbage_env.solver.solution import require_two_players


class SolverAgent(ByRules):
    def __init__(self, name: str, rules: Rules | None) -> None:
        self.name = name
        if rules is not None:
            self._check(rules)

    def _check(self, rules: Rules) -> None:
        if self.name == "optimal":
            require_two_players(rules, "the optimal agent")

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        self._check(rules)
        actions, counts_cards = np.empty(len(masks), np.int64), self.name == "lookahead"
        scratch = np.zeros(1, GAME)
        lookahead.best_actions(
            guide_for(rules), scratch, counts_cards, observations, masks, actions
        )
        return actions
