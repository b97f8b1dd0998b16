"""Seat 0's exact chances in one round at an endless deck, by its strategy or a best response.

While a player places a wild it sees the discard beneath, and an agent may choose by that. So the
chances are by pair, seat and that card: its *column*. The last column is for no discard, and is
the only one if neither agent cares.
"""

from typing import NamedTuple

from garbage_env.kernel.layout import CARD_KINDS, NO_CARD, SLOTS, WILD, Array, Record
from garbage_env.kernel.support.jit import entry, inner

BEST = -1.0  # In place of a chance to take, or of each slot's.
_ROUNDING, _MOST_STEPS = 4e-16, 60


class Round(NamedTuple):
    pairs: Array  # The moves lead to earlier rows, and the deal is the last.
    takes: Array  # The chance to take, by pair, seat and discard. BEST is for seat 0 alone.
    slots: Array  # The chance to get a wild, by pair, seat, column and slot.
    deck: Array  # Each card's chance.
    endings: Array  # By who is first, and by whether the other follows.
    # These are filled in: a card is about to be seen, and a wild is in hand.
    unseen: Array
    with_wild: Array


@inner
def _playing(round_: Round, row: int, seat: int, column: int, card: int) -> float:
    if card == WILD:
        return round_.with_wild[row, seat, column]
    pair = round_.pairs[row]
    after = pair.after_number[seat, card]
    if pair.face_down[seat] >> card & 1:
        return round_.unseen[after, seat, column]
    return round_.with_wild[after, seat, column]


@inner
def _starting_turn(round_: Round, row: int, seat: int, beneath: int, top: int) -> float:
    drawn = round_.unseen[row, seat, top if round_.unseen.shape[2] > 1 else 0]
    if not round_.pairs[row].accepts[seat] >> top & 1:
        return drawn
    taken, takes = _playing(round_, row, seat, beneath, top), round_.takes[row, seat, top]
    return max(taken, drawn) if takes == BEST else drawn + takes * (taken - drawn)


@inner
def _discarding(round_: Round, row: int, seat: int, column: int, card: int) -> float:
    pair = round_.pairs[row]
    if pair.goes_on[seat]:
        return _starting_turn(round_, row, 1 - seat, column, card)
    if pair.has_finished[1 - seat]:
        return round_.endings[1 - seat, int(pair.has_finished[seat])]
    return round_.endings[seat, 0]


@inner
def _placing_wild(round_: Round, row: int, seat: int, column: int) -> float:
    pair, shares = round_.pairs[row], round_.slots[row, seat, column]
    mean = best = 0.0
    for slot in range(SLOTS):
        if pair.face_down[seat] >> slot & 1:
            chance = round_.unseen[pair.after_wild[seat, slot], seat, column]
            mean, best = mean + shares[slot] * chance, max(best, chance)
    return best if shares[0] == BEST else mean


@inner
def _fill_unseen(round_: Round, row: int, seat: int) -> None:
    accepts = round_.pairs[row].accepts[seat]
    for column in range(round_.unseen.shape[2]):
        chance = 0.0
        for card in range(CARD_KINDS):
            if accepts >> card & 1:
                chance += round_.deck[card] * _playing(round_, row, seat, column, card)
            else:
                chance += round_.deck[card] * _discarding(round_, row, seat, column, card)
        round_.unseen[row, seat, column] = chance


@inner
def _solve_turns(round_: Round, row: int) -> None:
    """A turn that plays nothing keeps the pair, so the seats' chances lean on each other.

    Seat 1's strategy is fixed, so it adds one number to all of seat 0's columns. The secant method
    finds that number, and exactly, since the chances are piecewise linear in it.
    """
    mine = round_.unseen[row, 0]
    _fill_unseen(round_, row, 0)
    last_guess = last_gap = 0.0
    for step in range(_MOST_STEPS):
        guess = mine[0]
        _fill_unseen(round_, row, 1)
        _fill_unseen(round_, row, 0)
        gap = mine[0] - guess
        if abs(gap) < _ROUNDING:
            return
        if step and gap != last_gap:
            jump = guess - gap * (guess - last_guess) / (gap - last_gap) - mine[0]
            for column in range(len(mine)):
                mine[column] += jump
        last_guess, last_gap = guess, gap


@inner
def _places_wild(round_: Round, pair: Record, seat: int) -> bool:
    return pair.face_down[seat] != 0 and round_.deck[WILD] > 0


@entry
def solve(round_: Round) -> None:
    """Fill in the chances, which are zeros."""
    for row, pair in enumerate(round_.pairs):
        for seat in range(2):
            for column in range(round_.unseen.shape[2] * _places_wild(round_, pair, seat)):
                round_.with_wild[row, seat, column] = _placing_wild(round_, row, seat, column)
        _solve_turns(round_, row)
        for seat in range(2):
            for column in range(round_.unseen.shape[2] * (pair.face_down[seat] == 0)):
                round_.with_wild[row, seat, column] = _discarding(round_, row, seat, column, WILD)


@entry
def before_deal(round_: Round, starter: int, opening_discard: bool) -> float:
    deal, chance = len(round_.pairs) - 1, 0.0
    if not opening_discard:
        return round_.unseen[deal, starter, NO_CARD]
    for card in range(CARD_KINDS):
        chance += round_.deck[card] * _starting_turn(round_, deal, starter, NO_CARD, card)
    return chance
