"""The envs' `remove_luck`."""

import functools
from typing import Any

import numpy as np

from garbage_env.game.state import State
from garbage_env.kernel.entries import luck as kernel
from garbage_env.kernel.layout import Array
from garbage_env.kernel.support.jit import Shortcut
from garbage_env.kernel.values import luck_and_regret
from garbage_env.parallel import threads
from garbage_env.rules import Rules
from garbage_env.values.by_rules import for_this_thread, value_function_for


class LuckRemover:
    """Plays the cards of each step, before the env's own entry completes that step."""

    def __init__(self, share: float, pays_rounds: bool) -> None:
        self._share, self._pays_rounds = share, pays_rounds
        # An env's list of rule sets may be longer than the shared cache, and would churn it.
        self._by_rule_set: dict[int, tuple[Any, Shortcut]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return LuckRemover, (self._share, self._pays_rounds)

    def _value_function(self, rules: Rules) -> Any:
        """Luck is in the chances of what is paid: the round's, or the match's."""
        return value_function_for(rules.replace(single_round=True) if self._pays_rounds else rules)

    def _play_under(self, rule_set: int, state: State, rows: Array, actions: Array) -> None:
        value_fn, entry = self._by_rule_set[rule_set]
        scratch = np.zeros(1, luck_and_regret.CHOICE), np.zeros(1, luck_and_regret.TOTALS)
        games = state.games, state.piles
        entry.call(for_this_thread(value_fn), self._share, *scratch, *games, rows, actions)

    def play(self, state: State, rows: Array, actions: Array, workers: int = 1) -> None:
        """Play these games up to Python's next choice. `actions` has an entry for every game."""
        rule_sets = state.games["seating"]["rule_set"][rows]
        for rule_set in np.flatnonzero(np.bincount(rule_sets)).tolist():
            if rule_set not in self._by_rule_set:
                value_fn = self._value_function(state.rule_sets.listed[rule_set])
                self._by_rule_set[rule_set] = value_fn, Shortcut(kernel.play)
            work = functools.partial(self._play_under, rule_set, state, actions=actions)
            threads.split(work, rows[rule_sets == rule_set], workers)
