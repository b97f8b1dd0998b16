"""Tests regret against the win rate that it should explain.

With true values, an agent's luck-adjusted result is its chance at the start, less its own regret,
plus what the others' regret gave it. What is left over is the error of the values.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from garbage_env.arena.blocks import Block, Job
from garbage_env.arena.intervals import Moments
from garbage_env.results.json_data import json_data
from garbage_env.stats import Estimate
from garbage_env.values.by_rules import is_exact, opening_chances

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"
_SHARE_OF_LEAD, _LEAST_TOLERANCE = 0.2, 0.001


class RegretCheck(NamedTuple):
    """Whether regret explains an agent's lead, to within a fifth of it or 0.1 points.

    Attributes:
        verdict: `"passed"`, `"failed"`, or `"undecided"` if the matches cannot tell.
        lead: Its adjusted win rate, less an even share, or on a fixed seat less that seat's chance.
        lead_by_regret: What the others' regret gave it, less its own regret.
        gap: The first less the second, which should be zero.
    """

    verdict: str
    lead: float
    lead_by_regret: float
    gap: Estimate

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data."""
        return json_data(self._asdict())


def is_among_copies(names: Iterable[str], rotates: bool) -> bool:
    """Copies that rotate have no lead by either measure, however wrong the values are."""
    return rotates and len(set(names)) == 1


class Checker:
    """Keeps the sums for one agent's check."""

    def __init__(self, job: Job, agent: int) -> None:
        self._agent, self._is_exact = agent, is_exact(job.rules)
        self._start = 1 / job.rules.players if job.rotates else opening_chances(job.rules)[agent]
        names = (player.name for player in job.players)
        self._can_pass = self._is_exact or not is_among_copies(names, job.rotates)
        self._leads, self._gaps_as_shares = Moments(job.group), Moments(job.group)

    def add(self, block: Block) -> None:
        agent = self._agent
        leads = block.wins[agent] - block.luck[agent] - self._start
        self._leads.add(leads)
        self._gaps_as_shares.add((1 + leads - block.gifts[agent] + block.regret[agent]) / 2)

    def check(self, tail: float) -> RegretCheck:
        lead = self._leads.mean
        gap = Estimate(*(2 * share - 1 for share in self._gaps_as_shares.estimate(tail)))
        if self._is_exact and self._leads.groups:  # It holds in each match, not just on average.
            gap = Estimate(gap.mean, gap.mean, gap.mean)
        tolerance, verdict = max(_SHARE_OF_LEAD * abs(lead), _LEAST_TOLERANCE), UNDECIDED
        if gap.low > tolerance or gap.high < -tolerance:
            verdict = FAILED
        elif self._can_pass and -tolerance <= gap.low and gap.high <= tolerance:
            verdict = PASSED
        return RegretCheck(verdict, lead, lead - gap.mean, gap)
