"""What the suite's runs came to: one by one, for a task, and in a table of learners."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env import stats
from garbage_env.arena.results import Mistake, mistakes_of
from garbage_env.errors import InputError, show
from garbage_env.inputs import checks, limits
from garbage_env.results.json_data import json_data
from garbage_env.results.table import Cell, Table
from garbage_env.stats import Estimate
from garbage_env.suite.catalogue import TASKS

_LARGEST_SCORE = 1e6
_MOST_ITEMS = 1000
UNSUPPORTED = "unsupported"


def seed_of(number: int) -> int:
    """Game `i` of a batch takes `seed + i`, so runs are further apart than any batch is wide."""
    return number * (limits.ENVS + 1)


def rounded(score: Estimate) -> list[str]:
    return [f"{value:z.{2 if abs(score.mean) < 10 else 1}f}" for value in score]


def in_words(score: Estimate) -> str:
    mean, low, high = rounded(score)
    return f"{mean} ({low} to {high})" if math.isfinite(score.margin) else mean


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {show(value)}")
    return value


def _number(value: Any) -> float:
    return checks.real("a score", value, -_LARGEST_SCORE, _LARGEST_SCORE)


def _estimate(data: Any) -> Estimate:
    given = checks.fields("a score", data, Estimate._fields)
    score = Estimate(*(_number(given[key]) for key in Estimate._fields))
    if not score.low <= score.mean <= score.high:
        raise InputError(f"a score must lie within its interval, unlike {show(data)}")
    return score


def _point(data: Any) -> tuple[int, float]:
    given = checks.fields("a curve's point", data, ["steps", "score"])
    steps = checks.integer("steps", given["steps"], 0, limits.TRAINING_STEPS)
    return steps, _number(given["score"])


def _mistake(data: Any) -> Mistake:
    given = checks.fields("a mistake", data, Mistake._fields)
    numbers = (checks.real(key, given[key], 0, _LARGEST_SCORE) for key in Mistake._fields[1:])
    return Mistake(text("a mistake's kind", given["kind"]), *numbers)


@dataclass(frozen=True)
class Run:
    """One seed of one task.

    Attributes:
        seed: What the learner was given.
        score: Its agent's, with the interval of that one scoring. None if it failed.
        error: Why it failed, or None.
        steps: How many the task's envs counted. None for a finished agent, and after a crash.
        cpu_seconds: For learning and scoring. None after a crash.
        curve: The steps so far and a rough score, for each offer that was scored.
        warnings: The first few that it gave.
        mistakes: Its agent's regret by kind of mistake, costliest first, as in the arena.
        unsupported: Whether the learner declined the task. `error` then gives its reason.
    """

    seed: int
    score: Estimate | None
    error: str | None = None
    steps: int | None = None
    cpu_seconds: float | None = None
    curve: tuple[tuple[int, float], ...] = ()
    warnings: tuple[str, ...] = ()
    mistakes: tuple[Mistake, ...] = ()
    unsupported: bool = False

    @property
    def _number(self) -> int:
        """Its place among its task's runs. In a report of format 1, that is the seed itself."""
        return self.seed % limits.ENVS

    def _curve_to_its_end(self) -> np.ndarray:
        points = dict(self.curve)
        if self.score and self.steps is not None:
            points[self.steps] = self.score.mean
        return np.array(sorted(points.items()))

    def _to_dict(self) -> dict[str, Any]:
        curve = [{"steps": steps, "score": round(score, 3)} for steps, score in self.curve]
        return json_data(vars(self) | {"curve": curve})

    @classmethod
    def _from_dict(cls, data: Any) -> Run:
        keys = "seed", "score", "error", "steps", "cpu_seconds", "curve", "warnings"
        given = checks.fields("a run", data, keys)
        seed, score, error, steps, seconds, curve, warnings = map(given.get, keys)
        if score is not None and error is not None:
            raise InputError("a run has either a score or an error, not both")
        return cls(
            checks.integer("seed", seed, 0, seed_of(limits.SEEDS)),
            None if score is None else _estimate(score),
            text("a failed run's error", error) if score is None else None,
            None if steps is None else checks.integer("steps", steps, 0, limits.TRAINING_STEPS),
            None if seconds is None else checks.real("cpu_seconds", seconds, 0, 1e12),
            tuple(map(_point, checks.sequence("curve", curve, _MOST_ITEMS))),
            tuple(text("a warning", item) for item in checks.sequence("warnings", warnings, 100)),
            tuple(map(_mistake, checks.sequence("mistakes", given.get("mistakes", []), 100))),
            checks.boolean(UNSUPPORTED, given.get(UNSUPPORTED, False)),
        )


@dataclass(frozen=True)
class TaskResult:
    """All the seeds of one task.

    Attributes:
        name: The task's.
        version: The task's, at that time.
        steps: The budget that each run had.
        seeds: How many runs were asked for.
        runs: Those that have ended, by seed.
    """

    name: str
    version: int
    steps: int
    seeds: int
    runs: tuple[Run, ...]

    @property
    def _scores(self) -> list[Estimate]:
        return [run.score for run in self.runs if run.score]

    @property
    def _lacks_interval(self) -> bool:
        """One run of a learner says nothing of the next. A finished agent has no steps."""
        return len(self._scores) == 1 and any(run.steps is not None for run in self.runs)

    @property
    def score(self) -> Estimate | None:
        """The mean of the runs that have a score, with a 95% interval over them, or None.

        One run of a learner says nothing of the next, so its bounds are infinite.
        """
        if self._lacks_interval:
            return stats.without_interval(self._scores[0])
        return stats.mean_over_seeds(self._scores) if self._scores else None

    @property
    def status(self) -> str:
        """`"ok"`, `"failed"`, `"partly failed"`, `"unsupported"` or `"unfinished"`.

        It is unsupported if every run declined it. A run that declines where others do not has
        failed.
        """
        if len(self.runs) < self.seeds:
            return "unfinished"
        if all(run.unsupported for run in self.runs):
            return UNSUPPORTED
        return {0: "failed", self.seeds: "ok"}.get(len(self._scores), "partly failed")

    @property
    def error(self) -> str | None:
        """That of the first run that failed, or None."""
        return next((run.error for run in self.runs if run.error is not None), None)

    @property
    def mistakes(self) -> tuple[Mistake, ...]:
        """The means over the runs that have a score, costliest first."""
        times, costs = defaultdict[str, float](float), defaultdict[str, float](float)
        for mistake in (mistake for run in self.runs if run.score for mistake in run.mistakes):
            times[mistake.kind] += mistake.times_per_match
            costs[mistake.kind] += mistake.cost_per_match
        return mistakes_of(times, times.values(), costs.values(), len(self._scores))

    @property
    def _is_current(self) -> bool:
        return self.name in TASKS and TASKS[self.name].version == self.version

    @property
    def _title(self) -> str:
        return self.name if self._is_current else f"{self.name} (version {self.version})"

    @property
    def _seeds_scored(self) -> str:
        return f"{len(self._scores)} of {self.seeds} seeds"

    def _cell(self) -> Cell:
        trouble = "" if self.status == "ok" else self.status
        shown = in_words(score) if (score := self.score) else trouble
        if score and trouble:
            shown += f", {self._seeds_scored}"
        curves = [run._curve_to_its_end() for run in self.runs if run.curve]
        return Cell(shown, score, trouble, curves)

    def _to_dict(self) -> dict[str, Any]:
        summary = {"status": self.status, "score": json_data(self.score), "error": self.error}
        summary["mistakes"] = json_data(self.mistakes)
        own = {key: value for key, value in vars(self).items() if key != "runs"}
        return own | summary | {"runs": [run._to_dict() for run in self.runs]}

    @classmethod
    def _from_dict(cls, data: Any) -> TaskResult:
        given = checks.fields("a task", data, list(cls.__annotations__))
        seeds = checks.integer("seeds", given["seeds"], 1, limits.SEEDS)
        runs = tuple(map(Run._from_dict, checks.sequence("runs", given["runs"], seeds)))
        if len({run._number for run in runs} & set(range(seeds))) < len(runs):
            raise InputError(f"the runs of a task must have different seeds, among its {seeds}")
        budget = checks.integer("steps", given["steps"], 0, limits.TRAINING_STEPS)
        if any((run.steps or 0) > budget for run in runs):
            raise InputError(f"a run has more steps than its budget of {budget:,}")
        return cls(
            text("a task's name", given["name"]),
            checks.integer("a task's version", given["version"], 0, 10**6),
            budget,
            seeds,
            runs,
        )


def table(learners: Mapping[str, Iterable[TaskResult]]) -> Table:
    """A row for each task, and a column for each learner. It is empty where one lacks the task."""
    columns = [{task._title: task._cell() for task in tasks} for tasks in learners.values()]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    return Table(["task", *learners], rows)
