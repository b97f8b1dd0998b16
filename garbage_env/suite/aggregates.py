"""Statistics over all the runs of some tasks. A failed run ranks below all others.

Each is None if there is no task, a run is missing, or the tasks have different numbers of seeds.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from garbage_env import stats
from garbage_env.stats import Estimate
from garbage_env.suite.results import TaskResult

Tasks = Sequence[TaskResult]


def scores(tasks: Tasks) -> np.ndarray:
    """`[run, task]`, with NaN for a run that has failed or is missing."""
    table = np.full((max((task.seeds for task in tasks), default=0), len(tasks)), np.nan)
    for column, task in enumerate(tasks):
        for run in task.runs:
            table[run._number, column] = run.score.mean if run.score else np.nan
    return table


def _are_complete(tasks: Tasks) -> bool:
    return len({count for task in tasks for count in (task.seeds, len(task.runs))}) == 1


def _ranked(tasks: Tasks) -> np.ndarray:
    """`[task, seed]`, as `stats` takes them."""
    return np.nan_to_num(scores(tasks).T, nan=-math.inf)


def _with_scoring_errors(estimate: Estimate, tasks: Tasks, weights: np.ndarray) -> Estimate:
    """A task's runs share the errors of its floor and ceiling, so theirs add up in full."""
    margins = [[run.score.margin if run.score else 0 for run in task.runs] for task in tasks]
    return stats.widened(estimate, *(weights * margins).sum(axis=1))


def _unless_one_seed(estimate: Estimate, tasks: Tasks) -> Estimate:
    """One run of a learner says nothing of the next."""
    is_one = any(task.seeds == 1 and task.runs[0].steps is not None for task in tasks)
    return stats.without_interval(estimate) if is_one else estimate


def _as_share(estimate: Estimate, runs: int) -> Estimate:
    """Runs that all agree give a bootstrap no width, though so few may have missed a rare case."""
    least = 1 - stats.TAIL ** (1 / runs)  # Clopper and Pearson's bound for none among them.
    mean, low, high = estimate
    return Estimate(mean, max(min(low, mean - least), 0), min(max(high, mean + least), 1))


def iqm(tasks: Tasks) -> Estimate | None:
    """It is None too if over a quarter of the runs have failed."""
    if not (_are_complete(tasks) and math.isfinite(stats.pooled_iqm(table := _ranked(tasks)))):
        return None
    if len(tasks) == 1 and tasks[0].status == "ok":
        return _unless_one_seed(stats.iqm_over_seeds(tasks[0]._scores), tasks)
    cut, ranks = table.size // 4, table.argsort(axis=None).argsort().reshape(table.shape)
    is_kept = (cut <= ranks) & (ranks < table.size - cut)
    # Only half of the runs count.
    mean = stats.over_tasks(stats.pooled_iqm, table, degrees=(table.size - len(tasks)) / 2)
    mean = _with_scoring_errors(mean, tasks, is_kept / is_kept.sum())
    return _unless_one_seed(mean, tasks)


def _degrees(tasks: Tasks) -> int:
    """Those of one task, since most of the spread often comes from one."""
    return tasks[0].seeds - 1


def optimality_gap(tasks: Tasks) -> Estimate | None:
    """It is None too if any run has failed."""
    if not (_are_complete(tasks) and np.isfinite(table := _ranked(tasks)).all()):
        return None
    gap = stats.over_tasks(stats.optimality_gap, table, degrees=_degrees(tasks))
    gap = _with_scoring_errors(gap, tasks, np.full(table.shape, 1 / table.size))
    return _unless_one_seed(gap._replace(low=max(gap.low, 0)), tasks)


def profile(tasks: Tasks, thresholds: Sequence[float]) -> list[Estimate] | None:
    if not _are_complete(tasks):
        return None
    table, degrees = _ranked(tasks), _degrees(tasks)
    statistics = (functools.partial(stats.share_above, threshold) for threshold in thresholds)
    shares = (stats.over_tasks(one, table, degrees=degrees) for one in statistics)
    return [
        _as_share(one, table.size) if degrees else stats.without_interval(one) for one in shares
    ]


def probability_of_improvement(first: Tasks, second: Tasks) -> Estimate | None:
    """Both have the same tasks, in one order."""
    if not (_are_complete(first) and _are_complete(second)):
        return None
    # A finished agent has one run and no spread, so only a learner's seeds are few.
    degrees = min(filter(None, map(_degrees, (first, second))), default=0)
    tables = _ranked(first), _ranked(second)
    chance = stats.over_tasks(stats.probability_of_improvement, *tables, degrees=degrees)
    if not degrees:
        return stats.without_interval(chance)
    return _unless_one_seed(_as_share(chance, len(first) * (degrees + 1)), [*first, *second])
