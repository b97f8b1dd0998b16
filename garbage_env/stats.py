"""Estimates with 95% intervals, and how those of several seeds and tasks combine.

A run is one seed on one task. Its estimate has the interval of the measurement alone.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05
TAIL = ALPHA / 2


class Estimate(NamedTuple):
    """A measured value and its 95% interval. A rate is a fraction: 0.5 is 50%.

    Attributes:
        mean: The value.
        low: The interval's lower bound.
        high: Its upper bound.
    """

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half the interval's width."""
        return (self.high - self.low) / 2

    def percent(self, digits: int = 2) -> str:
        """As text, such as `50.74% (50.73% to 50.75%)`.

        Args:
            digits: How many to show after the point.
        """
        return "{:.{d}%} ({:.{d}%} to {:.{d}%})".format(*self, d=digits)


def without_interval(estimate: Estimate) -> Estimate:
    return Estimate(estimate.mean, -math.inf, math.inf)


def with_errors(mean: float, *errors: Any) -> Estimate:
    """Independent errors add in quadrature. Each is a margin, or one for below and for above."""
    below, above = np.transpose([np.broadcast_to(error, 2) for error in errors])
    return Estimate(float(mean), float(mean - math.hypot(*below)), float(mean + math.hypot(*above)))


def _errors(estimate: Estimate) -> np.ndarray:
    return np.array([estimate.mean - estimate.low, estimate.high - estimate.mean])


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Of measurements that are independent."""
    means, errors = np.transpose(estimates)[0], map(_errors, estimates)
    return with_errors(means.mean(), *(error / len(estimates) for error in errors))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Each keeps its own t, which is more cautious than Welch's test."""
    return with_errors(first.mean - second.mean, _errors(first), _errors(second)[::-1])


def mean_over_seeds(runs: Sequence[Estimate], tail: float = TAIL) -> Estimate:
    """A t interval, widened by one measurement's error: the seeds share much of that."""
    from scipy.special import ndtri, stdtrit

    means, lows, highs = np.transpose(runs)
    spread = 0.0
    if (seeds := len(runs)) > 1:
        spread = -stdtrit(seeds - 1, tail) * means.std(ddof=1) / math.sqrt(seeds)
    noise = np.array([(means - lows).mean(), (highs - means).mean()])
    return with_errors(means.mean(), spread, noise * (ndtri(tail) / ndtri(TAIL)))


def iqm(samples: ArrayLike) -> Any:
    """The interquartile mean over the last axis (Agarwal et al., arXiv 2108.13264)."""
    ordered = np.sort(samples)
    cut = (count := ordered.shape[-1]) // 4
    return ordered[..., cut : count - cut].mean(axis=-1)


def _bootstrap(scores: np.ndarray, draws: int) -> np.ndarray:
    """The IQMs of `scores[task, seed]`, with each task's seeds drawn anew."""
    tasks, seeds = scores.shape
    picks = np.random.default_rng(0).integers(seeds, size=(draws, tasks, seeds))
    return iqm(scores[np.arange(tasks)[:, None], picks].reshape(draws, -1))


def iqm_over_seeds(runs: Sequence[Estimate]) -> Estimate:
    """For one task. One seed keeps its own interval.

    Each bound is the further of a percentile bootstrap's and that of Tukey and McLaughlin's t
    interval. The bootstrap never leaves the scores' range, which few seeds must.
    """
    from scipy.special import stdtrit

    if (seeds := len(runs)) == 1:
        return runs[0]
    scores, lows, highs = np.transpose(runs)
    mean, cut, ordered = iqm(scores), seeds // 4, np.sort(scores)
    low, high = np.quantile(_bootstrap(scores[None], 9999), [TAIL, 1 - TAIL])
    winsorized, kept = ordered.clip(ordered[cut], ordered[-1 - cut]), seeds - 2 * cut
    margin = -stdtrit(kept - 1, TAIL) * math.sqrt(winsorized.var() * seeds / (kept * (kept - 1)))
    noise = np.mean(highs - lows) / 2  # The seeds are measured on the same deals.
    return with_errors(mean, np.maximum([mean - low, high - mean], margin), noise)


def iqm_over_tasks(runs: Sequence[Sequence[Estimate | None]]) -> Estimate | None:
    """Of `runs[task][seed]`, by a stratified bootstrap. Student's t widens it, as seeds are few.

    None is a failed run, which ranks last. If over a quarter have failed, there is no IQM.
    """
    from scipy.special import ndtri, stdtrit

    table = np.array([[run or (-math.inf, 0, 0) for run in task] for task in runs])
    (tasks, seeds, _), (scores, lows, highs) = table.shape, table.transpose(2, 0, 1)
    if not math.isfinite(mean := iqm(scores.ravel())):
        return None
    cut, ranks = scores.size // 4, scores.argsort(axis=None).argsort().reshape(scores.shape)
    is_kept = (cut <= ranks) & (ranks < scores.size - cut)
    # A task's runs share the errors of its floor and ceiling, so theirs add up in full.
    noise = ((highs - lows) / 2 * is_kept).sum(axis=1) / is_kept.sum()
    if seeds == 1:
        return with_errors(mean, *noise)
    low, high = np.quantile(_bootstrap(scores, 2000), [TAIL, 1 - TAIL], method="nearest")
    degrees = max(tasks * (seeds - 1) / 2, 1)  # Only half of the runs count.
    widening = math.sqrt(seeds / (seeds - 1)) * stdtrit(degrees, TAIL) / ndtri(TAIL)
    return with_errors(mean, widening * np.maximum([mean - low, high - mean], 0), *noise)
