"""Means with intervals, from running sums, so that memory does not grow with the matches."""

import math
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import Array

ALPHA = 0.05
_NO_SPREAD = 1e-20  # A variance below this is rounding.
_TIGHTEST_NEAR = 500  # Samples; tunes the confidence sequence, which is valid for any value.


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def percent(self, digits: int = 2) -> str:
        return "{:.{d}%} ({:.{d}%} to {:.{d}%})".format(*self, d=digits)


def tail_at_any_time(samples: int) -> float:
    """The chance in each tail at which intervals hold for all sample sizes at once.

    This is Robbins's normal-mixture confidence sequence.
    """
    from scipy.special import ndtr

    ratio = max(samples, 1) / _TIGHTEST_NEAR
    return float(ndtr(-math.sqrt((1 + 1 / ratio) * math.log((1 + ratio) / ALPHA**2))))


def wilson(rate: float, trials: float, tail: float) -> Estimate:
    from scipy.special import ndtri

    weight = float(ndtri(tail)) ** 2 / trials
    centre = (rate + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * (rate * (1 - rate) + weight / 4)) / (1 + weight)
    return _within_range(rate, centre - margin, centre + margin)


def _within_range(mean: float, low: float, high: float, most: float = 1.0) -> Estimate:
    return Estimate(mean, min(max(low, 0.0), mean), max(min(high, most), mean))


class Moments:
    """The first four moments of one quantity, over groups of matches that are independent."""

    def __init__(self, group: int) -> None:
        self.group = group
        self.matches = self.groups = 0
        self.total = 0.0
        self._origin = 0.0  # Sums are taken about an early value, to keep their precision.
        self._sums = np.zeros(4)

    def add(self, values: Array) -> None:
        """Add matches. Those that do not fill a last group count towards the mean alone."""
        self.matches += len(values)
        self.total += float(values.sum())
        groups = len(values) // self.group
        if groups:
            places = (values[place :: self.group][:groups] for place in range(self.group))
            means = sum(places, np.zeros(groups)) / self.group
            self._origin = self._origin if self.groups else float(means.mean())
            offsets = means - self._origin
            squares = offsets * offsets
            self._sums += [
                power.sum() for power in (offsets, squares, squares * offsets, squares**2)
            ]
            self.groups += groups

    @property
    def mean(self) -> float:
        return self.total / self.matches

    def _central(self) -> tuple[float, float]:
        one, two, three, four = self._sums / self.groups
        return two - one**2, four - 4 * one * three + 6 * one**2 * two - 3 * one**4

    def estimate(self, tail: float, most: float = 1.0) -> Estimate:
        """A t interval that widens when few of the samples carry the spread, or none does."""
        from scipy.special import stdtrit

        if self.groups < 2:
            return _within_range(self.mean, 0.0, most, most)
        second, fourth = self._central()
        margin = informative = 0.0
        if second > _NO_SPREAD:
            kurtosis = max(fourth / second**2, 1.0)
            informative = self.groups / kurtosis
            freedom = min(
                self.groups - 1, 2 * self.groups / max(kurtosis - 1, 1e-9)
            )  # Satterthwaite
            margin = -float(stdtrit(freedom, tail)) * math.sqrt(second / (self.groups - 1))
        # Something too rare to have shown up may still move the mean this far (the rule of three).
        reach = max(self.mean, 1 - self.mean)
        unseen = -math.log(tail) * reach / self.groups / (1 + informative) ** 2
        margin = max(margin, unseen)
        return _within_range(self.mean, self.mean - margin, self.mean + margin, most)

    def effective_trials(self) -> float:
        """How many independent wins and losses would tell as much as these matches."""
        if not self.groups:
            return 1.0
        # Two made-up groups, one all wins and one all losses, keep a spread of zero honest.
        coin = self.mean * (1 - self.mean) * self.groups + 0.5
        spread = self._central()[0] * self.groups + 0.5
        return self.groups * coin / spread
