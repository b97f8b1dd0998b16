"""What runs came to, one by one and for a task."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env.arena.intervals import ALPHA, Estimate
from garbage_env.errors import InputError, show
from garbage_env.inputs import checks, limits

_LARGEST_SCORE = 1e6
_MOST_ITEMS = 1000


def seed_of(number: int) -> int:
    """Game `i` of a batch takes `seed + i`, so runs are further apart than any batch is wide."""
    return number * (limits.ENVS + 1)


def without_interval(score: Estimate) -> Estimate:
    return Estimate(score.mean, -math.inf, math.inf)


def in_words(score: Estimate) -> str:
    bounds = " ({:z.{d}f} to {:z.{d}f})" * math.isfinite(score.margin)
    return ("{:z.{d}f}" + bounds).format(*score, d=2 if abs(score.mean) < 10 else 1)


def as_data(score: Estimate | None) -> dict[str, float | None] | None:
    if score is None:
        return None
    return score._asdict() | ({} if math.isfinite(score.margin) else {"low": None, "high": None})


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
    return checks.integer("steps", given["steps"], 0, limits.TRAINING_STEPS), _number(
        given["score"]
    )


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
    """

    seed: int
    score: Estimate | None
    error: str | None = None
    steps: int | None = None
    cpu_seconds: float | None = None
    curve: tuple[tuple[int, float], ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def _number(self) -> int:
        """Its place among its task's runs. In a report of format 1, that is the seed itself."""
        return self.seed % limits.ENVS

    def _to_dict(self) -> dict[str, Any]:
        curve = [{"steps": steps, "score": round(score, 3)} for steps, score in self.curve]
        lists = {"curve": curve, "warnings": list(self.warnings)}
        return vars(self) | {"score": as_data(self.score)} | lists

    @classmethod
    def _from_dict(cls, data: Any) -> Run:
        seed, score, error, steps, seconds, curve, warned = map(
            checks.fields("a run", data, list(cls.__annotations__)).get, cls.__annotations__
        )
        if score is not None and error is not None:
            raise InputError("a run has either a score or an error, not both")
        return cls(
            checks.integer("seed", seed, 0, seed_of(limits.SEEDS)),
            None if score is None else _estimate(score),
            text("a failed run's error", error) if score is None else None,
            None if steps is None else checks.integer("steps", steps, 0, limits.TRAINING_STEPS),
            None if seconds is None else checks.real("cpu_seconds", seconds, 0, 1e12),
            tuple(map(_point, checks.sequence("curve", curve, _MOST_ITEMS))),
            tuple(text("a warning", one) for one in checks.sequence("warnings", warned, 100)),
        )


def over_seeds(scores: Sequence[Estimate], tail: float = ALPHA / 2) -> Estimate:
    """Their mean, in a t interval that is widened by one scoring's error.

    That error does not shrink with the seeds, since they share the floor's and the ceiling's part.
    """
    from scipy.special import ndtri, stdtrit

    means, lows, highs = np.transpose(scores)
    count, mean, spread = len(scores), float(means.mean()), 0.0
    if count > 1:
        spread = -stdtrit(count - 1, tail) * means.std(ddof=1) / math.sqrt(count)
    scale = ndtri(tail) / ndtri(ALPHA / 2)
    below, above = (math.hypot(spread, scale * (means - side).mean()) for side in (lows, highs))
    return Estimate(mean, mean - below, mean + above)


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
    def _is_learned(self) -> bool:
        return any(run.steps is not None for run in self.runs)

    @property
    def score(self) -> Estimate | None:
        """The mean of the runs that have a score, with a 95% interval over them, or None.

        One run of a learner says nothing of the next, so its bounds are infinite.
        """
        if len(scores := self._scores) == 1 and self._is_learned:
            return without_interval(scores[0])
        return over_seeds(scores) if scores else None

    @property
    def status(self) -> str:
        """`"ok"`, `"failed"`, `"partly failed"`, or `"unfinished"` while a run is missing."""
        if len(self.runs) < self.seeds:
            return "unfinished"
        return {0: "failed", self.seeds: "ok"}.get(len(self._scores), "partly failed")

    @property
    def error(self) -> str | None:
        """That of the first run that failed, or None."""
        return next((run.error for run in self.runs if run.error is not None), None)

    def _to_dict(self) -> dict[str, Any]:
        summary = {"status": self.status, "score": as_data(self.score), "error": self.error}
        own = {key: value for key, value in vars(self).items() if key != "runs"}
        return own | summary | {"runs": [run._to_dict() for run in self.runs]}

    @classmethod
    def _from_dict(cls, data: Any) -> TaskResult:
        given = checks.fields("a task", data, list(cls.__annotations__))
        seeds = checks.integer("seeds", given["seeds"], 1, limits.SEEDS)
        runs = tuple(map(Run._from_dict, checks.sequence("runs", given["runs"], seeds)))
        if len({run._number for run in runs} & set(range(seeds))) < len(runs):
            raise InputError(f"the runs of a task must have different seeds, among its {seeds}")
        budget = checks.integer("steps", given["steps"], 1, limits.TRAINING_STEPS)
        if any((run.steps or 0) > budget for run in runs):
            raise InputError(f"a run has more steps than its budget of {budget:,}")
        return cls(
            text("a task's name", given["name"]),
            checks.integer("a task's version", given["version"], 0, 10**6),
            budget,
            seeds,
            runs,
        )
