"""Plays one block of matches: the unit of work for a thread or a Ray task.

A match's deal depends on the seed and its number alone, so blocks can run anywhere, in any order.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from garbage_env.agents import seats
from garbage_env.agents.matches import play_out
from garbage_env.game import events
from garbage_env.game.game import as_game, state_of
from garbage_env.game.state import State
from garbage_env.kernel.layout import NO_ACTION, Array
from garbage_env.kernel.values import luck_and_regret
from garbage_env.records.matches import Match, Recorder
from garbage_env.rules import Rules
from garbage_env.values.by_rules import value_function_for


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


class Chosen(NamedTuple):
    """An action that Python chose."""

    step: int
    action: int
    probability: float  # 0 if it was not sampled.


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
    chosen: list[list[Chosen]]  # For a record, by match.


def deal(job: Job, numbers: Array) -> tuple[State, Array]:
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
    job: Job, state: State, totals: Array | None, workers: int, stop: threading.Event | None
) -> list[list[Chosen]]:
    """Play all the matches. For a record, returns what Python chose in each."""
    chosen: list[list[Chosen]] = [[] for _ in range(len(state.games))] if job.recorded else []
    actions = np.full(len(state.games), NO_ACTION)
    for rows, answer in play_out(state, job.players, actions, totals, workers, stop):
        if job.recorded:
            columns = (
                rows,
                state.games["steps"][rows],
                answer.actions,
                answer.chosen_probabilities(),
            )
            for row, *fields in zip(*(column.tolist() for column in columns), strict=True):
                chosen[row].append(Chosen(*fields))
    return chosen


def recorded_matches(job: Job, start: int, block: Block) -> Iterator[Match]:
    """Play a block once more, card by card, so that unrecorded runs pay nothing for records."""
    state, seat_of = deal(job, start + np.arange(len(block.chosen)))
    for row, chosen in enumerate(block.chosen):
        game, players = as_game(state.row(row)), [job.players[i] for i in seat_of[:, row].argsort()]
        recorder = Recorder(game, [player.name for player in players])
        sampled = {one.step: one.probability for one in chosen}
        for step, action in enumerate(events.actions(game, (one.action for one in chosen))):
            known = players[game.to_move].known_probability(state_of(game).legal().bit_count())
            recorder.step(action, sampled.get(step) or known)
        yield recorder.match()


def play_block(
    job: Job, start: int, count: int, workers: int = 1, stop: threading.Event | None = None
) -> Block:
    """Play `count` matches from number `start`. Once `stop` is set, raise `CancelledError`."""
    state, seat_of = deal(job, np.arange(start, start + count))
    games, totals = state.games, np.zeros(count if job.adjusted else 0, luck_and_regret.TOTALS)
    if job.adjusted and job.rules.opening_discard:
        luck_and_regret.add_first_luck(
            value_function_for(job.rules), np.zeros(1, luck_and_regret.CHOICE), games, totals
        )
    chosen = _play_out(job, state, totals if job.adjusted else None, workers, stop)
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
