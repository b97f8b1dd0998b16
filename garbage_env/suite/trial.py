"""One learner on one task with one seed, inside its worker."""

import dataclasses
import functools
import importlib
import math
import os
import tempfile
import time
import traceback
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from garbage_env.arena.results import Mistake
from garbage_env.errors import GarbageError, InputError, UnsupportedTask, show
from garbage_env.parallel import seeding, worker
from garbage_env.suite import scoring, tasks
from garbage_env.suite.budget import RunBudget
from garbage_env.suite.catalogue import QUICK_STEPS, TASKS
from garbage_env.suite.learners import Candidate
from garbage_env.suite.results import Run
from garbage_env.user_code import files

_ROUGH_PRECISION = 0.1  # For a curve's points, and for all of the quick form.
_CURVE_PARTS = 20
_CURVE_SEEDS = 1 << 32  # Added to a run's seed, so that its curve has deals of its own.


class Trial(NamedTuple):
    task: str
    seed: int

    @property
    def log_name(self) -> str:
        return f"{self.task}-seed-{self.seed}.log"


class Finished(NamedTuple):
    run: Run
    inputs: Mapping[str, str] = {}  # The hashes of the user's files that it read.
    rewritten: Sequence[str] = ()  # Those that it read and then changed.
    inputs_are_complete: bool = True


def budget_of(name: str, quick: bool) -> int:
    return min(TASKS[name].steps, QUICK_STEPS) if quick else TASKS[name].steps


def changed_meanwhile(file: str) -> str:
    return f"{file} has changed on disk since the suite began; undo that and add --resume"


class _Curve:
    """Scores the first offer in each part of the budget."""

    def __init__(self, task: tasks.Task, seed: int, budget: RunBudget) -> None:
        self._task, self._seed, self._budget, self._last_part = task, seed, budget, -1
        self.points: list[tuple[int, float]] = []

    def offer(self, agent: Any) -> None:
        steps = self._budget.spent
        if (part := steps * _CURVE_PARTS // self._task.steps) <= self._last_part:
            return
        self._last_part = part
        try:
            with seeding.seeded_apart(self._seed):  # An agent may sample.
                rough, _ = scoring.score(
                    self._task, agent, self._seed + _CURVE_SEEDS, _ROUGH_PRECISION, explains=False
                )
        except GarbageError as error:
            cause = error._summary or error
            warnings.warn(f"an offer has no point on the curve: {cause}", stacklevel=1)
        else:
            self.points.append((steps, rough.mean))


def _learn(learner: Any, task: tasks.Task, seed: int, budget: RunBudget) -> Any:
    try:
        agent = learner(task, seed)
    except UnsupportedTask as error:
        if budget.spent:  # Or a learner could leave out the tasks that went badly.
            raise InputError(f"it declined the task after it had taken steps: {error}") from error
        raise
    if agent is None or isinstance(agent, tuple | list):
        raise InputError(f"the learner returned {show(agent)}, and not an agent")
    if task.steps and not budget.spent:
        warnings.warn("it took no steps in the task's envs, so none were counted", stacklevel=1)
    return agent


def _print_to(log: Path) -> None:
    with log.open("wb") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)


def run(
    candidate: Candidate, trial: Trial, quick: bool, remove_luck: float, logs: Path | None
) -> Finished:
    """What it prints goes to a file in `logs`, if that is on this machine."""
    steps = budget_of(trial.task, quick)
    task = dataclasses.replace(TASKS[trial.task], steps=steps, remove_luck=remove_luck)
    try:
        if logs:
            _print_to(logs / trial.log_name)
        budget = RunBudget.start(Path(_scratch().name, "budget"), steps, remove_luck)
        return _run(candidate, task, trial.seed, quick, budget)
    except (Exception, SystemExit) as error:
        if not worker.is_full_disk(error):
            raise
        # That is no failure of the learner's.
        message = f"the disk is full, in {task.name}; make room, and go on with --resume"
        raise GarbageError(message) from None


def _run(
    candidate: Candidate, task: tasks.Task, seed: int, quick: bool, budget: RunBudget
) -> Finished:
    curve, record = _Curve(task, seed, budget), files.FileRecord()
    if task.steps:
        tasks.OFFER_LISTENERS[os.getpid()] = curve.offer
    seeding.seed_globals(seed)
    started, score, message, declined = time.process_time(), None, None, False
    mistakes: tuple[Mistake, ...] = ()
    try:
        if candidate.spec.kind == "code" and (file := files.first_changed(candidate.imported)):
            raise InputError(changed_meanwhile(file))
        agent = candidate.load()
        if candidate.learns:
            agent = _learn(functools.partial(agent, **candidate.keywords), task, seed, budget)
        precision = _ROUGH_PRECISION if quick else scoring.PRECISION
        score, mistakes = scoring.score(task, agent, seed, precision)
    except UnsupportedTask as error:
        message, declined = str(error) or "it gave no reason", True
    except (Exception, SystemExit) as error:
        if worker.is_full_disk(error):
            raise
        traceback.print_exc()
        is_ours = isinstance(error, GarbageError)
        message = str(error) if is_ours else f"it raised {files.describe(error)}"
        if task.every_seat and candidate.learns and not (is_ours or budget.spent):
            message += f" ({task._needs_a_batch})"
    steps = budget.spent if candidate.learns else None
    seconds = round(time.process_time() - started, 1)
    result = Run(seed, score, message, steps, seconds, tuple(curve.points), (), mistakes, declined)
    return Finished(
        result,
        record.inputs(),
        record.rewritten(),
        record.is_complete and not budget.others_stepped,
    )


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """The supervisor's, which removes it even if the suite is killed."""
    return tempfile.TemporaryDirectory(prefix="garbage-")


def warm_up(names: Sequence[str], remove_luck: float, needs_torch: bool) -> None:
    """Compile, solve and import before the fork, and so once for all runs."""
    _scratch()
    for task in map(TASKS.__getitem__, names):
        if task.steps:
            envs = task.make_vec(1, remove_luck=remove_luck)
            first = envs.reset(seed=0)
            envs.step((first.masks if task.every_seat else first[1]["action_mask"]).argmax(axis=1))
        scoring.score(task, lambda _, masks: masks.argmax(axis=1), 0, precision=math.inf)
    if needs_torch:
        importlib.import_module("garbage_env.train.learning.learner")
