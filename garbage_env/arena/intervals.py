"""Intervals over matches, from running sums, so that memory does not grow with their number."""

import math

import numpy as np

from garbage_env.kernel.layout import Array
from garbage_env.stats import ALPHA, Estimate

_NO_SPREAD = 1e-20  # A variance below this is rounding.
# These two were tuned on resampled matches of 16 tables, to cover 95% at every size.
_SKEW_UNSEEN = 3  # The samples that miss a long tail also show too little of its skew.
_FEW = 3  # Samples that carry the spread; past this many, the allowance for rare events fades.
_TIGHTEST_NEAR = 500  # Samples; tunes the confidence sequence, which is valid for any value.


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
    return around(rate, rate - centre + margin, centre + margin - rate)


def around(mean: float, below: float, above: float, most: float = 1.0) -> Estimate:
    """An estimate within [0, `most`], where the truth lies. Luck can carry a mean outside."""
    mean = min(max(mean, 0.0), most)
    return Estimate(mean, max(mean - max(below, 0.0), 0.0), min(mean + max(above, 0.0), most))


class Moments:
    """The first four moments of one quantity, over groups of matches that are independent.

    A group has an agent once on each seat. Matches that do not fill one are left out, since a
    handicap makes the seats unlike. They give the mean only until there is a whole group.
    """

    def __init__(self, group: int) -> None:
        self.group = group
        self.matches = self.groups = 0
        self.total = self.largest = 0.0  # Of all the matches.
        self._grouped_total = 0.0
        self._origin = 0.0  # Sums are taken about an early value, to keep their precision.
        self._sums = np.zeros(4)

    def add(self, values: Array) -> None:
        """Add matches, from the start of a group."""
        self.matches += len(values)
        self.total += float(values.sum())
        self.largest = max(self.largest, float(values.max()))
        groups = len(values) // self.group
        if groups:
            self._grouped_total += float(values[: groups * self.group].sum())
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
    def counted(self) -> int:
        """How many matches the mean is of."""
        return self.groups * self.group or self.matches

    @property
    def mean(self) -> float:
        return (self._grouped_total if self.groups else self.total) / self.counted

    def _central(self) -> tuple[float, float, float]:
        one, two, three, four = (self._sums / self.groups).tolist()
        return (
            two - one**2,
            three - 3 * one * two + 2 * one**3,
            four - 4 * one * three + 6 * one**2 * two - 3 * one**4,
        )

    def estimate(self, tail: float, most: float = 1.0) -> Estimate:
        """A t interval, wider towards a long tail and where few samples carry the spread."""
        from scipy.special import ndtri, stdtrit

        if self.groups < 2:
            return around(self.mean, most, most, most)
        second, third, fourth = self._central()
        margin = informative = lean = 0.0
        if second > _NO_SPREAD:
            kurtosis = max(fourth / second**2, 1.0)
            informative = self.groups / kurtosis
            satterthwaite = 2 * self.groups / max(kurtosis - 1, 1e-9)
            error = math.sqrt(second / (self.groups - 1))
            margin = -float(stdtrit(min(self.groups - 1, satterthwaite), tail)) * error
            # Cornish and Fisher's term for the skew of a t statistic.
            skew = _SKEW_UNSEEN * third / second**1.5 / math.sqrt(self.groups)
            lean = skew * (2 * float(ndtri(tail)) ** 2 + 1) / 6 * error
        # Something too rare to have shown up may still move the mean this far (the rule of three).
        reach = max(self.mean, 1 - self.mean)
        unseen = -math.log(tail) * reach / self.groups / (1 + (informative / _FEW) ** 3)
        margin = max(margin, unseen)
        return around(self.mean, margin + max(-lean, 0), margin + max(lean, 0), most)

    def share(self, tail: float, paired: bool) -> Estimate:
        """For wins and losses: the share of all matches won, in an interval from whole groups."""
        won = self.total / self.matches
        if not self.groups:
            return around(won, 1, 1)
        _, low, high = wilson(self.mean, self._effective_trials() if paired else self.counted, tail)
        return Estimate(won, min(low, won), max(high, won))

    def _effective_trials(self) -> float:
        """How many independent wins and losses would tell as much as these matches."""
        # Two made-up groups, one all wins and one all losses, keep a spread of zero honest.
        coin = self.mean * (1 - self.mean) * self.groups + 0.5
        spread = self._central()[0] * self.groups + 0.5
        return self.groups * coin / spread
