"""Many games, each with one learner, stepped together. Both vector envs are built on it."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env import account, checks, limits, state, threads
from garbage_env.agents import seats
from garbage_env.cards import MASKS
from garbage_env.envs.memory import Recycler
from garbage_env.envs.setup import Setup
from garbage_env.envs.viewer import frame
from garbage_env.errors import IllegalActionError, InputError, StateError, show
from garbage_env.kernel import batch as kernel
from garbage_env.kernel import single
from garbage_env.kernel.layout import ACTIONS, DRAW, FORFEIT, NO_ACTION, NOBODY, Array
from garbage_env.observations import SIZE

_GAMES_WORTH_A_THREAD = 2048  # Waking a thread costs about half as much as stepping these.
_NO_OBSERVATIONS = np.empty((0, SIZE), np.float32)


class Step(NamedTuple):
    """New arrays, which the caller may keep."""

    observations: Array
    masks: Array
    rewards: Array
    ended: Array
    illegal: Array


class Batch:
    def __init__(self, setup: Setup, count: int, workers: int) -> None:
        self.setup = setup
        self.count = checks.integer("num_envs", count, 1, limits.ENVS)
        self._workers = checks.integer("workers", workers, 1, limits.WORKERS)
        self.games, self._piles = setup.allocate(self.count)
        self._opponents: Sequence[seats.Player] = setup.opponents
        self._calls_python = setup.calls_python
        self._rows = np.arange(self.count)
        self._no_actions = np.full(self.count, NO_ACTION)
        self._legal = np.zeros(self.count, np.int16)
        self._asked = np.full(self.count, NOBODY, np.int8)
        self._observations = Recycler((self.count, SIZE), np.float32)
        self._masks = Recycler((self.count, ACTIONS), np.int8)
        self._started = False

    def _require_reset(self) -> None:
        if not self._started:
            raise StateError("call reset() first")

    def vary(self, opponents: Sequence[seats.Player], picks: Array, sizes: Array) -> None:
        """Give each game its own opponents (indices, by other seat) and sizes. Reset next."""
        self._opponents, self._started = opponents, False
        self._calls_python = not all(player.is_compiled for player in opponents)
        players = self.setup.rules.players
        self.games["table"]["lineup"][:, 1:players] = np.take(seats.controllers(opponents), picks)
        self.games["rules"]["sizes"][:, :players] = sizes

    def _blank_step(self) -> Step:
        count = self.count
        return Step(
            self._observations.empty(),
            self._masks.empty(),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count, bool),
        )

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        kept = state.copy_games(self.games), self._piles.copy(), self._legal.copy()
        try:
            yield
        except BaseException:
            self.games, self._piles, self._legal = kept
            raise

    def _threads(self, games: int) -> int:
        return min(self._workers, games // _GAMES_WORTH_A_THREAD)

    def _advance(self, rows: Array, actions: Array, step: Step) -> None:
        """Step these games, asking Python's opponents until each is back with its learner."""

        def work(part: Array) -> int:
            return kernel.advance(
                self.games, self._piles, part, actions, *step[:-1], self._legal, self._asked
            )

        while sum(threads.split(work, rows, self._threads(len(rows)))):
            rows = rows[self._asked[rows] != NOBODY]
            actions = np.empty(self.count, np.int64)
            actions[rows] = seats.answer(
                self._opponents, self._asked[rows], step.observations[rows], step.masks[rows]
            )

    def reset(
        self,
        seeds: Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        chosen: Array | None = None,
    ) -> Step:
        """Deal the `chosen` games (by default all). A game with no seed goes on in its stream."""
        if chosen is not None:
            self._require_reset()
        rows = self._rows if chosen is None else np.flatnonzero(chosen)
        step = self._blank_step()
        with self._all_or_nothing():
            games, piles = self.games[rows], self._piles[rows]
            if seeds is not None:
                _reseed(games["table"], [seeds[row] for row in rows.tolist()])
            self.setup.deal(games, piles, options)
            games["table"]["stage"] = kernel.OPENING
            self.games[rows], self._piles[rows] = games, piles
            self._advance(rows, self._no_actions, step)
        for row in () if chosen is None else np.flatnonzero(np.logical_not(chosen)):
            learner = int(self.games["table"]["learner"][row])
            single.observe(self.games[row:], learner, step.observations[row], step.masks[row])
        self._started = True
        return step._replace(masks=self.masks())

    def _checked(self, actions: Any, illegal: Array) -> Array:
        """Actions that are safe for the kernel, with the illegal ones marked and dealt with."""
        try:
            given = np.asarray(actions)
        except ValueError:
            given = np.asarray(None)
        if given.dtype.kind not in "iu" or given.shape != (self.count,):
            raise IllegalActionError(
                f"actions must be integers of shape ({self.count},), "
                f"not {given.dtype} of shape {given.shape}"
            )
        actions = given.astype(np.int64)
        found = kernel.check(actions, self._legal, illegal)
        if found < 0:
            row = (((actions < 0) | (actions >= ACTIONS)) & ~self.waits_for_deal()).argmax()
            raise IllegalActionError(
                f"an action must be from 0 to {ACTIONS - 1}, not {given[row]} (env {row})"
            )
        if found:
            row = illegal.argmax()
            instead = self.setup.excuse(int(actions[row]), int(self._legal[row]), f" (env {row})")
            first_legal = MASKS[self._legal[illegal]].argmax(axis=1)
            actions[illegal] = FORFEIT if instead == FORFEIT else first_legal
        return actions

    def step(self, actions: Any, deals_at_once: bool) -> tuple[Step, Array]:
        """Step every game. One that ends is dealt again now, or else by its next step.

        The second result has the last observations of the games that were dealt now.
        """
        self._require_reset()
        step = self._blank_step()
        actions = self._checked(actions, step.illegal)
        with self._all_or_nothing() if self._calls_python else contextlib.nullcontext():
            self._advance(self._rows, actions, step)
            if not deals_at_once:
                return step, _NO_OBSERVATIONS
            final = step.observations[step.ended]
            self._advance(np.flatnonzero(step.ended), actions, step)
        return step, final

    def masks(self) -> Array:
        self._require_reset()
        return MASKS.take(np.where(self.waits_for_deal(), 1 << DRAW, self._legal), axis=0)

    def waits_for_deal(self) -> Array:
        return self._legal == kernel.ANY_ACTION

    def render(self, mode: str | None, rows: Sequence[int]) -> list[Any]:
        self._require_reset()
        return [frame(mode, account.view_of(self.games[row:])) for row in rows]


def _reseed(tables: Array, seeds: Sequence[int | None]) -> None:
    given = np.array([seed is not None for seed in seeds], bool)
    keys = [state.seed_key(seed) for seed in seeds if seed is not None]
    tables["seed"][given], tables["matches"][given] = np.array(keys, np.uint64), 0


def seeds_from(seed: Any, count: int) -> Sequence[int | None]:
    """One seed per game, as Gymnasium spreads them: from a number, or from a list."""
    if not isinstance(seed, list | tuple | np.ndarray):
        first = checks.integer("seed", seed, 0)
        return range(first, first + count)
    if len(seed) != count:
        raise InputError(f"give one seed or {count} seeds, not {show(seed)}")
    return list(seed)
