"""Tracks the seats of an agent that has recurrent state, or that takes "recent" observations."""

from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents.ids import IdRange
from garbage_env.game.state import State
from garbage_env.game.unpickling import OwnsArrays
from garbage_env.kernel.entries import recurrent
from garbage_env.kernel.layout import Array

_LAST_CALL = np.iinfo(np.int32).max


class Question(NamedTuple):
    """Some games that wait for an agent, with the full observation and mask of each mover."""

    state: State
    rows: Array
    observations: Array
    masks: Array

    def part(self, chosen: Array) -> "Question":
        return Question(self.state, *(column[chosen] for column in self[1:]))


class RecurrentState(OwnsArrays):
    """Gives one agent its ids and episode starts, at the games of one env, arena block or session.

    Each call has a number. The game keeps it, and so does this once the agent has answered. The two
    then differ after all that parts a game from the agent's memory of it: a new match, a snapshot,
    or a failure that undid a step. There the agent starts afresh.
    """

    def __init__(self, shows_recent: bool) -> None:
        self._shows_recent, self._call = shows_recent, 0
        self._answered = np.zeros(0, np.int32)  # A call's number, for each seat of each game.
        self._ids: IdRange | None = None
        self._first_id = 0

    def prepare(self, question: Question, observations: Array) -> tuple[Array, Array]:
        """Make `observations` the agent's kind. Returns each mover's place, and the starts."""
        state, rows = question.state, question.rows
        if not len(self._answered):
            self._answered = np.zeros(len(state.games) * state.players, np.int32)
        places = rows * state.players + state.games["to_move"][rows]
        self._call, starts = self._call % _LAST_CALL + 1, np.empty(len(rows), bool)
        calls = self._answered[places], self._call
        recurrent.prepare_call(state.games, rows, *calls, self._shows_recent, observations, starts)
        self._answered[places] = 0  # If it fails, it may or may not have taken this in.
        return places, starts

    def ids(self, agent: Any, places: Array) -> Array:
        if self._ids is None:
            self._ids = IdRange(agent, len(self._answered))
            self._first_id = self._ids.start
        return self._first_id + places

    def note_answer(self, places: Array) -> None:
        self._answered[places] = self._call

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        if self._ids is not None and self._ids.start != self._first_id:
            # The env was copied but not its agent, whose memories belong to the original.
            self._first_id, self._answered = self._ids.start, np.zeros_like(self._answered)
