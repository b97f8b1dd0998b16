"""Builds and keeps the value function of a rule set."""

import functools
from typing import TypeVar, cast

from garbage_env.errors import InputError
from garbage_env.kernel.layout import SLOTS
from garbage_env.kernel.values.neural import NeuralValueFunction
from garbage_env.kernel.values.tabular import TabularValueFunction
from garbage_env.kernel.values.value_functions import ValueFunction
from garbage_env.rules import Rules
from garbage_env.values import fitted
from garbage_env.values.match_solver import solve_matches

_Kind = TypeVar("_Kind")

_neural = functools.lru_cache(maxsize=8)(fitted.build)


def is_exact(rules: Rules) -> bool:
    return rules.players == 2 and rules.endless_deck


def require_two_players(rules: Rules, who: str) -> None:
    if rules.players != 2:
        raise InputError(
            f"{who} needs two players, not {rules.players}; "
            "the expert and lookahead agents play at larger tables"
        )


@functools.lru_cache(maxsize=64)
def _at_any_size(rules: Rules) -> Rules:
    """The rules that stand for all that share one neural value function."""
    return rules.replace(size=SLOTS)


@functools.lru_cache(maxsize=64)
def as_solved(rules: Rules) -> Rules:
    """The rules that stand for all that share one tabular value function."""
    return rules.replace(size=SLOTS, endless_deck=True)


def tabular_for(rules: Rules) -> TabularValueFunction:
    """The solver's chances for two players. On a real deck they ignore the unseen counts."""
    return solve_matches(as_solved(rules)).value_fn


def value_function_for(rules: Rules, entries: int = 1) -> ValueFunction:
    """The tabular one where that is exact, else the neural. Each thread needs its own call.

    `entries` is the size of the neural one's transposition table.
    """
    if is_exact(rules):
        return tabular_for(rules)
    return for_this_thread(_neural(_at_any_size(rules)), entries)


def for_this_thread(value_fn: _Kind, entries: int = 1) -> _Kind:
    if isinstance(value_fn, NeuralValueFunction):
        return cast(_Kind, value_fn._replace(**fitted.scratch_space(entries)))
    return value_fn


def opening_chances(rules: Rules) -> list[float]:
    """Each seat's chance before the first deal, where seat 0 starts."""
    if is_exact(rules):
        first = solve_matches(as_solved(rules)).before_round[(rules.sizes[0], rules.sizes[1]), 0]
        return [first, 1 - first]
    index = (fitted.every_size(rules.players) == rules.sizes).all(axis=1).argmax()
    return _neural(_at_any_size(rules)).before_round[index, 0, : rules.players].tolist()
