"""An agent's score on a task: solved, or played until it is known well enough."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from garbage_env import solver, stats
from garbage_env.agents import AgentLike, seats, specs
from garbage_env.agents.answers import Answer
from garbage_env.agents.recurrent import Question
from garbage_env.arena.blocks import Job, play_block
from garbage_env.arena.intervals import Moments
from garbage_env.arena.results import Mistake, mistakes_of
from garbage_env.errors import AgentError, InputError, UnsupportedTask, show
from garbage_env.game import state
from garbage_env.game.observations import cover_others
from garbage_env.inputs import checks, reading
from garbage_env.rules import Rules
from garbage_env.solver import strategies
from garbage_env.solver.evaluator import MISTAKES
from garbage_env.stats import Estimate
from garbage_env.suite import anchors
from garbage_env.suite.task_spec import TaskSpec
from garbage_env.values.by_rules import is_exact

PRECISION = 0.03
_POOR_SCORE = -3  # Below it, the precision is relative: poor play is noisy, and would take minutes.
ANCHOR_RATES = resources.files("garbage_env.suite") / "anchors.json"
# An env counts each seed's matches from 0, and no training gets this far.
FIRST_MATCH = 12 << 44
# Multiples of 12, so that a block holds whole rotations.
_FIRST_BLOCK, _LARGEST_BLOCK = 1200, 9600
_MOST_MATCHES = 5_000_000
_MATCHES_FOR_MISTAKES = 20_000  # Where the score itself needs no play.
EXACT_DIGITS = 10  # So that rounding never tells two equal agents apart.


class Measured(NamedTuple):
    estimate: Estimate
    mistakes: tuple[Mistake, ...]


@dataclass(frozen=True)
class _TaskPlayer(seats.Player):
    """Is shown just what the task's envs show."""

    task: TaskSpec = field(kw_only=True)

    @property
    def skips_forced(self) -> bool:
        # To an agent that nothing follows from step to step, they would only cost time.
        return self.task.skip_forced or not self.has_memory

    def kind(self) -> str:
        return "recent" if self.task.observation == "recent" else super().kind()

    def ask(self, question: Question) -> Answer:
        if self.task.covers_others:
            question = question._replace(observations=cover_others(question.observations.copy()))
        return super().ask(question)

    def _illegal(self, action: Any) -> str:
        hint = "in training the first legal one is played, but an agent must use its masks"
        return f"{super()._illegal(action)} ({hint})"


def _player(task: TaskSpec, agent: AgentLike, rules: Rules) -> seats.Player:
    name = specs.builtin_name(agent, (*specs.NAMES, *anchors.BY_NAME))
    player = seats.player(anchors.BY_NAME.get(name or "", agent), rules)
    if name in (task.floor, task.ceiling):
        return player
    if task.observation == "recent" and getattr(player.agent, "observation", None) == "full":
        raise InputError(
            f'{task.name} hides the unseen counts, and agent {show(player.name)} takes "full" '
            'observations; it needs observation = "recent"'
        )
    return _TaskPlayer(player.name, player.agent, task=task)


def win_rate(
    task: TaskSpec,
    agent: AgentLike,
    seed: int,
    is_enough: Callable[[Estimate], bool],
    most: float = _MOST_MATCHES,
) -> Measured:
    """The luck-adjusted rate, with the same weight for each rule set."""
    key, jobs = state.seed_key(checks.integer("seed", seed, 0)), []
    for rules in task._scored_on:
        others = [seats.player(specs.as_builtin(task.opponent), rules)] * (rules.players - 1)
        players = _player(task, agent, rules), *others
        how = {"rotates": True, "paired": True, "adjusted": True, "recorded": False}
        jobs.append(Job(rules, players, key, random_sizes=task.random_sizes, **how))
    sums, played = [Moments(job.group) for job in jobs], 0
    counts, costs = np.zeros((2, len(MISTAKES)))
    while True:
        count = min(max(played // 48 * 12, _FIRST_BLOCK), _LARGEST_BLOCK)
        for job, moments in zip(jobs, sums, strict=True):
            block = play_block(job, FIRST_MATCH + played, count)
            moments.add(block.wins[0] - block.luck[0])
            counts += block.mistake_counts[0]
            costs += block.mistake_costs[0]
            played += count
        rate = stats.average([moments.estimate(stats.TAIL) for moments in sums])
        if is_enough(rate) or played >= most:
            return Measured(rate, mistakes_of(MISTAKES, counts, costs, played))


@functools.cache
def anchor_rates(name: str) -> tuple[Estimate, Estimate]:
    """A task's floor and ceiling, as benchmarks/suite.py has solved or measured them."""
    rates = reading.parse_json(ANCHOR_RATES.read_text("utf-8"))[name]
    return Estimate(*rates["floor"]), Estimate(*rates["ceiling"])


def as_score(task: TaskSpec, rate: Estimate) -> Estimate:
    """The interval covers the errors of the floor and the ceiling too."""
    floor, ceiling = anchor_rates(task.name)
    gap = ceiling.mean - floor.mean
    mean = (rate.mean - floor.mean) / gap
    theirs = (1 - mean) * floor.margin, mean * ceiling.margin
    below, above = (math.hypot(rate.mean - bound, *theirs) / gap for bound in rate[1:])
    return Estimate(mean, mean - below, mean + above)


def _exact_rate(task: TaskSpec, agent: AgentLike) -> float | None:
    """Against the task's opponent or the best response. None if the solver cannot give it."""
    rules = task._scored_on[0]
    if not is_exact(rules) or max(rules.sizes) > strategies.LARGEST_SIZE:
        return None
    player: Any = _player(task, agent, rules)
    if task.by_exploitability:
        if player.has_memory:
            raise UnsupportedTask(
                f"{task.name} is scored by exact exploitability, which an agent with a memory lacks"
            )
        return 0.5 - solver.exploitability(player, rules)
    try:
        return solver.win_rate(player, specs.as_builtin(task.opponent), rules)
    except (InputError, AgentError):
        # It has a memory, samples for itself, or fails in a position that play may never reach.
        return None


def score(
    task: TaskSpec, agent: AgentLike, seed: int, precision: float = PRECISION, explains: bool = True
) -> Measured:
    """An exact score needs no play, so it has mistakes only if it `explains`."""

    def is_enough(rate: Estimate) -> bool:
        mean, low, high = as_score(task, rate)
        wanted = precision * max(mean / _POOR_SCORE, 1)
        # Far from 0 and 1, the errors of the floor and the ceiling alone may be more than that.
        least = as_score(task, Estimate(*[rate.mean] * 3)).margin
        return max(mean - low, high - mean) <= max(wanted, math.sqrt(2) * least)

    if (exact := _exact_rate(task, agent)) is None:
        rate, mistakes = win_rate(task, agent, seed, is_enough)
    else:
        rate, mistakes = Estimate(*[round(exact, EXACT_DIGITS)] * 3), ()
        if explains:
            mistakes = win_rate(task, agent, seed, lambda _: False, _MATCHES_FOR_MISTAKES).mistakes
    return Measured(as_score(task, rate), mistakes)
