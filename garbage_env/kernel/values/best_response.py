"""Seat 0's exact chances in one round at an endless deck, by its own strategy or by the best reply.

While a player places a wild it sees the discard beneath, and an agent may choose by that. So the
chances are by layout, seat and that card: its *column*. The last column is for no discard, and is
the only one if neither agent cares.
"""

from typing import NamedTuple

from garbage_env.kernel.layout import CARD_KINDS, NO_CARD, SLOTS, WILD, Array, Record, wide
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import entry, inner

BEST, ANY_SLOT = -2, -1  # In place of a chance to take, or of a slot.
_ROUNDING, _MOST_STEPS = 4e-16, 60


class Round(NamedTuple):
    layouts: Array  # The moves lead to earlier rows, and the deal is the last.
    takes: Array  # The chance to take, by layout, seat and discard. BEST is for seat 0 alone.
    slots: Array  # For a wild, by layout, seat and column.
    deck: Array  # Each card's chance.
    endings: Array  # By who is first, and by whether the other follows.
    # These are filled in: a card is about to be seen, and a wild is in hand.
    unseen: Array
    with_wild: Array


@inner
def _playing(this: Round, row: int, seat: int, column: int, card: int) -> float:
    if card == WILD:
        return this.with_wild[row, seat, column]
    layout = this.layouts[row]
    after = layout.after_number[seat, card]
    if layout.face_down[seat] >> card & 1:
        return this.unseen[after, seat, column]
    return this.with_wild[after, seat, column]


@inner
def _starting_turn(this: Round, row: int, seat: int, beneath: int, top: int) -> float:
    drawn = this.unseen[row, seat, top if this.unseen.shape[2] > 1 else 0]
    if not this.layouts[row].accepts[seat] >> top & 1:
        return drawn
    taken, takes = _playing(this, row, seat, beneath, top), this.takes[row, seat, top]
    return max(taken, drawn) if takes == BEST else drawn + takes * (taken - drawn)


@inner
def _discarding(this: Round, row: int, seat: int, column: int, card: int) -> float:
    layout = this.layouts[row]
    if layout.goes_on[seat]:
        return _starting_turn(this, row, 1 - seat, column, card)
    if layout.has_finished[1 - seat]:
        return this.endings[1 - seat, int(layout.has_finished[seat])]
    return this.endings[seat, 0]


@inner
def _placing_wild(this: Round, row: int, seat: int, column: int) -> float:
    layout, slot = this.layouts[row], this.slots[row, seat, column]
    if slot >= 0:
        return this.unseen[layout.after_wild[seat, slot], seat, column]
    total = best = 0.0
    for slot in range(SLOTS):
        if layout.face_down[seat] >> slot & 1:
            chance = this.unseen[layout.after_wild[seat, slot], seat, column]
            total, best = total + chance, max(best, chance)
    is_best = this.slots[row, seat, column] == BEST
    return best if is_best else total / bits.count(wide(layout.face_down[seat]))


@inner
def _fill_unseen(this: Round, row: int, seat: int) -> None:
    accepts = this.layouts[row].accepts[seat]
    for column in range(this.unseen.shape[2]):
        chance = 0.0
        for card in range(CARD_KINDS):
            if accepts >> card & 1:
                chance += this.deck[card] * _playing(this, row, seat, column, card)
            else:
                chance += this.deck[card] * _discarding(this, row, seat, column, card)
        this.unseen[row, seat, column] = chance


@inner
def _solve_turns(this: Round, row: int) -> None:
    """A turn that plays nothing keeps the layout, so the seats' chances lean on each other.

    Seat 1's strategy is fixed, so it adds one number to all of seat 0's columns. The secant method
    finds that number, and exactly, since the chances are piecewise linear in it.
    """
    mine = this.unseen[row, 0]
    _fill_unseen(this, row, 0)
    last_guess = last_gap = 0.0
    for step in range(_MOST_STEPS):
        guess = mine[0]
        _fill_unseen(this, row, 1)
        _fill_unseen(this, row, 0)
        gap = mine[0] - guess
        if abs(gap) < _ROUNDING:
            return
        if step and gap != last_gap:
            jump = guess - gap * (guess - last_guess) / (gap - last_gap) - mine[0]
            for column in range(len(mine)):
                mine[column] += jump
        last_guess, last_gap = guess, gap


@inner
def _places_wild(this: Round, layout: Record, seat: int) -> bool:
    return layout.face_down[seat] != 0 and this.deck[WILD] > 0


@entry
def solve(this: Round) -> None:
    """Fill in the chances, which are zeros."""
    for row, layout in enumerate(this.layouts):
        for seat in range(2):
            for column in range(this.unseen.shape[2] * _places_wild(this, layout, seat)):
                this.with_wild[row, seat, column] = _placing_wild(this, row, seat, column)
        _solve_turns(this, row)
        for seat in range(2):
            for column in range(this.unseen.shape[2] * (layout.face_down[seat] == 0)):
                this.with_wild[row, seat, column] = _discarding(this, row, seat, column, WILD)


@entry
def before_deal(this: Round, starter: int, opening_discard: bool) -> float:
    deal, chance = len(this.layouts) - 1, 0.0
    if not opening_discard:
        return this.unseen[deal, starter, NO_CARD]
    for card in range(CARD_KINDS):
        chance += this.deck[card] * _starting_turn(this, deal, starter, NO_CARD, card)
    return chance
