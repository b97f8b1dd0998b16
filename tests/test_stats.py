"""How the estimates of several seeds combine. The suite's reports test their coverage."""

import functools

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


# By task and seed.
FIRST = np.array([[0.9, 1.0, 1.0, 0.9, 1.0, 1.0, 0.8, 1.0, 0.9, 0.8], [1.0, 0.4, 0.5, 0.4, 1.0, 1.0, 0.9, 0.6, 0.5, 0.9], [0.7, -0.2, 0.6, 0.5, -0.1, 0.2, 0.0, 0.4, -0.2, -0.2], [0.4, 1.0, -1.0, -0.7, -0.9, 0.7, 1.0, 0.1, 0.4, -0.2]])  # fmt: skip
SECOND = np.array([[1.1, 1.0, 1.0, 1.1, 1.0, 1.1, 1.0, 1.1, 1.1, 0.9], [0.9, 0.7, 0.9, 0.6, 1.0, 0.8, 1.1, 0.5, 0.5, 0.7], [1.1, 0.1, 1.1, 1.1, -0.0, 0.9, 0.7, -0.0, 0.2, 0.0], [-0.5, 0.6, -0.5, 0.3, -0.8, 1.1, 0.7, 1.0, -0.5, -0.8]])  # fmt: skip


@pytest.mark.parametrize(
    ("statistic", "tables", "expected"),
    [
        (stats.pooled_iqm, [FIRST], (0.62, 0.465, 0.745)),
        (stats.optimality_gap, [FIRST], (0.525, 0.4, 0.655)),
        (stats.optimality_gap, [SECOND], (0.4275, 0.2975, 0.56)),
        (stats.probability_of_improvement, [FIRST, SECOND], (0.33875, 0.22875, 0.45875)),
        (functools.partial(stats.share_above, 0), [FIRST], (0.775, 0.675, 0.875)),
        (functools.partial(stats.share_above, 0.5), [FIRST], (0.525, 0.4, 0.65)),
        (functools.partial(stats.share_above, 0.9), [FIRST], (0.25, 0.125, 0.375)),
    ],
)
def test_statistics_and_their_bootstrap_are_rliables(statistic, tables, expected):
    """The values are those of rliable 1.2.0, with 5,000 to 50,000 draws."""
    assert statistic(*tables) == pytest.approx(expected[0])
    assert stats.bootstrap(statistic, *tables, draws=20_000) == pytest.approx(
        expected[1:], abs=0.01
    )
