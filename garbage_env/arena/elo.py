"""Fits one rating to each agent from the win rates of pairings.

The model is Luce's: an agent's chance is its share of the table's strength. The fit is to the rates
themselves, whose errors are close to normal. Those of their log-odds are not, near 0 and 1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from garbage_env.kernel.layout import Array
from garbage_env.stats import Estimate

ELO_PER_LOG_ODDS = 400 / math.log(10)
UNBOUNDED = 3000.0  # Elo points that stand for "no bound", as after a clean sweep.
_Z = 1.959964  # Standard errors in half a 95% interval.


class Pairing(NamedTuple):
    """One pairing of a leaderboard.

    Attributes:
        agent: The name of the agent on one seat.
        opponent: The name of the agent on each of the others.
        win_rate: The first one's, luck-adjusted unless that was turned off.
    """

    agent: str
    opponent: str
    win_rate: Estimate


class _Model:
    """Strengths are log-odds above the anchor, which has no column."""

    def __init__(
        self, rated: Sequence[str], pairings: Sequence[Pairing], players: int, games: int
    ) -> None:
        self.design = np.array(
            [[(name == agent) - (name == other) for name in rated] for agent, other, _ in pairings],
            float,
        )
        means, lows, highs = np.array([pairing.win_rate for pairing in pairings]).T
        # The longer side, since the other may have been cut off at 0 or 1.
        self.errors = np.maximum(means - lows, highs - means).clip(1e-12) / _Z
        edge = np.minimum(0.25 / games, self.errors / 2)  # A clean sweep has no finite log-odds.
        self.rates, self.outnumbered = means.clip(edge, 1 - edge), math.log(players - 1)

    def first_guess(self) -> Array:
        log_odds = np.log(self.rates / (1 - self.rates)) + self.outnumbered
        weights = self.rates * (1 - self.rates) / self.errors
        return np.linalg.lstsq(self.design * weights[:, None], log_odds * weights, rcond=None)[0]

    def best(self, start: Array, held: int | None = None) -> tuple[Array, float]:
        """The strengths that fit best, one `held` as in `start`, and their sum of squares."""
        from scipy.optimize import least_squares
        from scipy.special import expit

        free = np.arange(len(start)) != held
        design, offset = self.design[:, free], self.design[:, ~free] @ start[~free]

        def chances(strengths: Array) -> Array:
            return expit(design @ strengths + offset - self.outnumbered)

        def residuals(strengths: Array) -> Array:
            return (chances(strengths) - self.rates) / self.errors

        def slopes(strengths: Array) -> Array:
            fitted = chances(strengths)
            return design * (fitted * (1 - fitted) / self.errors)[:, None]

        found = start.copy()
        if free.any():
            found[free] = least_squares(residuals, start[free], slopes, method="lm").x
        return found, float(np.square(residuals(found[free])).sum())

    def bound(self, fitted: Array, squares: float, agent: int, direction: int) -> float:
        """The furthest strength in this direction that the results do not rule out."""
        from scipy.optimize import brentq

        nearest = fitted

        def excess(distance: float) -> float:
            nonlocal nearest
            start = nearest.copy()
            start[agent] = fitted[agent] + direction * distance
            others, its_squares = self.best(start, agent)
            beyond = math.sqrt(max(its_squares - squares, 0)) - _Z
            nearest = others if beyond < 0 else nearest
            return beyond

        furthest = UNBOUNDED / ELO_PER_LOG_ODDS - direction * fitted[agent]
        inside, outside = 0.0, min(0.05, furthest)
        while excess(outside) < 0:
            if outside >= furthest:
                return direction * math.inf
            inside, outside = outside, min(3 * outside, furthest)
        return fitted[agent] + direction * brentq(excess, inside, outside, xtol=1e-6, rtol=1e-4)


def fit(
    names: Sequence[str], anchor: str, pairings: Sequence[Pairing], players: int, games: int
) -> dict[str, Estimate]:
    """Elo points above `anchor`, best first: weighted least squares, with profile intervals.

    `players` sat at each table, and each of the `pairings` played `games` matches.
    """
    rated = [name for name in names if name != anchor]
    model = _Model(rated, pairings, players, games)
    fitted, squares = model.best(model.first_guess())
    ratings = {anchor: Estimate(0.0, 0.0, 0.0)}
    for agent, name in enumerate(rated):
        low, high = -math.inf, math.inf
        if games >= players:  # Else no agent has tried every seat, and all pairings lean alike.
            low, high = (model.bound(fitted, squares, agent, direction) for direction in (-1, 1))
        points = np.array([fitted[agent], low, high]) * ELO_PER_LOG_ODDS
        ratings[name] = Estimate(*points.clip(-UNBOUNDED, UNBOUNDED).tolist())
    return dict(sorted(ratings.items(), key=lambda item: -item[1].mean))
