"""Plays many games to their ends among agents, for the arena and for the solver's play-outs."""

import functools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError

import numpy as np

from garbage_env.agents import seats
from garbage_env.agents.answers import Answer
from garbage_env.agents.recurrent import Question
from garbage_env.game.observations import SIZE
from garbage_env.game.state import State
from garbage_env.kernel.entries import matches
from garbage_env.kernel.layout import ACTIONS, NOBODY, OVER, Array
from garbage_env.kernel.values import luck_and_regret, transpositions
from garbage_env.kernel.values.value_functions import ValueFunction
from garbage_env.parallel import threads
from garbage_env.values.by_rules import value_function_for

_MATCHES_WORTH_A_THREAD = 512


def play_out(
    state: State,
    players: Sequence[seats.Player],
    actions: Array,
    totals: Array | None,
    workers: int = 1,
    stop: threading.Event | None = None,
) -> Iterator[tuple[Array, Answer]]:
    """Yields the rows that Python has chosen for, and its answer, before that is played.

    Each game first plays its entry of `actions`, which may be NO_ACTION. Luck and regret are added
    to `totals`, if there are any. Once `stop` is set, this raises `CancelledError`.
    """
    games, piles, stop = state.games, state.piles, stop or threading.Event()
    players = [player.seated() for player in players]
    rows, actions = np.arange(len(games)), actions.copy()

    @functools.cache
    def value_function(thread: int) -> ValueFunction:
        return value_function_for(state.rules, transpositions.ENTRIES)

    def advance(part: Array) -> None:
        value_fn = None if totals is None else value_function(threading.get_ident())
        choices = np.zeros(1, luck_and_regret.CHOICE)
        while len(part):
            if stop.is_set():
                raise CancelledError
            if value_fn is None or totals is None:
                played = matches.advance(games, piles, part, actions)
            else:
                played = matches.advance_adjusted(
                    value_fn, choices, totals, games, piles, part, actions
                )
            part = part[played:]

    while True:
        threads.split(advance, rows, min(workers, len(rows) // _MATCHES_WORTH_A_THREAD), stop)
        if (games["phase"][rows] == OVER).all():
            return
        asked = np.empty(len(rows), np.int8)
        matches.find_asked(games, rows, asked)
        rows, asked = rows[asked != NOBODY], asked[asked != NOBODY]
        observations = np.empty((len(rows), SIZE), np.float32)
        masks = np.empty((len(rows), ACTIONS), np.int8)
        matches.show_movers(games, rows, observations, masks)
        answer = seats.answer(players, asked, Question(state, rows, observations, masks))
        actions[rows] = answer.actions
        if totals is not None and answer.probabilities is not None:
            totals["policy"][rows] = answer.probabilities
        yield rows, answer
