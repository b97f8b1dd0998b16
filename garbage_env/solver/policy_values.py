"""The exact V, Q and occupancy of a policy, in the terms of the Gymnasium env."""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env import notices
from garbage_env.agents import AgentLike, seats
from garbage_env.errors import InputError
from garbage_env.game import batches
from garbage_env.inputs import checks
from garbage_env.kernel.layout import RESTING_PHASES, SLOTS, Array
from garbage_env.kernel.values import tableau_pairs
from garbage_env.rules import Rules, RulesLike
from garbage_env.solver import round_values, rounds, strategies
from garbage_env.solver.graphs import RoundGraph
from garbage_env.solver.round_values import ENDINGS, RoundValues
from garbage_env.solver.rounds import Deal
from garbage_env.solver.strategies import EVERY_COLUMN

MOST_OBSERVATIONS = 6_000_000
_USE_ESTIMATE = "use solver.estimate, which works at any table and size"
_DIGITS = (SLOTS + 1, SLOTS + 1, 2, 2, RESTING_PHASES, EVERY_COLUMN, 1 << 4 * SLOTS)


def _codes(decisions: Array) -> Array:
    """A number for each, which no other has."""
    seats = *decisions["sizes"].T, decisions["starter"], decisions["mover"]
    cards = decisions["phase"], decisions["top"] + 1, decisions["key"]
    return np.ravel_multi_index((*seats, *cards), _DIGITS)


@dataclass(frozen=True, eq=False, repr=False)
class PolicyValues:
    """What `evaluate` returns: a row for each of the S observations that the learner can be shown.

    The rows are those that any play against this opponent can come to, so they are the same for
    every policy. A finished match has one too. Its value is the result, +1 or -1, which is still to
    be paid if the match ended within `reset`. After a step that terminates, do not bootstrap.

    Attributes:
        env_kwargs: The `rules`, `opponent` and `skip_forced` of the env that has these values.
        expected_return: The mean discounted return of an episode, over both seats.
        observations: `float32[S, 152]`.
        masks: `int8[S, 12]`.
        probabilities: `float64[S, 12]`, the policy.
        v: `float64[S]`, the expected return from each observation on.
        q: `float64[S, 12]`, that after each action. It is NaN where the action is illegal.
        occupancy: `float64[S]`, the expected discounted visits of an episode. The gradient of
            `expected_return` is the sum of `occupancy * q * ∇probabilities`.
    """

    env_kwargs: dict[str, Any]
    expected_return: float
    observations: Array
    masks: Array
    probabilities: Array
    v: Array
    q: Array
    occupancy: Array

    @property
    def rules(self) -> Rules:
        """The rules, with their endless deck."""
        return self.env_kwargs["rules"]

    @functools.cached_property
    def _codes(self) -> Array:
        """The rows are in their rising order."""
        return _codes(rounds.recognized(self.observations, tableau_pairs.NONE))

    def index(self, observations: Any) -> Any:
        """The row of one observation, or an array of them for a batch.

        Args:
            observations: The learner's full observations from the env, with any leading axes.

        Raises:
            InputError: One of them is no row.
        """
        batch, shape = batches.checked(observations, self.rules)
        codes = _codes(rounds.recognized(batch, tableau_pairs.NONE))
        rows = self._codes.searchsorted(codes).clip(max=len(self._codes) - 1)
        if (is_unknown := self._codes[rows] != codes).any():
            raise InputError(
                f"observation {is_unknown.argmax()}: no legal play against this opponent shows it "
                "to the learner; make the env with these values' env_kwargs"
            )
        return rows.reshape(shape) if shape else int(rows[0])

    def __repr__(self) -> str:
        return (
            f"<values of {len(self.v):,} observations: expected return {self.expected_return:.6f}>"
        )


def _check_size(rules: Rules) -> None:
    """Each slot is face down, wild or filled, and each pair shows any discard in two phases."""
    ways = 3 if rules.wilds else 2
    most = sum(ways ** sum(deal.sizes) * 2 * EVERY_COLUMN for deal in rounds.every_deal(rules))
    if most > MOST_OBSERVATIONS:
        raise InputError(
            f"these rules have up to {most:,} observations, and the limit is "
            f"{MOST_OBSERVATIONS:,}; lower size, or {_USE_ESTIMATE}"
        )


def _endings(rules: Rules, deal: Deal) -> list[Deal | int]:
    return [end for row in rounds.endings(rules, deal) for end in row]


def _solve_rounds(
    players: Sequence[seats.Player], rules: Rules, gamma: float, skip_forced: bool
) -> dict[Deal, RoundValues]:
    pairs_at = functools.lru_cache(1)(
        lambda sizes: rounds.list_pairs(rules, sizes, tableau_pairs.NONE)
    )
    solved: dict[Deal, RoundValues] = {}
    values: dict[Deal | int, float] = {0: 1.0, 1: -1.0}
    for deal in rounds.every_deal(rules):
        graph = RoundGraph(rules, deal, pairs_at(deal.sizes), ENDINGS, EVERY_COLUMN)
        endings = _endings(rules, deal)
        ending_values = np.array([values[end] for end in endings])
        ends_match = np.array([isinstance(end, int) for end in endings])
        solved[deal] = round_values.solve(
            graph, players, ending_values, ends_match, gamma, skip_forced
        )
        values[deal] = solved[deal].value
    return solved


def _deals(rules: Rules, endings: Mapping[Deal, Array]) -> Mapping[Deal | int, float]:
    """How often an episode has each round, given how often each round comes to each ending."""
    visits: dict[Deal | int, float] = collections.defaultdict(float)
    for deal in rounds.first_deals(rules):
        visits[deal] += 0.5
    for deal in sorted(endings, reverse=True):
        for end, share in zip(_endings(rules, deal), endings[deal].tolist(), strict=True):
            visits[end] += visits[deal] * share
    return visits


@notices.waiting("evaluating the policy")
def evaluate(
    agent: AgentLike,
    opponent: AgentLike = "builtin:greedy",
    rules: RulesLike = None,
    *,
    gamma: float = 1.0,
    skip_forced: bool = True,
    **options: Any,
) -> PolicyValues:
    """A policy's exact V, Q, occupancy and expected return, for two players at an endless deck.

    They are in the terms of `gym.make("Garbage-v0", opponent=opponent, skip_forced=skip_forced)`:
    its observations, actions, steps and rewards. An observation hides the discard beneath the top
    one, which a take uncovers, so `v` and `q` are means over that card, weighted by occupancy.

    Args:
        agent: Any agent with no memory, or its spec. It may return actions or probabilities.
        opponent: The agent that it plays, likewise.
        rules: Rules for two players with `endless_deck`: a `Rules`, a preset's name or a mapping.
            None gives the defaults, with an endless deck. Give a `size` of 5 or less.
        gamma: The discount for each step of the env, from 0 to 1.
        skip_forced: The env's keyword. Its default there is False.
        **options: Rule options that override `rules`.

    Raises:
        InputError: There is no exact answer for these rules or agents, or the rules allow more
            than 6,000,000 observations.
        AgentError: An agent raised, or gave something other than legal actions or probabilities.
    """
    gamma = checks.real("gamma", gamma, 0, 1)
    skip_forced = checks.boolean("skip_forced", skip_forced)
    _check_size(rules := rounds.solvable(rules, options, _USE_ESTIMATE))
    players = [strategies.memoryless(one, rules) for one in (agent, opponent)]
    solved = _solve_rounds(players, rules, gamma, skip_forced)
    deals = _deals(rules, {deal: one.endings for deal, one in solved.items()})
    fresh = _deals(rules, {deal: one.fresh_endings for deal, one in solved.items()})

    decisions = np.concatenate([one.decisions for one in solved.values()])
    order = _codes(decisions).argsort()
    probabilities = np.concatenate([one.probabilities for one in solved.values()])[order]
    q = np.concatenate([one.q for one in solved.values()])[order]
    occupancy = np.concatenate(
        [deals[deal] * one.visits + fresh[deal] * one.fresh_visits for deal, one in solved.items()]
    )[order]
    expected_return = float(sum(fresh[deal] * one.fresh_return for deal, one in solved.items()))
    v = np.vecdot(probabilities, q)
    observations, masks = rounds.shown(rules, decisions[order], observer=0)
    q[masks == 0] = np.nan
    env_kwargs = {"rules": rules, "opponent": opponent, "skip_forced": skip_forced}
    return PolicyValues(
        env_kwargs, expected_return, observations, masks, probabilities, v, q, occupancy
    )
