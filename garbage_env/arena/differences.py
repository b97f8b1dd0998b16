"""Tells which differences between agents are real, from their results on the same deals."""

import math
from collections.abc import Sequence

import numpy as np

from garbage_env.arena.intervals import Moments
from garbage_env.kernel.layout import Array
from garbage_env.stats import ALPHA


def clear_leads(samples: Sequence[Array]) -> Array:
    """`leads[a, b]`: agent `a` is clearly stronger than `b`.

    Each agent has a win rate in each sample of deals. The chance that any of the leads is only luck
    is at most `ALPHA`, since each pair is tested at its share of that (Bonferroni).
    """
    count = len(samples)
    leads = np.zeros((count, count), bool)
    if count < 2 or len(samples[0]) < 2:
        return leads
    from scipy.special import ndtri

    rates, tail = np.array(samples), ALPHA / (2 * math.comb(count, 2))
    for agent in range(count):
        gaps = rates[agent] - rates
        # A plain test first: the careful one is slower, and never finds more.
        least = -ndtri(tail) * gaps.std(axis=1) / math.sqrt(rates.shape[1])
        for other in np.flatnonzero(gaps.mean(axis=1) > least):
            as_share = Moments(1)
            as_share.add((1 + gaps[other]) / 2)
            leads[agent, other] = as_share.estimate(tail).low > 0.5
    return leads
