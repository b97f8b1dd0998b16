"""Lays a match against one opponent out as a graph, with a node for each card and choice."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import CARD_KINDS, DRAW, FIRST_SLOT, SLOTS, TAKE, WILD, Array
from garbage_env.kernel.support.bits import MASKS
from garbage_env.kernel.values import tableau_pairs
from garbage_env.kernel.values.best_response import ANY_SLOT
from garbage_env.rules import Rules
from garbage_env.solver import rounds, strategies
from garbage_env.solver.rounds import Deal

# A seat's nodes in one pair: one for each card that it may take, and these two.
UNSEEN, HOLDS_WILD, NODES = range(CARD_KINDS, CARD_KINDS + 3)


class Edges(NamedTuple):
    """Arrays that broadcast. A node where the learner has no choice has only action 0."""

    nodes: Array | int
    actions: Array | int
    targets: Array | int
    chances: Array | float
    exist: Array | bool = True  # An edge that the opponent could take, but never does, exists.


class RoundGraph:
    """One round, with the learner on seat 0. Its nodes are numbered from `first`, the deal's."""

    def __init__(self, rules: Rules, deal: Deal, pairs: Array, first: int) -> None:
        self.rules, self.deal, self.pairs, self.first = rules, deal, pairs, first
        self.end = first + 1 + len(pairs) * 2 * NODES
        self._rows = np.arange(len(pairs))[:, None]

    def node(self, rows: Array | int, seat: int, kind: Array | int) -> Array:
        return self.first + 1 + (np.asarray(rows) * 2 + seat) * NODES + kind

    def place_of(self, nodes: Array) -> tuple[Array, ...]:
        """The reverse of `node`."""
        return np.unravel_index(nodes - self.first - 1, (len(self.pairs), 2, NODES))

    def _accepts(self, seat: int) -> Array:
        return MASKS[self.pairs["accepts"][:, seat]] > 0

    def _face_down(self, seat: int) -> Array:
        return MASKS[self.pairs["face_down"][:, seat], :SLOTS] > 0

    def _playing(self, seat: int) -> Array:
        """By pair and card: where a playable card leads."""
        targets = np.repeat(self.node(self._rows, seat, HOLDS_WILD), CARD_KINDS, axis=1)
        kinds = np.where(self._face_down(seat), UNSEEN, HOLDS_WILD)
        targets[:, :SLOTS] = self.node(self.pairs["after_number"][:, seat], seat, kinds)
        return targets

    def _starting_turn(self, seat: int) -> Array:
        """By pair and discard."""
        kinds = np.where(self._accepts(seat), self.pairs["stands_for"], UNSEEN)
        return self.node(self._rows, seat, kinds)

    def _discarding(self, seat: int, endings: Array) -> Array:
        """By pair and card."""
        mine, theirs = self.pairs["has_finished"].T[[seat, 1 - seat]]
        ending = np.where(theirs, endings[1 - seat, mine], endings[seat, 0])
        goes_on = self.pairs["goes_on"][:, seat, None]
        return np.where(goes_on, self._starting_turn(1 - seat), ending[:, None])

    def _forced(self, seat: int, endings: Array) -> Iterator[Edges]:
        deck = np.divide(self.rules.deck, self.rules.cards)
        discards = self._discarding(seat, endings)
        cards = np.where(self._accepts(seat), self._playing(seat), discards)
        yield Edges(self.node(self._rows, seat, UNSEEN), 0, cards, deck, deck > 0)
        is_full = self.pairs["face_down"][:, seat] == 0
        yield Edges(
            self.node(self._rows[:, 0], seat, HOLDS_WILD), 0, discards[:, WILD], 1.0, is_full
        )
        if seat == self.deal.starter and self.rules.opening_discard:
            yield Edges(self.first, 0, self._starting_turn(seat)[-1], deck, deck > 0)
        elif seat == self.deal.starter:
            yield Edges(self.first, 0, self.node(len(self.pairs) - 1, seat, UNSEEN), 1.0)

    def _chosen(
        self, seat: int, actions: tuple, chances: tuple, on_offer: Array | bool = True
    ) -> Iterator[Edges]:
        """Each of `actions` and `chances` has a draw's, a take's and the slots'."""
        offered = strategies.offers(self.rules, self.deal, self.pairs, seat)
        offered &= self.pairs["stands_for"] == np.arange(CARD_KINDS)
        offers = self.node(self._rows, seat, np.arange(CARD_KINDS))
        yield Edges(offers, actions[0], self.node(self._rows, seat, UNSEEN), chances[0], offered)
        yield Edges(offers, actions[1], self._playing(seat), chances[1], offered)
        placed = self.pairs["after_wild"][:, seat]
        holds, targets = self.node(self._rows, seat, HOLDS_WILD), self.node(placed, seat, UNSEEN)
        yield Edges(
            holds, actions[2], targets, chances[2], (placed != tableau_pairs.NO_MOVE) & on_offer
        )

    def edges(
        self, opponent: strategies.Strategy, deals: Mapping[Deal | int, int], slots: int
    ) -> Iterator[Edges]:
        """`deals` has the nodes of later deals and of each seat's win. `slots` are on offer."""
        endings = np.array(
            [[deals[end] for end in row] for row in rounds.endings(self.rules, self.deal)]
        )
        for seat in (0, 1):
            yield from self._forced(seat, endings)
        rank = self._face_down(0).cumsum(axis=1) - 1
        yield from self._chosen(0, (DRAW, TAKE, FIRST_SLOT + rank), (1, 1, 1), rank < slots)
        theirs, slot = self._face_down(1), opponent.slots[:, -1:]
        evenly = 1 / theirs.sum(axis=1, keepdims=True).clip(1)
        shares = np.where(slot == ANY_SLOT, evenly, slot == np.arange(SLOTS))
        yield from self._chosen(1, (0, 0, 0), (1 - opponent.takes, opponent.takes, shares))
