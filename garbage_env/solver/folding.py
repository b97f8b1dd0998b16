"""Joins the graphs of a match's rounds, and folds away the nodes that are no states."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.errors import InputError, show
from garbage_env.kernel.layout import FIRST_SLOT, SLOTS, Array
from garbage_env.rules import Rules
from garbage_env.solver import graphs, rounds, strategies
from garbage_env.solver.graphs import HOLDS_WILD, UNSEEN, RoundGraph

MOST_PAIRS = 400_000  # Past this, building takes gigabytes.
_ROUNDING = 1e-6  # Of a float32 probability.
WON, LOST, _START, _FIRST_DEAL = range(4)  # Nodes. The first two are states, and their own codes.
# A state's code has these as its digits: both sizes, the starter, the mover, the node's kind, and
# the pair's key.
DIGITS = (SLOTS + 1, SLOTS + 1, 2, 2, graphs.KINDS, 1 << 4 * SLOTS)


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
        round_graphs.append(RoundGraph(rules, deal, pairs_at(deal.sizes), first, columns=1))
        if sum(len(graph.pairs) for graph in round_graphs) > MOST_PAIRS:
            raise InputError(
                f"this MDP would have over {MOST_PAIRS:,} pairs of tableaus; lower size, or set "
                "single_round=True"
            )
    return round_graphs


def _markov_strategy(opponent: seats.Player, graph: RoundGraph) -> strategies.Strategy:
    strategy = strategies.tabulate(opponent, graph.rules, graph.deal, 1, graph.pairs)
    asked = strategy.slots[:, strategies.can_show(graph.rules, strategy.slots.shape[1])]
    if np.abs(asked - asked[:, -1:]).max() > _ROUNDING:
        raise InputError(
            f"agent {show(opponent.name)} picks a wild's slot by the discard that shows. After a "
            "take that is a card which your observation lacks, so observations are no states of an "
            "MDP against it; solver.evaluate, win_rate and exploitability still take it"
        )
    return strategy._replace(slots=asked[:, -1:])


def _learners_edges(graph: RoundGraph, slots: int) -> Iterator[graphs.Edges]:
    """In the MDP's own actions, which count a wild's slot among those that are face down."""
    each = strategies.Strategy(takes=np.ones((1, 1)), slots=np.ones(1))
    draws, takes, places = graph.chosen(0, each)
    rank = np.cumsum(places.exist, axis=2) - 1
    yield draws._replace(chances=1.0)
    yield takes
    yield places._replace(actions=FIRST_SLOT + rank, exist=places.exist & (rank < slots))


def _edges(
    opponent: seats.Player, round_graphs: Sequence[RoundGraph], slots: int
) -> Iterator[graphs.Edges]:
    rules, ends = round_graphs[0].rules, np.array([WON, LOST])
    deals = {0: WON, 1: LOST} | {graph.deal: graph.first for graph in round_graphs}
    openings = np.array([deals[deal] for deal in rounds.first_deals(rules)])
    yield graphs.Edges(ends, 0, ends, 1.0)
    yield graphs.Edges(_START, 0, openings, 0.5)
    for graph in round_graphs:
        endings = np.array(
            [[deals[end] for end in row] for row in rounds.endings(rules, graph.deal)]
        )
        for seat in (0, 1):
            yield from graph.forced(seat, endings)
        yield from _learners_edges(graph, slots)
        yield from graph.chosen(1, _markov_strategy(opponent, graph))


def _states_in(graph: RoundGraph, reached: Array) -> tuple[Array, Array]:
    """The nodes where a card is about to be seen or the learner chooses, and their codes."""
    nodes = reached[slice(*reached.searchsorted([graph.first + 1, graph.end]))]
    rows, movers, kinds, _ = graph.place_of(nodes)
    places_wild = (kinds == HOLDS_WILD) & (graph.pairs["face_down"][rows, 0] != 0)
    kept = (kinds == UNSEEN) | ((movers == 0) & ((kinds < UNSEEN) | places_wild))
    digits = *graph.deal.sizes, graph.deal.starter, movers, kinds, graph.pairs["key"][rows]
    return nodes[kept], np.ravel_multi_index(digits, DIGITS)[kept]


def fold(rules: Rules, opponent: seats.Player, merging: int, slots: int) -> Folded:
    """The states that any play can come to. A wild may go on the first `slots` face-down slots."""
    from scipy import sparse

    round_graphs, width = _round_graphs(rules, merging), FIRST_SLOT + slots
    nodes, actions, targets, chances = graphs.flattened(_edges(opponent, round_graphs, slots))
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
