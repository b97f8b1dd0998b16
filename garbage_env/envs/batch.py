"""Many games, each with one learner, stepped together. Both vector envs are built on it."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.agents.recurrent import Question
from garbage_env.envs.lockstep import Lockstep, Step
from garbage_env.envs.setup import Setup, as_given, require_reset
from garbage_env.errors import InputError
from garbage_env.game.cards import MASKS
from garbage_env.game.observations import SIZE
from garbage_env.kernel.entries import batch as kernel
from garbage_env.kernel.layout import ASK_AGENT, DRAW, NOBODY, Array
from garbage_env.parallel import threads

_MOST_AGENTS = 128 - ASK_AGENT  # A controller is an int8.


class Endings(NamedTuple):
    """The games that ended and were dealt again in one step, and how they last looked."""

    rows: Array
    observations: Array
    masks: Array


_NO_ENDINGS = Endings(np.empty(0, int), np.empty((0, SIZE), np.float32), MASKS[:0])


class Batch(Lockstep):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._opponent_by_game: list[Any] | None = None  # As given, once some games have their own.
        if setup.max_episode_steps:
            self._lengths = np.zeros(self.count, np.int64)
            self._last_legal = np.zeros(self.count, np.int16)  # Of a game that waits for a deal.
        self._opponents: Sequence[seats.Player] = setup.opponents
        self._calls_python = setup.calls_python
        self._asked = np.full(self.count, NOBODY, np.int8)

    def opponents_given(self) -> list[Any]:
        """Each game's `opponent` setting."""
        return list(self._opponent_by_game or [self.setup.opponent] * self.count)

    def set_opponents(self, choices: Sequence[tuple[Any, Sequence[int]]]) -> None:
        """Seat each (opponent, rows) from those games' next deals. Matches in play keep theirs."""
        codes, given = self.state.controllers(), self.opponents_given()
        players = list(self._opponents)
        for opponent, _ in choices:
            players += self.setup.new_opponents(opponent)
        lineups = np.reshape(seats.controllers(players)[len(self._opponents) :], (len(choices), -1))
        for (opponent, rows), lineup in zip(choices, lineups, strict=True):
            codes[0, rows, 1:] = lineup
            opponent = as_given(opponent)
            for row in rows:
                given[row] = opponent
        asks = codes >= ASK_AGENT
        in_use, renumbered = np.unique(codes[asks], return_inverse=True)
        if len(in_use) > _MOST_AGENTS:
            raise InputError(
                f"a batch seats at most {_MOST_AGENTS} agents at once, beside the baseline bots"
            )
        codes[asks] = ASK_AGENT + renumbered
        self.state.set_controllers(codes)
        self._opponents = [players[code - ASK_AGENT] for code in in_use]
        self.state.ask_forced(seats.any_wants_forced(self._opponents))
        self._calls_python, self._opponent_by_game = bool(self._opponents), given

    def advance(self, rows: Array, actions: Array, step: Step) -> None:
        """Step these games, asking Python's opponents until each is back with its learner."""
        state, actions = self.state, self._left_to_play(rows, actions)

        def work(part: Array) -> int:
            return kernel.quick_advance.call(
                state.games,
                state.piles,
                state.rule_sets.packed,
                part,
                actions,
                *step[:4],
                self._legal,
                self._asked,
                self._is_last(step.observations),
            )

        while sum(threads.split(work, rows, self._threads(len(rows)))):
            rows = rows[self._asked[rows] != NOBODY]
            actions = np.empty(self.count, np.int64)
            actions[rows] = seats.answer(
                self._opponents,
                self._asked[rows],
                Question(state, rows, step.observations[rows], step.masks[rows]),
            ).actions
            actions = self._left_to_play(rows, actions)
        self.setup.shown(step.observations)

    def reset(
        self,
        seeds: Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        chosen: Array | None = None,
    ) -> Step:
        """Deal the `chosen` games (by default all). A game with no seed goes on in its series."""
        if chosen is not None:
            require_reset(self.state)
        rows = self._rows if chosen is None else np.flatnonzero(chosen)
        step = self._blank_step()
        with self._all_or_nothing():
            self._deal(rows, seeds, options)
            self.advance(rows, self._no_actions, step)
        if chosen is not None:
            self.state.show_learners(np.flatnonzero(~chosen), step.observations, step.masks)
            self.setup.shown(step.observations)
        if self.setup.max_episode_steps:
            self._lengths[rows] = 0
        return step._replace(masks=self.masks())

    def observations(self) -> Array:
        """What each learner sees now."""
        step = self._blank_step()
        self.state.show_learners(self._rows, step.observations, step.masks)
        return self.setup.shown(step.observations)

    def step(self, actions: Any, deals_at_once: bool) -> tuple[Step, Endings]:
        """Step every game. One that ends or is cut is dealt again now, or else by its next step."""
        require_reset(self.state)
        # An opponent in Python can fail in mid-step, and that must leave the last arrays whole.
        step, endings = self._blank_step(in_place=not self._calls_python), _NO_ENDINGS
        actions = self._checked(actions, step.illegal)
        limit = self.setup.max_episode_steps
        if limit:
            lengths = np.where(self.waits_for_deal(), 0, self._lengths + 1)
        with self._all_or_nothing() if self._calls_python else contextlib.nullcontext():
            self.advance(self._rows, actions, step)
            if limit:
                step.truncated[:] = lengths >= limit
                last_legal = self._cut_short(step.truncated)
            if deals_at_once:
                rows = np.flatnonzero(step.terminated | step.truncated)
                endings = Endings(rows, step.observations[rows], step.masks[rows])
                self.advance(rows, actions, step)
        if limit:
            lengths[endings.rows] = 0
            self._lengths, self._last_legal = lengths, last_legal
        return step, endings

    def _cut_short(self, chosen: Array) -> Array:
        """Make these games wait for a deal. Returns what each game offered before."""
        offered = np.where(self.waits_for_deal(), 1 << DRAW, self._legal)
        self.state.end_episodes(chosen)
        self._legal[chosen] = kernel.ANY_ACTION
        return offered

    def masks(self) -> Array:
        require_reset(self.state)
        at_the_end = self._last_legal if self.setup.max_episode_steps else 1 << DRAW
        return MASKS.take(np.where(self.waits_for_deal(), at_the_end, self._legal), axis=0)
