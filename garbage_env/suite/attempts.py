"""One learner on one task with one seed, in a process of its own."""

import dataclasses
import importlib
import os
import time
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from garbage_env.agents import neighbours, origins
from garbage_env.arena.desks import Desk
from garbage_env.envs.budget import Budget
from garbage_env.errors import GarbageError, InputError, show
from garbage_env.parallel import ward
from garbage_env.suite import scoring
from garbage_env.suite.catalogue import TASKS
from garbage_env.suite.learners import Contestant
from garbage_env.suite.results import Run
from garbage_env.suite.tasks import Task

QUICK_STEPS = min(task.steps for task in TASKS.values())
_ROUGH_PRECISION = 0.1  # For a curve's points, and for all of the quick form.
_CURVE_PARTS = 20
_CURVE_SEEDS = 1 << 32  # Added to a run's seed, so that its curve has deals of its own.


def budget_of(name: str, quick: bool) -> int:
    return QUICK_STEPS if quick else TASKS[name].steps


class _Lesson:
    """Gives a learner its own copy of a task, and keeps what it takes and offers."""

    def __init__(self, name: str, seed: int, quick: bool) -> None:
        self._seed, self.budget = seed, Budget(budget_of(name, quick))
        self.task = dataclasses.replace(TASKS[name], steps=self.budget.steps)
        vars(self.task).update(_budget=self.budget, _on_offer=self._take_offer)
        self.curve: list[tuple[int, float]] = []
        self._offered_part = -1

    def _part(self, steps: int) -> int:
        return steps * _CURVE_PARTS // self.budget.steps

    def _take_offer(self, agent: Any) -> None:
        steps = self.budget.spent
        if self._part(steps) <= self._offered_part:
            return
        self._offered_part = self._part(steps)
        try:
            # At a desk of its own, an agent that samples takes none of the learner's numbers.
            with Desk(Path.cwd(), self._seed).in_use():
                rough = scoring.score(self.task, agent, self._seed + _CURVE_SEEDS, _ROUGH_PRECISION)
        except GarbageError as error:
            cause = str(error).partition("; position")[0]
            warnings.warn(f"an offer has no point on the curve: {cause}", stacklevel=1)
        else:
            self.curve.append((steps, rough.mean))

    def agent_from(self, learner: Any) -> Any:
        for task in TASKS.values():  # The process is this run's alone.
            vars(task)["_budget"] = self.budget
        agent = learner(self.task, self._seed)
        if agent is None or isinstance(agent, tuple | list):
            raise InputError(f"the learner returned {show(agent)}, and not an agent")
        if not self.budget.spent:
            warnings.warn("it took no steps in the task's envs, so none were counted", stacklevel=1)
        return agent


def _print_to(log: Path) -> None:
    with log.open("wb") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)


def attempt(contestant: Contestant, name: str, seed: int, quick: bool, log: Path) -> Any:
    """A `Run` as JSON data. What is printed goes to `log`."""
    _print_to(log)
    lesson, began, score, error = _Lesson(name, seed, quick), time.process_time(), None, None
    try:
        with Desk(Path.cwd(), seed).in_use():
            loaded = contestant.load()
            agent = lesson.agent_from(loaded) if contestant.learns else loaded
            precision = _ROUGH_PRECISION if quick else scoring.PRECISION
            with neighbours.among_neighbours(loaded):
                score = scoring.score(TASKS[name], agent, seed, precision)
    except (Exception, SystemExit) as raised:
        if ward.is_full_disk(raised):
            raise
        traceback.print_exc()
        is_ours = isinstance(raised, GarbageError)
        error = str(raised) if is_ours else f"it raised {origins.described(raised)}"
        if lesson.task.every_seat and contestant.learns and not (is_ours or lesson.budget.spent):
            error += f" ({lesson.task._needs_a_batch})"
    steps = lesson.budget.spent if contestant.learns else None
    seconds = round(time.process_time() - began, 1)
    return Run(seed, score, error, steps, seconds, tuple(lesson.curve))._to_dict()


def _use_once(task: Task) -> None:
    envs = task.make_vec(1)
    shown = envs.reset(seed=0)
    envs.step((shown.masks if task.every_seat else shown[1]["action_mask"]).argmax(axis=1))
    scoring.win_rate(task, lambda _, masks: masks.argmax(axis=1), 0, lambda _: True)


def warm_up(names: Sequence[str], needs_torch: bool, shares_cores: bool) -> None:
    """Compile, solve and import before the fork, and so once for all runs."""
    if shares_cores:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    for name in names:
        _use_once(TASKS[name])
    if needs_torch:
        importlib.import_module("garbage_env.train.learning.learner")
