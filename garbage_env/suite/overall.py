"""One number for many tasks: the interquartile mean of Agarwal et al., arXiv 2108.13264."""

import math
from collections.abc import Collection

import numpy as np

from garbage_env.arena.intervals import ALPHA, Estimate, middle_half
from garbage_env.kernel.layout import Array
from garbage_env.suite.results import TaskResult

RULE = (
    "It is the mean of the middle half of all runs. A failed run ranks last, so there is none if "
    "over a quarter have failed. It needs the same number of seeds on each task."
)


_DRAWS = 2000


def _margins_over_seeds(scores: Array, mean: float) -> Array:
    """Below and above: a stratified bootstrap's, widened by Student's t since seeds are few."""
    from scipy.special import ndtri, stdtrit

    tasks, seeds = scores.shape
    picks = np.random.default_rng(0).integers(seeds, size=(_DRAWS, tasks, seeds))
    draws = middle_half(scores[np.arange(tasks)[:, None], picks].reshape(_DRAWS, -1), axis=1)
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2], method="nearest")
    degrees = max(tasks * (seeds - 1) / 2, 1)  # Only half of the runs count.
    widening = math.sqrt(seeds / (seeds - 1)) * stdtrit(degrees, ALPHA / 2) / ndtri(ALPHA / 2)
    return widening * np.maximum([mean - low, high - mean], 0)


def interquartile_mean(results: Collection[TaskResult]) -> Estimate | None:
    counts = {count for one in results for count in (one.seeds, len(one.runs))}
    if len(counts) > 1:
        return None
    table = [[run.score or (-math.inf, 0, 0) for run in one.runs] for one in results]
    scores, lows, highs = np.array(table).transpose(2, 0, 1)
    if not math.isfinite(mean := float(middle_half(scores, axis=None))):
        return None
    if counts == {1} and any(one._is_learned for one in results):
        return Estimate(mean, -math.inf, math.inf)
    cut, ranks = scores.size // 4, scores.argsort(axis=None).argsort().reshape(scores.shape)
    is_kept = (cut <= ranks) & (ranks < scores.size - cut)
    # A task's runs share the errors of its floor and ceiling, so theirs add up in full.
    scoring = np.linalg.norm(((highs - lows) / 2 * is_kept).sum(axis=1)) / is_kept.sum()
    spread = np.zeros(2) if counts == {1} else _margins_over_seeds(scores, mean)
    below, above = np.hypot(spread, scoring).tolist()
    return Estimate(mean, mean - below, mean + above)
