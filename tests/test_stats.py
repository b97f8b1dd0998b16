"""How the estimates of several seeds combine. The suite's reports test those of several tasks."""

import numpy as np
import pytest
import scipy.stats

from garbage_env import stats
from garbage_env.stats import Estimate


def over_seeds(scores, noise=0.0):
    return stats.iqm_over_seeds([stats.with_errors(score, noise) for score in scores])


@pytest.mark.parametrize("count", range(1, 10))
def test_the_iqm_is_scipys_trimmed_mean(count):
    samples = np.random.default_rng(count).normal(size=(3, count))
    assert stats.iqm(samples) == pytest.approx(scipy.stats.trim_mean(samples, 0.25, axis=1))


def test_the_iqm_ignores_outliers():
    mean, low, high = over_seeds([0, 4, 5, 6, 7, 8, 9, 100])
    assert low < mean == 6.5 < high


def test_few_seeds_give_an_interval_that_covers():
    samples = np.random.default_rng(0).normal(size=(60, 3))
    assert np.mean([low < 0 < high for _, low, high in map(over_seeds, samples)]) > 0.9
    assert over_seeds([0.5, 0.5], noise=0.01) == pytest.approx((0.5, 0.49, 0.51))


def test_independent_errors_add_in_quadrature():
    first, second = Estimate(10, 7, 15), Estimate(1, -11, 5)
    assert stats.difference(first, second) == (9, 9 - 5, 9 + 13)
    assert stats.average([first, Estimate(2, -2, 14)]) == (6, 6 - 2.5, 6 + 6.5)
