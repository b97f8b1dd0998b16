"""Rough winning chances for three and four players, which `lookahead` plays by.

A round is taken as a race. Each player has a curve: the chance of still playing after each turn,
given their own cards and those of the neighbour who discards to them. The curves are treated as
independent. Last turns are left out.
"""

from typing import NamedTuple

import numpy as np

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import (
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    NUMBER_BITS,
    SLOTS,
    WILD,
    WILD_BIT,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits
from garbage_env.kernel.support.jit import entry, inner, inner_sums, shared
from garbage_env.kernel.values import positions

MOVES_FIRST, MOVES_SECOND = range(2)
ABSENT = 0  # The curve of a player who never finishes.

WORK = np.dtype(
    [
        ("accepts", np.int64, MAX_PLAYERS),
        ("face_down", np.int64, MAX_PLAYERS),
        ("needs_numbers", np.int64, MAX_PLAYERS),
        ("curves", np.int64, MAX_PLAYERS),  # In the order of play, from the mover.
        ("shares", np.float64, MAX_PLAYERS),  # Likewise.
        ("round_wins", np.float64, MAX_PLAYERS),  # By seat.
    ]
)


class RaceGuide(NamedTuple):
    first_curves: Array  # By whether the first and the second to move need numbers, and by whose.
    curves: Array
    stakes: Array  # Match chances, by sizes, starter, the round's winner and seat.
    work: Array  # One WORK record, so a guide serves one thread.


@inner
def _load(game: Record, work: Record) -> None:
    for seat in range(game.rules.players):
        work.accepts[seat] = game.accepts[seat]
        work.face_down[seat] = bits.count(wide(game.face_down[seat]))
        work.needs_numbers[seat] = turns.needs_real_numbers(
            game.rules.wilds_finish, game.sizes[seat]
        )
        work.round_wins[seat] = 0.0


@inner_sums
def _run(curves: Array, work: Record) -> None:
    """Each runner's chance to finish first: how far their turns lower the chance that none has."""
    a, b, c, d = (
        curves[work.curves[0]],
        curves[work.curves[1]],
        curves[work.curves[2]],
        curves[work.curves[3]],
    )
    before = after_a = after_b = after_c = after_d = np.float32(0)
    for turn in range(len(a) - 1):
        before += a[turn] * b[turn] * c[turn] * d[turn]
        after_a += a[turn + 1] * b[turn] * c[turn] * d[turn]
        after_b += a[turn + 1] * b[turn + 1] * c[turn] * d[turn]
        after_c += a[turn + 1] * b[turn + 1] * c[turn + 1] * d[turn]
        after_d += a[turn + 1] * b[turn + 1] * c[turn + 1] * d[turn + 1]
    work.shares[0], work.shares[1] = before - after_a, after_a - after_b
    work.shares[2], work.shares[3] = after_b - after_c, after_c - after_d


@shared
def _add_race(guide: RaceGuide, players: int, mover: int, weight: float) -> None:
    """Add the round's chances where `mover` is about to see a fresh card."""
    work = guide.work[0]
    work.curves[MAX_PLAYERS - 1] = ABSENT
    first, second, whose = mover, (mover or players) - 1, MOVES_FIRST
    for place in range(players):
        at = positions.from_sets(
            work.accepts[first], work.accepts[second], work.face_down[first], work.face_down[second]
        )
        start = guide.first_curves[work.needs_numbers[first], work.needs_numbers[second], whose]
        work.curves[place] = start + positions.row_of(at)
        first = second if place else mover
        second, whose = turns.next_seat(players, first), MOVES_SECOND
    _run(guide.curves, work)
    weight /= max(work.shares[0] + work.shares[1] + work.shares[2] + work.shares[3], 1e-9)
    for place in range(players):
        work.round_wins[mover] += weight * work.shares[place]
        mover = turns.next_seat(players, mover)


@inner
def _play(work: Record, seat: int, card: int, wilds_bounce: bool) -> None:
    numbers = work.accepts[seat] & NUMBER_BITS & ~(1 << card)
    if card == WILD and not wilds_bounce:
        numbers &= numbers - 1
    work.face_down[seat] = max(work.face_down[seat] - 1, 0)
    if work.face_down[seat]:
        work.accepts[seat] = numbers | WILD_BIT
    else:
        work.accepts[seat] = numbers * work.needs_numbers[seat]


@inner
def _add_holding(guide: RaceGuide, game: Record, card: int, weight: float) -> None:
    """Add the round's chances where the mover holds `card`, or for NO_CARD is about to."""
    work, players, seat = guide.work[0], game.rules.players, game.to_move
    if game.finisher != NOBODY or work.accepts[seat] == 0:
        work.round_wins[seat if game.finisher == NOBODY else wide(game.finisher)] += weight
        return
    plays = card != NO_CARD and (work.accepts[seat] >> card) & 1 == 1
    if card != NO_CARD and not plays:
        seat = turns.next_seat(players, seat)
        plays = (work.accepts[seat] >> card) & 1 and not (card == WILD and work.needs_numbers[seat])
    accepts, face_down = work.accepts[seat], work.face_down[seat]
    if plays:
        _play(work, seat, card, game.rules.wilds_bounce)
    if work.accepts[seat] == 0:
        work.round_wins[seat] += weight
    else:
        discards_wild = plays and face_down == 0
        _add_race(guide, players, turns.next_seat(players, seat) if discards_wild else seat, weight)
    work.accepts[seat], work.face_down[seat] = accepts, face_down


@inner
def _match_chance(guide: RaceGuide, game: Record, seat: int) -> float:
    stakes, chance = guide.stakes[positions.sizes_index(game), game.starter], 0.0
    for winner in range(game.rules.players):
        chance += guide.work[0].round_wins[winner] * stakes[winner, seat]
    return chance


@shared
def holding(guide: RaceGuide, game: Record, card: int, seat: int) -> float:
    _load(game, guide.work[0])
    _add_holding(guide, game, card, 1.0)
    return _match_chance(guide, game, seat)


@entry
def fill_stakes(guide: RaceGuide, games: Array, before_round: Array) -> None:
    """Fill the stakes and the match chances `before_round[sizes, starter, seat]`, small first."""
    game = games[0]
    players, rules = game.rules.players, game.rules
    game.finisher = NOBODY
    for index in range(len(before_round)):
        for seat in range(players):
            game.sizes[seat] = index // positions.DIGITS[seat] % SLOTS + 1
            game.face_down[seat] = (1 << game.sizes[seat]) - 1
            turns.update_accepts(game, seat)
        for starter in range(players):
            game.starter = game.to_move = starter
            for winner in range(players):
                following = turns.next_starter(rules.next_starter, players, starter, winner)
                for seat in range(players):
                    stake = 1.0 * (seat == winner)
                    if not turns.ends_match(rules.single_round, game.sizes[winner]):
                        stake = before_round[index - positions.DIGITS[winner], following, seat]
                    guide.stakes[index, starter, winner, seat] = stake
            for seat in range(players):
                before_round[index, starter, seat] = holding(guide, game, NO_CARD, seat)
