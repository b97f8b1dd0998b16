"""Joins the graphs of a match's rounds, and folds away the nodes that are no states."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.errors import InputError, show
from garbage_env.kernel.layout import FIRST_SLOT, SLOTS, Array
from garbage_env.rules import Rules
from garbage_env.solver import graphs, rounds, strategies
from garbage_env.solver.graphs import HOLDS_WILD, UNSEEN, RoundGraph

MOST_PAIRS = 400_000  # Past this, building takes gigabytes.
WON, LOST, _START, _FIRST_DEAL = range(4)  # Nodes. The first two are states, and their own codes.
# A state's code has these as its digits: both sizes, the starter, the mover, the node's kind, and
# the pair's key.
DIGITS = (SLOTS + 1, SLOTS + 1, 2, 2, graphs.NODES, 1 << 4 * SLOTS)


class Folded(NamedTuple):
    codes: Array  # Of the states, in rising order.
    transitions: Any
    legal: Array
    start: Array


def _round_graphs(rules: Rules, merging: int) -> list[RoundGraph]:
    pairs_at = functools.cache(lambda sizes: rounds.list_pairs(rules, sizes, merging))
    round_graphs: list[RoundGraph] = []
    for deal in rounds.every_deal(rules):
        first = round_graphs[-1].end if round_graphs else _FIRST_DEAL
        round_graphs.append(RoundGraph(rules, deal, pairs_at(deal.sizes), first))
        if sum(len(graph.pairs) for graph in round_graphs) > MOST_PAIRS:
            raise InputError(
                f"this MDP would have over {MOST_PAIRS:,} pairs of tableaus; lower size, or set "
                "single_round=True"
            )
    return round_graphs


def _markov_strategy(opponent: seats.Player, graph: RoundGraph) -> strategies.Strategy:
    strategy = strategies.tabulate(opponent, graph.rules, graph.deal, 1, graph.pairs)
    asked = strategy.slots[:, np.append(graph.rules.deck, 1)[-strategy.slots.shape[1] :] > 0]
    if (asked != asked[:, -1:]).any():
        raise InputError(
            f"agent {show(opponent.name)} picks a wild's slot by the discard that shows. After a "
            "take that is a card which your observation lacks, so observations are no states of an "
            "MDP against it; solver.win_rate and solver.exploitability still judge it"
        )
    return strategy


def _edges(opponent: seats.Player, round_graphs: Sequence[RoundGraph], slots: int) -> list[Array]:
    deals = {0: WON, 1: LOST} | {graph.deal: graph.first for graph in round_graphs}
    openings = np.array([deals[deal] for deal in rounds.first_deals(round_graphs[0].rules)])
    ends = np.array([WON, LOST])
    parts = []

    def add(edges: graphs.Edges) -> None:
        *indices, chances, kept = np.broadcast_arrays(*edges)
        parts.append([*(part[kept].astype(np.int32) for part in indices), chances[kept]])

    add(graphs.Edges(ends, 0, ends, 1.0))
    add(graphs.Edges(_START, 0, openings, 0.5))
    for graph in round_graphs:
        for edges in graph.edges(_markov_strategy(opponent, graph), deals, slots):
            add(edges)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _states_in(graph: RoundGraph, reached: Array) -> tuple[Array, Array]:
    """The nodes where a card is about to be seen or the learner chooses, and their codes."""
    nodes = reached[slice(*reached.searchsorted([graph.first + 1, graph.end]))]
    rows, movers, kinds = graph.place_of(nodes)
    has_choice = (kinds != HOLDS_WILD) | (graph.pairs["face_down"][rows, 0] != 0)
    kept = (kinds == UNSEEN) | ((movers == 0) & has_choice)
    digits = *graph.deal.sizes, graph.deal.starter, movers, kinds, graph.pairs["key"][rows]
    return nodes[kept], np.ravel_multi_index(digits, DIGITS)[kept]


def fold(rules: Rules, opponent: seats.Player, merging: int, slots: int) -> Folded:
    """The states that any play can come to. A wild may go on the first `slots` face-down slots."""
    from scipy import sparse

    round_graphs, width = _round_graphs(rules, merging), FIRST_SLOT + slots
    nodes, actions, targets, chances = _edges(opponent, round_graphs, slots)
    count = round_graphs[-1].end
    links = sparse.csr_array((chances, (nodes, targets)), shape=(count, count))
    reached = np.sort(sparse.csgraph.breadth_first_order(links, _START, return_predecessors=False))
    links.eliminate_zeros()
    parts = [([WON, LOST], [WON, LOST]), *(_states_in(graph, reached) for graph in round_graphs)]
    states, codes = map(np.concatenate, zip(*parts, strict=True))
    states = states[codes.argsort()]
    state_at = np.full(count, -1, np.int32)
    state_at[states] = np.arange(len(states))

    # From each node, the state that comes first. A state comes before all that it leads to.
    onwards = sparse.diags(1.0 * (state_at < 0), format="csr") @ links
    arrivals = passing = sparse.csr_array(
        (np.ones(len(states)), (states, state_at[states])), shape=(count, len(states))
    )
    while (passing := onwards @ passing).nnz:
        arrivals = arrivals + passing

    own = state_at[nodes] >= 0
    rows = state_at[nodes[own]] * width + actions[own]
    steps = sparse.csr_array((chances[own], (rows, targets[own])), (len(states) * width, count))
    legal = (np.diff(steps.indptr) > 0).reshape(-1, width)
    played = np.where(legal, np.arange(width), legal.argmax(axis=1)[:, None])
    transitions = (steps @ arrivals)[(np.arange(len(states))[:, None] * width + played).ravel()]
    return Folded(np.sort(codes), transitions, legal, arrivals[[_START]].toarray()[0])
