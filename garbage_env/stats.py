"""Estimates with 95% intervals, and how those of several seeds and tasks combine.

A run is one seed on one task. Its estimate has the interval of the measurement alone. The
statistics over tasks are those of Agarwal et al., arXiv 2108.13264.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05
TAIL = ALPHA / 2
Statistic = Callable[..., Any]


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
    """The interquartile mean over the last axis."""
    ordered = np.sort(samples)
    cut = (count := ordered.shape[-1]) // 4
    return ordered[..., cut : count - cut].mean(axis=-1)


def pooled(scores: np.ndarray) -> np.ndarray:
    """All the runs of `scores[..., task, seed]`, in one axis."""
    return scores.reshape(*scores.shape[:-2], -1)


def pooled_iqm(scores: np.ndarray) -> Any:
    return iqm(pooled(scores))


def optimality_gap(scores: np.ndarray) -> Any:
    """The mean shortfall from a score of 1. A run above 1 makes up for no other."""
    return 1 - pooled(scores).clip(max=1).mean(axis=-1)


def share_above(threshold: float, scores: np.ndarray) -> Any:
    """One point of a performance profile."""
    return (pooled(scores) > threshold).mean(axis=-1)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> Any:
    """That a run of the first beats one of the second on a random task. A tie counts half."""
    from scipy.stats import rankdata

    count, others = first.shape[-1], second.shape[-1]
    ranks = rankdata(np.concatenate([first, second], axis=-1), axis=-1)[..., :count]
    wins = ranks.sum(axis=-1) - count * (count + 1) / 2  # Mann and Whitney's U.
    return wins.mean(axis=-1) / (count * others)


def bootstrap(statistic: Statistic, *tables: np.ndarray, draws: int = 2000) -> np.ndarray:
    """The bounds of a stratified percentile bootstrap: each task's seeds are drawn anew.

    A table is `scores[task, seed]`, and the statistic takes each with a leading axis of draws.
    """
    random = np.random.default_rng(0)
    drawn = [
        np.take_along_axis(
            table[None], random.integers(len(table.T), size=(draws, *table.shape)), 2
        )
        for table in tables
    ]
    return np.quantile(statistic(*drawn), [TAIL, 1 - TAIL], method="nearest")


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
    low, high = bootstrap(pooled_iqm, scores[None], draws=9999)
    winsorized, kept = ordered.clip(ordered[cut], ordered[-1 - cut]), seeds - 2 * cut
    margin = -stdtrit(kept - 1, TAIL) * math.sqrt(winsorized.var() * seeds / (kept * (kept - 1)))
    noise = np.mean(highs - lows) / 2  # The seeds are measured on the same deals.
    return with_errors(mean, np.maximum([mean - low, high - mean], margin), noise)


def over_tasks(statistic: Statistic, *tables: np.ndarray, degrees: float) -> Estimate:
    """With `bootstrap`'s interval, widened by Student's t: with few seeds it is too narrow."""
    from scipy.special import ndtri, stdtrit

    mean = statistic(*tables)
    if not (seeds := min((len(table.T) for table in tables if len(table.T) > 1), default=0)):
        return with_errors(mean, 0)
    low, high = bootstrap(statistic, *tables)
    widening = math.sqrt(seeds / (seeds - 1)) * stdtrit(max(degrees, 1), TAIL) / ndtri(TAIL)
    return with_errors(mean, widening * np.maximum([mean - low, high - mean], 0))


def widened(estimate: Estimate, *errors: Any) -> Estimate:
    return with_errors(estimate.mean, _errors(estimate), *errors)
