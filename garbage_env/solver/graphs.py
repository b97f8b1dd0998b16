"""Lays a round out as a graph, with a node for each card and choice."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAW,
    FIRST_SLOT,
    NO_CARD,
    SLOTS,
    TAKE,
    WILD,
    Array,
)
from garbage_env.kernel.support.bits import MASKS
from garbage_env.kernel.values.tableau_pairs import NO_MOVE
from garbage_env.rules import Rules
from garbage_env.solver import strategies
from garbage_env.solver.rounds import Deal

# A seat's kinds of node in one pair: one for each card that it may take, and then these. It is
# about to see a card, holds a wild, starts a turn with nothing to take, or has ended the round.
UNSEEN, HOLDS_WILD, MUST_DRAW, ENDS, KINDS = range(CARD_KINDS, CARD_KINDS + 5)
_CARDS = np.arange(CARD_KINDS)


class Edges(NamedTuple):
    """Arrays that broadcast, by pair, column, and card or slot. Actions are the env's."""

    nodes: Array | int
    actions: Array | int  # 0 where nobody chooses.
    targets: Array | int
    chances: Array | float
    exist: Array | bool = True  # An edge may exist and have no chance.


def flattened(edges: Iterable[Edges]) -> list[Array]:
    """The nodes, actions, targets and chances of those that exist."""
    parts = []
    for some in edges:
        *indices, chances, kept = np.broadcast_arrays(*some)
        parts.append([*(part[kept].astype(np.int32) for part in indices), chances[kept]])
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


class RoundGraph:
    """One round, with the learner on seat 0. Its nodes are numbered from `first`, the deal's.

    With `EVERY_COLUMN`, each node has a column: the top discard, or where that may be taken, the
    card beneath it. No card lies deeper, since a discard follows each take.
    """

    def __init__(self, rules: Rules, deal: Deal, pairs: Array, first: int, columns: int) -> None:
        self.rules, self.deal, self.pairs, self.first = rules, deal, pairs, first
        self._shape = len(pairs), 2, KINDS, columns
        self.end = first + 1 + len(pairs) * 2 * KINDS * columns
        self._rows, self._columns = (
            np.arange(len(pairs))[:, None, None],
            np.arange(columns)[:, None],
        )

    def _node(self, rows: Array | int, seat: int, kind: Array | int, column: Array | int) -> Array:
        columns = len(self._columns)
        place = (np.asarray(rows) * 2 + seat) * KINDS + kind
        return self.first + 1 + place * columns + column % columns

    def _each(self, seat: int, kind: Array | int) -> Array:
        return self._node(self._rows, seat, kind, self._columns)

    def place_of(self, nodes: Array) -> tuple[Array, ...]:
        """Each node's pair, seat, kind and column."""
        return np.unravel_index(nodes - self.first - 1, self._shape)

    def _field(self, name: str, seat: int) -> Array:
        return self.pairs[name][:, seat].reshape(len(self.pairs), 1, -1)

    def _members(self, name: str, seat: int) -> Array:
        return MASKS[self.pairs[name][:, seat, None]] > 0

    def _playing(self, seat: int) -> Array:
        """Where each playable card leads."""
        targets = np.repeat(self._each(seat, HOLDS_WILD), CARD_KINDS, axis=2)
        kinds = np.where(self._members("face_down", seat)[..., :SLOTS], UNSEEN, HOLDS_WILD)
        after = self._field("after_number", seat)
        targets[..., :SLOTS] = self._node(after, seat, kinds, self._columns)
        return targets

    def _starting_turn(self, seat: int) -> Array:
        """By the discard beneath, and the one on top."""
        offer = self._each(seat, self.pairs["stands_for"][:, None])
        must_draw = self._node(self._rows, seat, MUST_DRAW, _CARDS)
        return np.where(self._members("accepts", seat), offer, must_draw)

    def _discarding(self, seat: int) -> Array:
        ends = self._node(self._rows, seat, ENDS, _CARDS)
        return np.where(self._field("goes_on", seat), self._starting_turn(1 - seat), ends)

    def forced(self, seat: int, endings: Array) -> Iterator[Edges]:
        """`endings` has the next nodes, by who is first and by whether the other follows."""
        deck, discards = np.divide(self.rules.deck, self.rules.cards), self._discarding(seat)
        cards = np.where(self._members("accepts", seat), self._playing(seat), discards)
        yield Edges(self._each(seat, UNSEEN), 0, cards, deck, deck > 0)
        is_full = self._field("face_down", seat) == 0
        yield Edges(self._each(seat, HOLDS_WILD), 0, discards[..., WILD, None], 1.0, is_full)
        yield Edges(self._each(seat, MUST_DRAW), DRAW, self._each(seat, UNSEEN), 1.0)
        mine, theirs = (self._field("has_finished", one) for one in (seat, 1 - seat))
        ending = np.where(theirs, endings[1 - seat, mine], endings[seat, 0])
        yield Edges(self._each(seat, ENDS), 0, ending, 1.0, self._field("goes_on", seat) == 0)
        if seat == self.deal.starter and self.rules.opening_discard:
            yield Edges(self.first, 0, self._starting_turn(seat)[-1, NO_CARD], deck, deck > 0)
        elif seat == self.deal.starter:
            yield Edges(self.first, 0, self._each(seat, MUST_DRAW)[-1, NO_CARD], 1.0)

    def chosen(self, seat: int, strategy: strategies.Strategy) -> tuple[Edges, Edges, Edges]:
        """The seat's draws, its takes, and its slots for a wild."""
        offered = strategies.offers(self.rules, self.deal, self.pairs, seat)[:, None]
        offers, takes = self._each(seat, _CARDS), strategy.takes[:, None]
        drawn = self._node(self._rows, seat, UNSEEN, _CARDS)
        placed = self._field("after_wild", seat)
        return (
            Edges(offers, DRAW, drawn, 1 - takes, offered),
            Edges(offers, TAKE, self._playing(seat), takes, offered),
            Edges(
                self._each(seat, HOLDS_WILD),
                FIRST_SLOT + np.arange(SLOTS),
                self._node(placed, seat, UNSEEN, self._columns),
                strategy.slots,
                placed != NO_MOVE,
            ),
        )
