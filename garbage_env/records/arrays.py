"""Records as arrays, for imitation and offline RL."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from garbage_env import notices
from garbage_env.errors import InputError, StateError, show
from garbage_env.game.game import Game
from garbage_env.game.observations import SIZE
from garbage_env.inputs import checks, limits, reading
from garbage_env.kernel.layout import ACTIONS, DRAW, MAX_PLAYERS, Array
from garbage_env.records.jsonl import read
from garbage_env.records.matches import Match, Replay


class _Columns(NamedTuple):
    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    dones: Array
    seats: Array
    matches: Array


class Transitions(_Columns):
    """A row per step, in the order played, seen by the seat that acted. It is a named tuple.

    `next_rows`, `next_observations` and `next_masks` follow each seat's own steps. They are made
    on first use. They and `probabilities` are no items of the tuple.

    Attributes:
        observations: `float32[rows, 152]`.
        masks: `int8[rows, 12]`.
        actions: The action that was played.
        rewards: What that seat earns up to its next row.
        dones: Whether this is that seat's last row of the match.
        seats: The seat that acted.
        matches: The match's number, counted from 0.
    """

    _probabilities: Array | None = None  # Only rows as they were loaded have them.

    @property
    def probabilities(self) -> Array:
        """`float64[rows]`: the probability that the seat gave its action, or NaN if unknown."""
        if self._probabilities is None:
            raise StateError(
                "only rows as they were loaded have probabilities; "
                "take them before you pick or shuffle rows"
            )
        return self._probabilities

    @functools.cached_property
    def next_rows(self) -> Array:
        """The number of the same seat's next row, or -1 where it is done."""
        if self._probabilities is None:
            raise StateError(
                "only rows as they were loaded know their next ones; "
                "take next_observations and next_masks before you pick or shuffle rows"
            )
        order = np.argsort(self.matches * MAX_PLAYERS + self.seats, kind="stable")
        following = np.empty_like(order)
        following[order] = np.roll(order, -1)
        return np.where(self.dones, -1, following)

    @functools.cached_property
    def next_observations(self) -> Array:
        """What the seat sees at its next row, or zeros where it is done."""
        found = self.observations[self.next_rows]
        found[self.dones] = 0
        return found

    @functools.cached_property
    def next_masks(self) -> Array:
        """Its mask there. Where it is done, that offers only a draw."""
        found = self.masks[self.next_rows]
        found[self.dones] = np.arange(ACTIONS) == DRAW
        return found


class Replayed(NamedTuple):
    match: Match
    rows: Transitions
    ending: Game  # The finished match.


def _replayed(match: Match, number: int, pays_rounds: bool, skip_forced: bool) -> Replayed:
    replay = Replay(match, pays_rounds)
    game, state, size = replay.game, replay.state, len(match.actions)
    observations, masks = np.empty((size, SIZE), np.float32), np.empty((size, ACTIONS), np.int8)
    seats, earned = np.empty(size, np.int64), np.empty((size, match.rules.players))
    for row, _ in enumerate(replay.steps()):
        seats[row], earned[row] = game.to_move, state.unpaid()
        observations[row], masks[row] = state.observe(game.to_move)
    has_choice = masks.sum(axis=1) > 1
    kept = np.flatnonzero(has_choice) if skip_forced else np.arange(size)
    rewards, dones = np.zeros(size, np.float32), np.zeros(size, bool)
    for seat, total in enumerate(state.unpaid()):
        if len(rows := kept[seats[kept] == seat]):
            rewards[rows] = np.diff([0, *earned[rows[1:], seat], total])
            dones[rows[-1]] = True
    columns = observations, masks, np.array(match.actions), rewards, dones, seats
    own = Transitions(*(column[kept] for column in (*columns, np.full(size, number))))
    stored = np.array(match.probabilities or np.nan, np.float64)  # None becomes NaN.
    own._probabilities = np.where(has_choice, stored, 1.0)[kept]
    return Replayed(match, own, game)


def _resize(columns: Sequence[Array], rows: int) -> None:
    # In place: joining parts at the end would hold every row twice.
    for column in columns:
        column.resize((rows, *column.shape[1:]), refcheck=False)


def _not_matches(given: object) -> InputError:
    return InputError(
        f"the source must be one record's path or some Match objects, not {show(given)}"
    )


def replayed(
    source: reading.PathLike | Iterable[Match], reward: str, skip_forced: bool
) -> Iterator[Replayed]:
    """Each match of a source, one at a time. The arguments are checked at once."""
    pays_rounds = checks.choice("reward", reward, ("match", "round")) == "round"
    skip_forced = checks.boolean("skip_forced", skip_forced)
    matches = read(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(matches, Iterable):
        raise _not_matches(source)

    def each() -> Iterator[Replayed]:
        number = -1
        for number, match in enumerate(matches):
            if not isinstance(match, Match):
                raise _not_matches(match)
            yield _replayed(match, number, pays_rounds, skip_forced)
        if number < 0:
            raise InputError("there are no matches to load")

    return each()


def _joined(matches: Iterator[Replayed], enough: float) -> Transitions | None:
    """The next matches, until they have `enough` rows. None if there is no match left."""
    columns, rows = list[Array](), 0
    for _, part, _ in matches:
        parts = *part, part.probabilities
        columns = columns or [column[:0].copy() for column in parts]
        start, rows = rows, rows + len(part.actions)
        if rows > limits.ARRAY_ROWS:
            raise InputError(
                f"match {part.matches[0] + 1:,} passes the limit of {limits.ARRAY_ROWS:,} rows; "
                "load the matches in parts, with load_pieces"
            )
        if rows > len(columns[0]):
            _resize(columns, rows + rows // 16)
        for column, values in zip(columns, parts, strict=True):
            column[start:rows] = values
        if rows >= enough:
            break
    if not columns:
        return None
    _resize(columns, rows)
    loaded = Transitions(*columns[:-1])
    loaded._probabilities = columns[-1]
    return loaded


@notices.waiting("replaying the matches")
def load_arrays(
    source: reading.PathLike | Iterable[Match], *, reward: str = "match", skip_forced: bool = False
) -> Transitions:
    """Recorded matches as arrays, for imitation and offline RL.

    A row takes 657 bytes, and 636 more once you use its next observation and mask. More than
    50 million rows are refused: `load_pieces` reads such a record.

    Args:
        source: A record's path, or some `Match` objects.
        reward: `"match"` pays at the end of the match, and `"round"` after each round.
        skip_forced: Leave out the steps that had one legal action.
    """
    return cast(Transitions, _joined(replayed(source, reward, skip_forced), math.inf))


def load_pieces(
    source: reading.PathLike | Iterable[Match],
    rows: int = 100_000,
    *,
    reward: str = "match",
    skip_forced: bool = False,
) -> Iterator[Transitions]:
    """`load_arrays`, a piece at a time, for a record that is too large to hold.

    A piece has whole matches, which keep their numbers in the source.

    Args:
        source: A record's path, or some `Match` objects.
        rows: A piece ends with the match that brings it to this many rows.
        reward: `"match"` pays at the end of the match, and `"round"` after each round.
        skip_forced: Leave out the steps that had one legal action.
    """
    enough = checks.integer("rows", rows, 1, limits.ARRAY_ROWS // 2)
    matches = replayed(source, reward, skip_forced)

    def each() -> Iterator[Transitions]:
        while (piece := _joined(matches, enough)) is not None:
            if len(piece.actions):  # The last matches may hold no choice.
                yield piece

    return each()
