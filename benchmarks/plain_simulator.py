"""The yardstick for the arena: the default rules as one would first write them in Numba.

It plays greedy against greedy, shuffles the whole deck for each round, and reports only a winner.
"""

import numba
import numpy as np

from garbage_env.bench import Workload

GARBAGE, WILD = 10, 11
FACE_DOWN, HAS_WILD, HAS_NUMBER = range(3)


@numba.njit
def _shuffle(cards: np.ndarray) -> None:
    for last in range(len(cards) - 1, 0, -1):
        other = int(np.random.random() * (last + 1))  # noqa: NPY002 (Numba's own generator)
        cards[last], cards[other] = cards[other], cards[last]


@numba.njit
def _slot_for(card: int, slots: np.ndarray, size: int) -> int:
    if card != WILD:
        return card if card < size and slots[card] != HAS_NUMBER else -1
    for slot in range(size):
        if slots[slot] == FACE_DOWN:
            return slot
    return -1


@numba.njit
def _round(deck: np.ndarray, sizes: np.ndarray, seat: int) -> int:
    _shuffle(deck)
    cards, slots = deck[:20].copy().reshape(2, 10), np.zeros((2, 10), np.int8)
    cards[1, : sizes[1]] = deck[sizes[0] : sizes.sum()]
    stock, discards, missing = deck[sizes.sum() :].copy(), np.empty_like(deck), sizes.copy()
    left, discarded = len(stock), 0
    while True:
        if discarded and _slot_for(discards[discarded - 1], slots[seat], sizes[seat]) >= 0:
            discarded -= 1
            hand = discards[discarded]
        else:
            if not left:
                stock, left = discards[: discarded - 1].copy(), discarded - 1
                _shuffle(stock)
                discards[0], discarded = discards[left], 1
            left -= 1
            hand = stock[left]
        while True:
            slot = _slot_for(hand, slots[seat], sizes[seat])
            if slot < 0:
                break
            slots[seat, slot] = HAS_WILD if hand == WILD else HAS_NUMBER
            missing[seat] -= hand != WILD
            hand, cards[seat, slot] = cards[seat, slot], hand
        if not missing[seat]:
            return seat
        discards[discarded] = hand
        discarded, seat = discarded + 1, 1 - seat


@numba.njit
def first_seat_wins(matches: int) -> int:
    deck = np.array([card for card in range(10) for _ in range(8)] + [GARBAGE] * 16 + [WILD] * 8)
    wins = 0
    for _ in range(matches):
        sizes, seat = np.array([10, 10]), 0
        while sizes[seat]:
            seat = _round(deck, sizes, seat)
            sizes[seat] -= 1
        wins += seat == 0
    return wins


def workload(matches: int = 2000) -> Workload:
    def work() -> int:
        first_seat_wins(matches)
        return matches

    return work
