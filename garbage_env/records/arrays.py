"""Records as arrays, for imitation and offline RL."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.game.observations import SIZE
from garbage_env.inputs import checks, limits, reading
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.records.jsonl import read
from garbage_env.records.matches import Match, Replay


class Transitions(NamedTuple):
    """A row per step, in the order played, seen by the seat that acted.

    Attributes:
        observations: `float32[rows, 152]`.
        masks: `int8[rows, 12]`.
        actions: The action that was played.
        rewards: What that seat earns up to its next row.
        dones: Whether this is that seat's last row of the match.
        seats: The seat that acted.
        matches: The match's number, counted from 0.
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
    game, state, size = replay.game, replay.state, len(match.actions)
    observations, masks = np.empty((size, SIZE), np.float32), np.empty((size, ACTIONS), np.int8)
    seats, earned = np.empty(size, np.int64), np.empty((size, match.rules.players))
    for row, _ in enumerate(replay.steps()):
        seats[row], earned[row] = game.to_move, state.unpaid()
        observations[row], masks[row] = state.observe(game.to_move)
    kept = np.flatnonzero(masks.sum(axis=1) > 1) if skip_forced else np.arange(size)
    rewards, dones = np.zeros(size, np.float32), np.zeros(size, bool)
    for seat, total in enumerate(state.unpaid()):
        if len(rows := kept[seats[kept] == seat]):
            rewards[rows] = np.diff([0, *earned[rows[1:], seat], total])
            dones[rows[-1]] = True
    columns = observations, masks, np.array(match.actions), rewards, dones, seats
    return Transitions(*(column[kept] for column in (*columns, np.full(size, number))))


def _resize(columns: Sequence[Array], rows: int) -> None:
    # In place: joining parts at the end would hold every row twice.
    for column in columns:
        column.resize((rows, *column.shape[1:]), refcheck=False)


def _not_matches(given: object) -> InputError:
    return InputError(
        f"load_arrays takes one record's path or some Match objects, not {show(given)}"
    )


def load_arrays(
    source: reading.PathLike | Iterable[Match], *, reward: str = "match", skip_forced: bool = False
) -> Transitions:
    """Recorded matches as arrays, for imitation and offline RL.

    A row takes 649 bytes. More than 50 million rows are refused: load such a record in parts.

    Args:
        source: A record's path, or some `Match` objects.
        reward: `"match"` pays at the end of the match, and `"round"` after each round.
        skip_forced: Leave out the steps that had one legal action.
    """
    pays_rounds = checks.choice("reward", reward, ("match", "round")) == "round"
    skip_forced = checks.boolean("skip_forced", skip_forced)
    matches = read(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(matches, Iterable):
        raise _not_matches(source)
    columns, rows = list[Array](), 0
    for number, match in enumerate(matches):
        if not isinstance(match, Match):
            raise _not_matches(match)
        part = _transitions(match, number, pays_rounds, skip_forced)
        columns = columns or [column[:0].copy() for column in part]
        start, rows = rows, rows + len(part.actions)
        if rows > limits.ARRAY_ROWS:
            raise InputError(
                f"match {number + 1:,} passes the limit of {limits.ARRAY_ROWS:,} rows; "
                "load the matches in parts, from records.read"
            )
        if rows > len(columns[0]):
            _resize(columns, rows + rows // 16)
        for column, values in zip(columns, part, strict=True):
            column[start:rows] = values
    if not columns:
        raise InputError("there are no matches to load")
    _resize(columns, rows)
    return Transitions(*columns)
