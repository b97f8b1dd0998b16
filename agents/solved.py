"""`optimal` and `lookahead`, which choose by the solver's values."""

from typing import Any

import numpy as np

from garbage_env.agents.base import ByRules
from garbage_env.kernel.layout import GAME, Array
from garbage_env.kernel.values import lookahead
from garbage_env.kernel.values.lookup import Guide
from garbage_env.rules import Rules
from garbage_env.solver.guides import for_this_thread, guide_for
from garbage_env.solver.solution import require_two_players


class SolverAgent(ByRules):
    # An env's list of rule sets may be longer than the cache of guides, and would churn it.
    _guides: dict[Rules, Guide] | None = None

    def __init__(self, name: str, rules: Rules | None) -> None:
        self.name, self.observation = name, "full" if name == "lookahead" else None
        if rules is not None:
            self._check(rules)
            self._guides = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_guides": None if self._guides is None else {}}

    def _guide(self, rules: Rules) -> Guide:
        kept = {} if self._guides is None else self._guides
        if rules not in kept:
            kept[rules] = guide_for(rules)
        return for_this_thread(kept[rules])

    def _check(self, rules: Rules) -> None:
        if self.name == "optimal":
            require_two_players(rules, "the optimal agent")

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        self._check(rules)
        actions, counts_cards = np.empty(len(masks), np.int64), self.name == "lookahead"
        scratch = np.zeros(1, GAME)
        lookahead.best_actions(
            self._guide(rules), scratch, counts_cards, observations, masks, actions
        )
        return actions
