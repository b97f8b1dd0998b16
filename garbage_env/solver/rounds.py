"""Lists the rounds of two players at an endless deck, their pairs, and what those show."""

from typing import Any, NamedTuple

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.game.state import State
from garbage_env.kernel.layout import ACTIONS, GAME, SLOTS, Array
from garbage_env.kernel.values import tableau_pairs
from garbage_env.kernel.values.tableau_pairs import DECISION, NO_MOVE, PAIR
from garbage_env.rules import Rules, RulesLike, resolve
from garbage_env.values.match_solver import Sizes, after_round

USE_THE_ARENA = "measure it in the arena (garbage arena, or garbage_env.arena.play)"
_MOVES = ("after_number", "after_wild")


class Deal(NamedTuple):
    """A round, with the agent that is judged on seat 0."""

    sizes: Sizes
    starter: int


def solvable(rules: RulesLike, options: dict[str, Any], instead: str = USE_THE_ARENA) -> Rules:
    """The rules, if they are solved. Options alone are taken to be for an endless deck."""
    resolved = resolve(rules, **({"endless_deck": True} if rules is None else {}) | options)
    if resolved.players != 2:
        raise InputError(f"exact answers need two players, not {resolved.players}; {instead}")
    if not resolved.endless_deck:
        raise InputError(f"exact answers need an endless deck; add endless_deck=True, or {instead}")
    return resolved


def first_deals(rules: Rules) -> list[Deal]:
    """The agent on the seat that starts and on the other, as the arena rotates it."""
    first, second = rules.sizes
    return [Deal((first, second), 0), Deal((second, first), 1)]


def endings(rules: Rules, deal: Deal) -> list[list[Deal | int]]:
    """The next round or the match's winner, by who is first and by whether the other follows."""

    def after(*finishers: int) -> Deal | int:
        following = after_round(rules, *deal, *finishers[: 1 + rules.last_turn])
        return following if isinstance(following, int) else Deal(*following)

    return [[after(first), after(first, 1 - first)] for first in (0, 1)]


def every_deal(rules: Rules) -> list[Deal]:
    """The rounds that a match can come to. Each leads only to earlier ones."""
    found, waiting = set(), first_deals(rules)
    while waiting:
        if (deal := waiting.pop()) not in found:
            found.add(deal)
            waiting += [end for row in endings(rules, deal) for end in row if isinstance(end, Deal)]
    return sorted(found)


def decisions(deal: Deal, keys: Array, mover: Any, phase: Any, tops: Array) -> Array:
    found = np.zeros(len(keys), DECISION)
    found["sizes"], found["starter"] = deal
    found["key"], found["mover"], found["phase"], found["top"] = keys, mover, phase, tops
    return found


def shown(rules: Rules, decisions: Array, observer: int) -> tuple[Array, Array]:
    """The observations and masks of some decisions."""
    observations = np.empty((len(decisions), SIZE), FLOAT)
    masks = np.empty((len(decisions), ACTIONS), np.int8)
    tableau_pairs.show(State.new(rules).games, observer, decisions, observations, masks)
    return observations, masks


def recognized(observations: Array, merging: int) -> Array:
    """The decisions that some checked observations show."""
    found = np.zeros(len(observations), DECISION)
    tableau_pairs.recognize(np.zeros(1, GAME), merging, observations, found)
    return found


def list_pairs(rules: Rules, sizes: Sizes, merging: int) -> Array:
    """All that a round can come to. Each move leads to an earlier row, and the deal is the last."""
    games, found = State.new(rules).games, []
    games["sizes"][:, :2] = sizes
    known = keys = np.array([(1 << sizes[0]) - 1 | (1 << sizes[1]) - 1 << 2 * SLOTS])
    while len(keys):
        found.append(new := np.zeros(len(keys), PAIR))
        new["key"] = keys
        tableau_pairs.explore(games, merging, new)
        reached = np.concatenate([new[move][new[move] != NO_MOVE] for move in _MOVES])
        keys = np.setdiff1d(reached, known)
        known = np.concatenate([known, keys])
    pairs = np.concatenate(found, dtype=PAIR)
    pairs = pairs[pairs["left"].argsort(kind="stable")]
    by_key = pairs["key"].argsort()
    for move in _MOVES:
        rows = by_key[pairs["key"][by_key].searchsorted(pairs[move])]
        pairs[move] = np.where(pairs[move] == NO_MOVE, NO_MOVE, rows)
    return pairs
