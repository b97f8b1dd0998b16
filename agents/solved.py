"""`optimal`, `lookahead` and `expert`, which act greedily on a value function."""

from typing import Any

import numpy as np

from garbage_env.agents.base import ByRules
from garbage_env.kernel.layout import GAME, Array
from garbage_env.kernel.values import luck_and_regret
from garbage_env.kernel.values.lookahead import Lookahead
from garbage_env.kernel.values.value_functions import ValueFunction
from garbage_env.rules import Rules
from garbage_env.values import by_rules


class SolverAgent(ByRules):
    # An env's list of rule sets may be longer than the shared cache, and would churn it.
    _by_rules: dict[Rules, ValueFunction | Lookahead] | None = None

    def __init__(self, name: str, rules: Rules | None) -> None:
        self.name, self.observation = name, None if name == "optimal" else "full"
        if rules is not None:
            self._check(rules)
            self._by_rules = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_by_rules": None if self._by_rules is None else {}}

    def _check(self, rules: Rules) -> None:
        if self.name == "optimal":
            by_rules.require_two_players(rules, "the optimal agent")

    def _value_function(self, rules: Rules) -> ValueFunction | Lookahead:
        self._check(rules)
        if self.name == "optimal":
            return by_rules.tabular_for(rules)
        if self.name == "lookahead" and rules.players == 2:
            return Lookahead(by_rules.tabular_for(rules))
        return by_rules.value_function_for(rules)

    def caveat(self, rules: Rules) -> str | None:
        if self.name != "optimal" or rules.endless_deck:
            return None
        return (
            "optimal is the best play at an endless deck. On this real deck it ignores the counts "
            "of the unseen cards; expert uses them."
        )

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        cache = {} if self._by_rules is None else self._by_rules
        if rules not in cache:
            cache[rules] = self._value_function(rules)
        value_fn = by_rules.for_this_thread(cache[rules])
        scratch = np.zeros(1, GAME), np.zeros(1, luck_and_regret.CHOICE)
        actions = np.empty(len(masks), np.int64)
        luck_and_regret.best_actions(value_fn, *scratch, observations, masks, actions)
        return actions
