"""The neural value function: what an afterstate is worth under any rules.

An afterstate is a position whose mover has chosen, and is about to see a card.

The value network gives the *odds* of the round: who finishes first, and who follows in a last
turn. What the rules have already settled is not left to it. The odds, and each seat's chance
before the next round, make the chances of the match.
"""

import math
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.engine import turns
from garbage_env.kernel.layout import (
    CARD_KINDS,
    MAX_PLAYERS,
    NOBODY,
    NUMBER_BITS,
    OVER,
    ROUND_OVER,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits, dense
from garbage_env.kernel.support.jit import inner, shared
from garbage_env.kernel.values import features, unseen
from garbage_env.kernel.values.features import CARD_FEATURES, Duels, seat_after, seat_at
from garbage_env.kernel.values.positions import DIGITS, sizes_index

# The value network's outputs: for each place, its log-odds of finishing first and then those of
# each later seat to follow it; and the logarithm of the error in the mover's chance.
ERROR = MAX_PLAYERS * MAX_PLAYERS
# That output learns from one card ahead, and so misses a bias that the next positions share.
_LEAST_ERROR = 1e-3
# In rare positions it runs away, up to the whole stake. Play-outs there show this much at most.
_MOST_ERROR = 0.08
OPEN = -1.0  # In place of a chance that the rules have not settled.

EVALUATION = np.dtype(
    [
        ("chances", np.float64, MAX_PLAYERS),  # Of winning the match, by seat.
        ("errors", np.float64, MAX_PLAYERS),  # Their standard errors.
        # [seat, 0]: it finishes first. [seat, k]: that, and the k-th seat after it follows.
        ("odds", np.float64, (MAX_PLAYERS, MAX_PLAYERS)),
    ]
)
WORK = np.dtype(
    [
        ("known", np.float64, (MAX_PLAYERS, MAX_PLAYERS)),  # Like the outputs, as chances.
        ("shares", np.float64, MAX_PLAYERS),
        ("stakes", np.float64, MAX_PLAYERS),
        ("former_stakes", np.float64, MAX_PLAYERS),
        ("worst", np.float64, MAX_PLAYERS),
        ("best", np.float64, MAX_PLAYERS),
        ("evaluations", np.int64),  # How many are in use.
    ]
)


def luck_outputs_for(players: int, last_turn: bool) -> int:
    """How many of the luck network's outputs are needed, in whole blocks."""
    return dense.BLOCK * math.ceil(
        (players - 1 + players * last_turn) * CARD_FEATURES / dense.BLOCK
    )


class Network(NamedTuple):
    weights: Array
    widths: Array


class NeuralValueFunction(NamedTuple):
    """The last five are scratch space, so each thread needs its own."""

    duels: Duels
    value: Network
    luck: Network
    before_round: Array  # Match chances, by sizes, starter and seat.
    work: Array  # One WORK record.
    evaluations: Array
    games: Array
    activations: Array
    transpositions: Array


@inner
def _surely_finishes(game: Record, drawing: bool) -> bool:
    """Whether the mover has finished, or is one card short and can get no other."""
    seat = game.to_move
    enough, short = wide(game.accepts[seat]), bits.count(wide(game.face_down[seat]))
    if features.needs_numbers(game, seat):
        enough &= NUMBER_BITS
        short = bits.count(enough)
    if short != 1:
        return short == 0
    others = 0
    for card in range(CARD_KINDS):
        others |= game.pools[unseen.next_pool(game, drawing), card] * (~enough >> card & 1)
    return others == 0


@inner
def _settle(game: Record, drawing: bool, known: Array) -> bool:
    """Fill in what the rules have settled. Returns whether any of it is `OPEN`."""
    players, is_over = game.rules.players, game.phase in (OVER, ROUND_OVER)
    is_sure = not is_over and _surely_finishes(game, drawing)
    first = game.to_move if is_sure and game.finisher == NOBODY else wide(game.finisher)
    is_open = first == NOBODY
    for place in range(players):
        seat = seat_at(game, place)
        known[place, 0] = OPEN if first == NOBODY else seat == first
        goes_on = first in (NOBODY, seat) and features.gives_last_turns(game, seat)
        for steps in range(1, players):
            follower, chance = seat_after(game, seat, steps), OPEN if goes_on else 0.0
            if goes_on and seat == game.finisher:
                if game.accepts[follower] == 0 or (is_sure and follower == game.to_move):
                    chance, goes_on = 1.0, features.gives_last_turns(game, follower)
                elif is_over or place + steps < players:  # Its last turn is past.
                    chance = 0.0
            known[place, steps] = chance
            is_open |= chance == OPEN
    return is_open


@inner
def _fill_odds(game: Record, work: Record, activations: Array, outputs: int, odds: Array) -> None:
    players, total = game.rules.players, 0.0
    for place in range(players):
        work.shares[place] = work.known[place, 0]
        if work.known[place, 0] == OPEN:
            duel = activations[features.OF_TABLE + place * features.PER_PLACE + features.DUEL]
            log_odds = (
                activations[outputs + place * MAX_PLAYERS]
                - (place > 0) * duel / features.DUEL_SCALE
            )
            work.shares[place] = math.exp(min(max(log_odds, -60.0), 60.0))
        total += work.shares[place]
    for place in range(players):
        seat = seat_at(game, place)
        odds[seat, 0] = work.shares[place] / total
        for steps in range(1, players):
            follows = work.known[place, steps]
            if follows == OPEN:
                follows = 1 / (
                    1 + math.exp(min(-activations[outputs + place * MAX_PLAYERS + steps], 60.0))
                )
            odds[seat, steps] = odds[seat, 0] * follows


@shared
def find_stakes(before_round: Array, game: Record, first: int, followers: int, out: Array) -> None:
    """Each seat's chance once `first` has finished, and the seats a set of steps after it."""
    rules, index, winner = game.rules, sizes_index(game), NOBODY
    for steps in range(rules.players):
        seat = seat_after(game, first, steps)
        if winner == NOBODY and (followers << 1 | 1) >> steps & 1:
            index -= DIGITS[seat]
            winner = seat if turns.ends_match(rules.single_round, game.sizes[seat]) else NOBODY
    starter = turns.next_starter(rules.next_starter, rules.players, game.starter, first)
    for seat in range(rules.players):
        out[seat] = before_round[index, starter, seat] if winner == NOBODY else seat == winner


@inner
def _fill_chances(
    value_fn: NeuralValueFunction, game: Record, error: float, evaluation: Record
) -> None:
    players, work = game.rules.players, value_fn.work[0]
    for seat in range(players):
        evaluation.chances[seat], work.worst[seat], work.best[seat] = 0.0, 1.0, 0.0
    for first in range(players):
        odds = evaluation.odds[first]
        for followers in range(1 << (players - 1) * game.rules.last_turn):
            chance = odds[0]
            for steps in range(1, players if odds[0] > 0 and game.rules.last_turn else 0):
                follows = odds[steps] / odds[0]
                chance *= follows if followers >> (steps - 1) & 1 else 1 - follows
            if chance > 0:
                find_stakes(value_fn.before_round, game, first, followers, work.stakes)
                for seat in range(players):
                    evaluation.chances[seat] += chance * work.stakes[seat]
                    work.worst[seat] = min(work.worst[seat], work.stakes[seat])
                    work.best[seat] = max(work.best[seat], work.stakes[seat])
    for seat in range(players):  # Rounding must not blur a certain win or loss.
        evaluation.chances[seat] = min(
            max(evaluation.chances[seat], work.worst[seat]), work.best[seat]
        )
        evaluation.errors[seat] = error * (work.best[seat] - work.worst[seat])


@shared
def evaluate(value_fn: NeuralValueFunction, game: Record, drawing: bool) -> int:
    """Evaluate an afterstate, or a round that is over. Returns its row of `evaluations`."""
    work, outputs, error = value_fn.work[0], 0, 0.0
    evaluation = value_fn.evaluations[work.evaluations]
    if _settle(game, drawing, work.known):
        features.describe(value_fn.duels, game, drawing, value_fn.activations)
        outputs = dense.run(value_fn.value.weights, value_fn.value.widths, value_fn.activations)
        error = min(max(math.exp(value_fn.activations[outputs + ERROR]), _LEAST_ERROR), _MOST_ERROR)
    _fill_odds(game, work, value_fn.activations, outputs, evaluation.odds)
    _fill_chances(value_fn, game, error, evaluation)
    work.evaluations += 1
    return work.evaluations - 1
