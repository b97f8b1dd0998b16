"""`optimal`, `lookahead` and `expert`, which choose by the solver's values."""

from typing import Any

import numpy as np

from garbage_env.agents.base import ByRules
from garbage_env.kernel.layout import GAME, Array
from garbage_env.kernel.values import lookahead, luck_and_regret
from garbage_env.rules import Rules
from garbage_env.values.by_rules import (
    endless_guide_for,
    for_this_thread,
    guide_for,
    require_two_players,
)


class SolverAgent(ByRules):
    # An env's list of rule sets may be longer than the cache of guides, and would churn it.
    _guides: dict[Rules, Any] | None = None

    def __init__(self, name: str, rules: Rules | None) -> None:
        self.name, self.observation = name, None if name == "optimal" else "full"
        if rules is not None:
            self._check(rules)
            self._guides = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_guides": None if self._guides is None else {}}

    def _guide(self, rules: Rules) -> Any:
        kept = {} if self._guides is None else self._guides
        if rules not in kept:
            kept[rules] = (guide_for if self.name == "expert" else endless_guide_for)(rules)
        return for_this_thread(kept[rules])

    def _check(self, rules: Rules) -> None:
        if self.name == "optimal":
            require_two_players(rules, "the optimal agent")

    def caveat(self, rules: Rules) -> str | None:
        if self.name != "optimal" or rules.endless_deck:
            return None
        return (
            "optimal is the best play at an endless deck. On this real deck it ignores the counts "
            "of the unseen cards; expert uses them."
        )

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        self._check(rules)
        guide, scratch = self._guide(rules), np.zeros(1, GAME)
        actions = np.empty(len(masks), np.int64)
        if self.name == "expert":
            choices = np.zeros(1, luck_and_regret.CHOICE)
            luck_and_regret.best_actions(guide, scratch, choices, observations, masks, actions)
        else:
            counts_cards = self.name == "lookahead"
            lookahead.best_actions(guide, scratch, counts_cards, observations, masks, actions)
        return actions
