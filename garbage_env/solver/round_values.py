"""Policy evaluation in one round: from the round's graph to a row for each observation."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAWING,
    NO_CARD,
    OVER,
    PLACING_WILD,
    Array,
)
from garbage_env.solver import chains, graphs, rounds, strategies
from garbage_env.solver.graphs import ENDS, HOLDS_WILD, MUST_DRAW, UNSEEN, RoundGraph

ENDINGS = 4  # A graph's first nodes: by who finishes first, and whether the other follows.


class RoundValues(NamedTuple):
    """Visits are for one deal of this round. `fresh` ones come before any step of the learner's."""

    decisions: Array
    probabilities: Array
    q: Array
    visits: Array  # By row, discounted. A finished match has none, since no step follows it.
    fresh_visits: Array  # By row, of the finished matches alone.
    endings: Array  # Their discounted visits.
    fresh_endings: Array
    value: float  # Of the deal, for the step that it falls in.
    fresh_return: float  # From the episodes whose first observation is in this round.


class _Chain(NamedTuple):
    """The nodes that some play of the learner's can reach, numbered anew. The deal is the last."""

    nodes: Array  # The graph's numbers.
    bounds: Array  # Where each block starts.
    links: Any
    edges: Sequence[Array]


def _edges(graph: RoundGraph, players: Sequence[seats.Player]) -> Iterator[graphs.Edges]:
    for seat, player in enumerate(players):
        yield from graph.forced(seat, np.arange(ENDINGS).reshape(2, 2))
        strategy = strategies.tabulate(player, graph.rules, graph.deal, seat, graph.pairs)
        for edges in graph.chosen(seat, strategy):
            yield edges._replace(exist=edges.exist & ((edges.chances > 0) | (seat == 0)))


def _chain(graph: RoundGraph, players: Sequence[seats.Player]) -> _Chain:
    from scipy import sparse

    sources, actions, targets, chances = graphs.flattened(_edges(graph, players))
    links = sparse.csr_array((chances, (sources, targets)), shape=(graph.end, graph.end))
    reached = sparse.csgraph.breadth_first_order(links, graph.first, return_predecessors=False)
    inner = np.sort(reached[reached > graph.first])
    nodes = np.concatenate([np.arange(ENDINGS), inner, [graph.first]])
    numbers = np.full(graph.end, -1, np.int32)
    numbers[nodes] = np.arange(len(nodes))
    kept = numbers[sources] >= 0
    sources, targets, chances = numbers[sources[kept]], numbers[targets[kept]], chances[kept]
    links = sparse.csr_array((chances, (sources, targets)), shape=(len(nodes), len(nodes)))
    # Each move leaves less to play, so only the turns that play nothing stay in a block.
    left = graph.pairs["left"][graph.place_of(inner)[0]]
    starts = ENDINGS + np.unique(left, return_index=True)[1]
    bounds = np.array([0, *starts, len(nodes) - 1, len(nodes)])
    return _Chain(nodes, bounds, links, (sources, actions[kept], targets, chances))


def _steps(graph: RoundGraph, nodes: Array, skip_forced: bool) -> Array:
    """Whether the env asks the learner for an action at each of these nodes."""
    rows, movers, kinds, _ = graph.place_of(nodes)
    face_down = np.bitwise_count(graph.pairs["face_down"][rows, 0]).astype(int)
    choices = np.select(
        [kinds < UNSEEN, kinds == HOLDS_WILD, kinds == MUST_DRAW],
        [2, face_down, 1],
    )
    return (movers == 0) & (choices >= (2 if skip_forced else 1))


def _decisions(graph: RoundGraph, nodes: Array) -> tuple[Array, Array]:
    """The observations of these nodes, and each node's row among them."""
    kinds, columns = graph.place_of(nodes)[2:]
    hidden = np.where(kinds < UNSEEN, columns, 0)
    distinct, row_of = np.unique(nodes - hidden, return_inverse=True)
    rows, movers, kinds, columns = graph.place_of(distinct)
    phases = np.select([kinds == HOLDS_WILD, kinds == ENDS], [PLACING_WILD, OVER], DRAWING)
    tops = np.select([kinds < UNSEEN, columns < CARD_KINDS], [kinds, columns], NO_CARD)
    return rounds.decisions(graph.deal, graph.pairs["key"][rows], movers, phases, tops), row_of


def _shares(rows: Array, weights: Array) -> Array:
    """Each weight's share of its row's. Those of a row that has none at all are even."""
    weights = np.where(np.bincount(rows, weights)[rows] > 0, weights, 1)
    return weights / np.bincount(rows, weights)[rows]


def solve(
    graph: RoundGraph,
    players: Sequence[seats.Player],
    ending_values: Array,
    ends_match: Array,
    gamma: float,
    skip_forced: bool,
) -> RoundValues:
    """`ending_values` and `ends_match` have an entry for each of the graph's endings."""
    nodes, bounds, links, (sources, actions, targets, chances) = _chain(graph, players)
    is_step, is_over = np.zeros((2, len(nodes)), bool)
    is_step[ENDINGS:-1] = _steps(graph, nodes[ENDINGS:-1], skip_forced)
    is_over[sources[np.isin(targets, np.flatnonzero(ends_match))]] = True
    rewards, start = np.zeros((2, len(nodes)))
    rewards[:ENDINGS], start[-1] = ending_values, 1

    discounted = links.multiply(np.where(is_step, gamma, 1)[:, None]).tocsr()
    values = chains.values(discounted, bounds, rewards)
    visits = chains.visits(discounted, bounds, start)
    fresh = chains.visits(links.multiply(~is_step[:, None]).tocsr(), bounds, start)

    shown = np.flatnonzero(is_step | is_over)
    decisions, rows = _decisions(graph, nodes[shown])
    row_at, share_at = np.full(len(nodes), -1), np.zeros(len(nodes))
    row_at[shown], share_at[shown] = rows, _shares(rows, visits[shown])
    own = row_at[sources] >= 0
    cells = row_at[sources[own]], actions[own]
    probabilities, q = np.zeros((2, len(decisions), ACTIONS))
    probabilities[cells] = chances[own]
    np.add.at(q, cells, share_at[sources[own]] * values[targets[own]])
    return RoundValues(
        decisions,
        probabilities,
        q,
        visits=np.bincount(rows, (visits * is_step)[shown]),
        fresh_visits=np.bincount(rows, (fresh * is_over)[shown]),
        endings=visits[:ENDINGS].copy(),
        fresh_endings=fresh[:ENDINGS].copy(),
        value=values[-1],
        fresh_return=fresh[shown] @ (links @ values)[shown],
    )
