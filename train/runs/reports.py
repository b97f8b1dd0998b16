"""What finished runs come to: the summary of several seeds, and tables."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env import notices
from garbage_env.arena import Estimate, intervals
from garbage_env.arena.intervals import middle_half as middle_half
from garbage_env.arena.regret_checks import FAILED
from garbage_env.inputs import reading
from garbage_env.output import files, run_folder, tables
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, metrics


def interquartile_mean(scores: Sequence[float], noise: float = 0.0) -> Estimate:
    """The mean of the middle half. `noise` is the margin of a measurement that all seeds share.

    Each bound is the further of a percentile bootstrap's over the seeds, and that of Tukey and
    McLaughlin's t interval. The bootstrap never leaves the scores' range, which few seeds must.
    """
    from scipy import stats

    mean, count, cut = float(middle_half(scores)), len(scores), len(scores) // 4
    resampled = stats.bootstrap(
        [scores],
        middle_half,
        method="percentile",
        batch=1000,
        random_state=np.random.default_rng(0),
    )
    low, high = map(float, resampled.confidence_interval)
    ordered, kept = np.sort(scores), count - 2 * cut
    spread = np.var(ordered.clip(ordered[cut], ordered[-1 - cut])) * count
    margin = stats.t.ppf(0.975, kept - 1) * math.sqrt(spread / (kept * (kept - 1)))
    below, above = (math.hypot(max(side, margin), noise) for side in (mean - low, high - mean))
    return Estimate(mean, mean - below, mean + above)


def over_seeds(rates: Sequence[Estimate]) -> Estimate:
    """The interquartile mean of what each seed measured. One seed keeps its own interval."""
    if len(rates) == 1:
        return rates[0]
    noise = float(np.mean([rate.margin for rate in rates]))
    mean, low, high = interquartile_mean([rate.mean for rate in rates], noise)
    return intervals.around(mean, mean - low, high - mean)


@notices.waiting("comparing the seeds")
def summarise(runs: dict[Path, RunSettings], folder: Path) -> dict[str, Any]:
    """Write the results and the chart of these seeds together, and return the results."""
    reports = [reading.read_json(run / run_folder.RESULTS)["against"] for run in runs]
    against = {}
    for opponent in reports[0]:
        rates = [Estimate(**report[opponent]["adjusted_win_rate"]) for report in reports]
        against[opponent] = {
            "by_seed": [rate.mean for rate in rates],
            "interquartile_mean": over_seeds(rates)._asdict(),
        }
    summary = {"format": 1, "seeds": [one.seed for one in runs.values()], "against": against}
    files.write(folder / run_folder.RESULTS, json.dumps(summary, indent=2))
    metrics.write_chart(
        folder, {run.name: checkpoints.measurements(run, runs[run]) for run in runs}
    )
    return summary


def _seeds_table(report: dict[str, Any]) -> str:
    each_named = len(report["seeds"]) <= metrics.MOST_RUNS_NAMED
    columns = [f"seed {seed}" for seed in report["seeds"]] if each_named else ["worst", "best"]
    rows = []
    for name, one in report["against"].items():
        scores = one["by_seed"] if each_named else (min(one["by_seed"]), max(one["by_seed"]))
        middle = Estimate(**one["interquartile_mean"])
        rows.append([name, middle.percent(), *map("{:.2%}".format, scores)])
    return tables.table(["against", "interquartile mean (95%)", *columns], rows)


def regret_verdict(against: dict[str, Any]) -> str | None:
    """Of the check of regret against one baseline. Results of earlier releases have none."""
    return against.get("regret_check", {}).get("verdict")


def table(report: dict[str, Any]) -> str:
    against = report["against"].items()
    if "seeds" in report:
        return f"Luck-adjusted win rates over whole matches.\n\n{_seeds_table(report)}"
    keys = ("win_rate", "adjusted_win_rate", "regret_per_match")
    rows = [[name, *(Estimate(**one[key]).percent() for key in keys)] for name, one in against]
    lines = [
        f"After {report['steps']:,} steps; {report['games']:,} whole matches against each "
        "baseline, with 95% intervals.\n",
        tables.table(["against", "win rate", "luck-adjusted", "regret per match"], rows),
    ]
    if failed := [name for name, one in against if regret_verdict(one) == FAILED]:
        said = f"Regret is not to be trusted against {', '.join(failed)}: it misses the lead."
        lines += ["", *tables.paragraphs([said])]
    return "\n".join(lines)
