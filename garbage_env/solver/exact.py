"""An agent's exact win rate and exploitability, for two players at an endless deck."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from garbage_env.agents import AgentLike, seats
from garbage_env.kernel.layout import CARD_KINDS, SLOTS
from garbage_env.kernel.values import best_response
from garbage_env.output import progress_bars
from garbage_env.rules import Rules, RulesLike
from garbage_env.solver import rounds, strategies
from garbage_env.solver.rounds import Deal


def _first_players_rate(
    players: Sequence[seats.Player | None], rules: Rules, progress: bool
) -> float:
    merging = strategies.merging_for(players, rules)
    columns, deck = max(map(strategies.columns_for, players)), np.divide(rules.deck, rules.cards)
    chances: dict[Deal | int, float] = {0: 1.0, 1: 0.0}
    pairs_at = functools.lru_cache(1)(lambda sizes: rounds.list_pairs(rules, sizes, merging))
    with progress_bars.bar(len(deals := rounds.every_deal(rules)), "round", progress) as bar:
        for deal in deals:
            pairs = pairs_at(deal.sizes)
            takes = np.empty((len(pairs), 2, CARD_KINDS))
            slots = np.empty((len(pairs), 2, columns, SLOTS))
            for seat, player in enumerate(players):
                strategy = strategies.tabulate(player, rules, deal, seat, pairs)
                takes[:, seat], slots[:, seat] = strategy
            endings = np.array(
                [[chances[end] for end in row] for row in rounds.endings(rules, deal)]
            )
            results = np.zeros((2, len(pairs), 2, columns))
            round_ = best_response.Round(pairs, takes, slots, deck, endings, *results)
            best_response.solve(round_)
            chances[deal] = best_response.before_deal(round_, deal.starter, rules.opening_discard)
            bar.update()
    return float(np.mean([chances[deal] for deal in rounds.first_deals(rules)]))


def win_rate(
    agent: AgentLike,
    opponent: AgentLike,
    rules: RulesLike = None,
    *,
    progress: bool = False,
    **options: Any,
) -> float:
    """An agent's exact share of the matches, where it has each of the two seats equally often.

    The built-in bots are judged at any size. Weights and other callables are asked about every
    position, so they go up to size 5, and must give one position the same answer each time: an
    agent that samples must return its probabilities.

    Args:
        agent: The agent to judge, or its spec.
        opponent: The agent that it plays, or its spec.
        rules: Rules for two players with `endless_deck`: a `Rules`, a preset's name or a mapping.
            None gives the defaults, with an endless deck.
        progress: Show a progress bar on stderr.
        **options: Rule options that override `rules`.

    Raises:
        InputError: There is no exact answer for these rules or agents.
        AgentError: An agent raised, or gave something other than legal actions or probabilities.
    """
    solved = rounds.solvable(rules, options)
    players = [strategies.seat(agent, solved), strategies.seat(opponent, solved)]
    return _first_players_rate(players, solved, progress)


def exploitability(
    agent: AgentLike, rules: RulesLike = None, *, progress: bool = False, **options: Any
) -> float:
    """The exact win rate of the best response to an agent, less one half. It is 0 for best play.

    It takes the same agents as `win_rate`, and raises the same errors.

    Args:
        agent: The agent to judge, or its spec.
        rules: Rules for two players with `endless_deck`: a `Rules`, a preset's name or a mapping.
            None gives the defaults, with an endless deck.
        progress: Show a progress bar on stderr.
        **options: Rule options that override `rules`.
    """
    solved = rounds.solvable(rules, options)
    win_chance = _first_players_rate([None, strategies.seat(agent, solved)], solved, progress)
    return max(win_chance - 0.5, 0.0)  # Rounding alone can make it less.
