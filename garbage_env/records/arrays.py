"""Records as arrays, for imitation and offline RL."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from garbage_env import checks, reading
from garbage_env.errors import InputError
from garbage_env.kernel import single
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.observations import SIZE
from garbage_env.records.matches import Match, Replay
from garbage_env.records.streams import read


class Transitions(NamedTuple):
    """A row per step, in the order played, seen by the seat that acted.

    `rewards` has what that seat earns up to its next row. `dones` marks its last row of a match.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    dones: Array
    seats: Array
    matches: Array


def _transitions(match: Match, number: int, pays_rounds: bool, skip_forced: bool) -> Transitions:
    replay = Replay(match, pays_rounds)
    game, size = replay.game, len(match.actions)
    observations, masks = np.empty((size, SIZE), np.float32), np.empty((size, ACTIONS), np.int8)
    seats, earned = np.empty(size, np.int64), np.empty((size, match.rules.players))
    totals = game._games["table"]["unpaid"][0, : match.rules.players]
    for row, _ in enumerate(replay.steps()):
        seats[row], earned[row] = game.to_move, totals
        single.observe(game._games, game.to_move, observations[row], masks[row])
    kept = np.flatnonzero(masks.sum(axis=1) > 1) if skip_forced else np.arange(size)
    rewards, dones = np.zeros(size, np.float32), np.zeros(size, bool)
    for seat, total in enumerate(totals):
        if len(rows := kept[seats[kept] == seat]):
            rewards[rows] = np.diff([0, *earned[rows[1:], seat], total])
            dones[rows[-1]] = True
    columns = observations, masks, np.array(match.actions), rewards, dones, seats
    return Transitions(*(column[kept] for column in (*columns, np.full(size, number))))


def load_arrays(
    source: reading.PathLike | Iterable[Match], *, reward: str = "match", skip_forced: bool = False
) -> Transitions:
    """A file, or some matches, as arrays for imitation and offline RL. Keywords are the envs'."""
    pays_rounds = checks.choice("reward", reward, ("match", "round")) == "round"
    matches = read(source) if isinstance(source, str | os.PathLike) else source
    parts = [
        _transitions(one, number, pays_rounds, skip_forced) for number, one in enumerate(matches)
    ]
    if not parts:
        raise InputError("there are no matches to load")
    return Transitions(*map(np.concatenate, zip(*parts, strict=True)))
