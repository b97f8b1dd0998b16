"""One number for many tasks."""

from collections.abc import Collection

import numpy as np

from garbage_env.arena.intervals import ALPHA, Estimate, middle_half
from garbage_env.kernel.layout import Array
from garbage_env.suite.results import TaskResult

_DRAWS = 20_000


def _plausible_means(result: TaskResult, random: np.random.Generator) -> tuple[float, Array]:
    """A task's mean, and draws of what it may truly be: its t interval as a distribution."""
    from scipy.special import ndtri

    # Without the cut, one wild score would decide all, and to crash would beat a poor try.
    values = np.array([max(run.score.mean, 0) if run.score else 0.0 for run in result.runs])
    margins = [run.score.margin for run in result.runs if run.score and run.score.high > 0]
    draws = random.normal(values.mean(), sum(margins) / len(values) / -ndtri(ALPHA / 2), _DRAWS)
    if (count := len(values)) > 1:
        draws += random.standard_t(count - 1, _DRAWS) * values.std(ddof=1) / count**0.5
    return values.mean(), draws.clip(min=0)


def interquartile_mean(results: Collection[TaskResult]) -> Estimate:
    """Of the tasks' means, in which a run that is below 0 or has failed counts as 0."""
    random = np.random.default_rng(0)
    means, draws = zip(*(_plausible_means(one, random) for one in results), strict=True)
    mean = float(middle_half(means))
    low, high = np.quantile(middle_half(np.array(draws)), [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return Estimate(mean, min(low, mean), max(high, mean))
