"""Plays one block of matches: the unit of work for a thread or a Ray task.

A match's deal depends on the seed and its number alone, so blocks can run anywhere, in any order.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.agents.recurrent import Question
from garbage_env.game.game import as_game
from garbage_env.game.observations import SIZE
from garbage_env.game.state import State
from garbage_env.kernel.entries import matches
from garbage_env.kernel.layout import ACTIONS, NO_ACTION, NOBODY, Array
from garbage_env.kernel.values import luck_and_regret
from garbage_env.parallel import ahead, threads
from garbage_env.records.matches import Match, transcribe
from garbage_env.rules import Rules
from garbage_env.values import fitted
from garbage_env.values.by_rules import is_exact, value_function_for

_MATCHES_WORTH_A_THREAD = 512


@dataclass(frozen=True)
class Job:
    rules: Rules
    players: tuple[seats.Player, ...]
    seed: int
    rotates: bool
    paired: bool
    adjusted: bool  # For luck.
    recorded: bool
    random_sizes: bool = False

    @property
    def group(self) -> int:
        """How many matches in a row make one independent sample: one for each rotation."""
        return self.rules.players if self.rotates else 1


class Block(NamedTuple):
    """Results by agent (not by seat) and match; the mistakes are totals by agent and kind.

    Like the regret that they explain, those totals are of whole rotations, if the run has any.
    """

    wins: Array
    luck: Array
    regret: Array
    gifts: Array  # What the others' regret gave each agent.
    mistake_counts: Array
    mistake_costs: Array
    turns: int
    rounds: int
    steps: int
    chosen: list[list[int]]  # For a record: the actions that Python chose in each match.


def _deal(job: Job, numbers: Array) -> tuple[State, Array]:
    """The dealt games, and each agent's seat in each."""
    count, shifts = job.rules.players, numbers % job.group
    rotations = np.array([np.roll(seats.controllers(job.players), shift) for shift in range(count)])
    state = State.new(job.rules, len(numbers))
    state.use_random_sizes(job.random_sizes)
    state.seat(rotations.take(shifts, axis=0))
    state.ask_forced(seats.any_wants_forced(job.players))
    state.seed(job.seed, next_match=numbers // job.group if job.paired else numbers)
    state.deal()
    return state, (np.arange(count)[:, None] + shifts) % count


def _play_out(
    job: Job, state: State, totals: Array, workers: int, stop: threading.Event
) -> list[list[int]]:
    """Play all the matches. For a record, returns the actions that Python chose in each."""
    games, piles = state.games, state.piles
    players = [player.seated() for player in job.players]
    rows, actions = np.arange(len(games)), np.full(len(games), NO_ACTION)
    chosen: list[list[int]] = [[] for _ in rows] if job.recorded else []

    def advance(part: Array) -> None:
        value_fn = value_function_for(job.rules) if job.adjusted else None
        choices = np.zeros(1, luck_and_regret.CHOICE)
        while len(part):
            if stop.is_set():
                raise CancelledError
            if value_fn is None:
                part = part[matches.advance(games, piles, part, actions) :]
            else:
                played = matches.advance_adjusted(
                    value_fn, choices, totals, games, piles, part, actions
                )
                part = part[played:]

    while True:
        threads.split(advance, rows, min(workers, len(rows) // _MATCHES_WORTH_A_THREAD), stop)
        if all(player.is_compiled for player in job.players):
            return chosen
        asked = np.empty(len(rows), np.int8)
        matches.find_asked(games, rows, asked)
        rows, asked = rows[asked != NOBODY], asked[asked != NOBODY]
        if not len(rows):
            return chosen
        observations = np.empty((len(rows), SIZE), np.float32)
        masks = np.empty((len(rows), ACTIONS), np.int8)
        matches.show_movers(games, rows, observations, masks)
        actions[rows] = seats.answer(players, asked, Question(state, rows, observations, masks))
        for row in rows if job.recorded else ():
            chosen[row].append(int(actions[row]))


def recorded_matches(job: Job, start: int, block: Block) -> Iterator[Match]:
    """Play a block once more, card by card, so that unrecorded runs pay nothing for records."""
    state, seat_of = _deal(job, start + np.arange(len(block.chosen)))
    for row, asked in enumerate(block.chosen):
        names = [job.players[agent].name for agent in seat_of[:, row].argsort()]
        yield transcribe(as_game(state.row(row)), asked, names)


def play_block(
    job: Job, start: int, count: int, workers: int = 1, stop: threading.Event | None = None
) -> Block:
    """Play `count` matches from number `start`. Once `stop` is set, raise `CancelledError`."""
    state, seat_of = _deal(job, np.arange(start, start + count))
    games, totals = state.games, np.zeros(count if job.adjusted else 0, luck_and_regret.TOTALS)
    if job.adjusted and job.rules.opening_discard:
        luck_and_regret.add_first_luck(
            value_function_for(job.rules), np.zeros(1, luck_and_regret.CHOICE), games, totals
        )
    chosen = _play_out(job, state, totals, workers, stop or threading.Event())
    by_agent = np.arange(len(totals)), seat_of[:, : len(totals)]
    costs, counted = totals["regret"][by_agent], count
    if start + count > job.group:
        counted -= count % job.group
    return Block(
        wins=games["winner"] == seat_of,
        luck=totals["luck"][by_agent],
        regret=costs.sum(axis=2),
        gifts=totals["gifts"][by_agent],
        mistake_counts=totals["mistakes"][by_agent][:, :counted].sum(axis=1),
        mistake_costs=costs[:, :counted].sum(axis=1),
        turns=int(games["turns"].sum()),
        rounds=int(games["round"].sum()),
        steps=int(games["steps"].sum()),
        chosen=chosen,
    )


def compile_on_two_cores(job: Job) -> None:
    """Luck adjustment by the neural values takes as long to compile as all the rest."""
    if not job.adjusted or is_exact(job.rules):
        return

    def arguments() -> tuple[object, ...]:
        state, rows = State.new(job.rules), np.arange(1)
        sums = np.zeros(1, luck_and_regret.CHOICE), np.zeros(1, luck_and_regret.TOTALS)
        return fitted.blank(job.rules), *sums, state.games, state.piles, rows, rows

    with ahead.compiling(matches.advance_adjusted, arguments) as is_cold:
        if is_cold:
            _deal(job, np.arange(1))
            value_function_for(job.rules)
            asked = [player for player in job.players if not player.is_compiled]
            if asked and all(player.is_built_in for player in asked):
                play_block(replace(job, adjusted=False), 0, job.group)
