"""Two reports against each other: who is ahead on each task, and over all of them."""

from collections.abc import Mapping
from typing import NamedTuple

from garbage_env import stats
from garbage_env.stats import Estimate
from garbage_env.suite.results import UNSUPPORTED, TaskResult


class Pair(NamedTuple):
    """Two of a comparison's reports, on the tasks that both have had on the same terms.

    Attributes:
        first: One label.
        second: The other.
        differences: By task, the first's score less the second's. None where one has no score.
        verdicts: By task, which is clearly ahead: `"first"`, `"second"` or `"unclear"`. It is
            `"one seed"`, `"runs lacking"`, `"no steps"` or `"unsupported"` where that rules out a
            verdict.
        probability_of_improvement: The chance that a run of the first beats a run of the second,
            on one of the comparison's `shared_tasks`. None if there are none, or a run is missing.
    """

    first: str
    second: str
    differences: Mapping[str, Estimate | None]
    verdicts: Mapping[str, str]
    probability_of_improvement: Estimate | None


def difference(first: TaskResult, second: TaskResult) -> Estimate | None:
    return first.score and second.score and stats.difference(first.score, second.score)


def why_untested(first: TaskResult, second: TaskResult) -> str | None:
    if UNSUPPORTED in (first.status, second.status):
        return UNSUPPORTED
    if {first.status, second.status} != {"ok"}:
        return "runs lacking"
    if first.steps and any(run.steps == 0 for run in first.runs + second.runs):
        return "no steps"
    return "one seed" if first._lacks_interval or second._lacks_interval else None


def verdict(first: TaskResult, second: TaskResult, tests: int) -> str:
    """This is one of so many `tests`, which share the 5% (Bonferroni)."""
    if reason := why_untested(first, second):
        return reason
    means = (stats.mean_over_seeds(task._scores, stats.TAIL / tests) for task in (first, second))
    lead = stats.difference(*means)
    return "first" if lead.low > 0 else "second" if lead.high < 0 else "unclear"
