"""What finished runs come to: the summary of several seeds, tables, and comparisons."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env.arena import Estimate, intervals
from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import files, tables
from garbage_env.train import folders, history
from garbage_env.train import settings as configs
from garbage_env.train.settings import Settings


def interquartile_mean(scores: Sequence[float], noise: float = 0.0) -> Estimate:
    """The mean of the middle half. `noise` is the margin of a measurement that all seeds share.

    Each bound is the further of a percentile bootstrap's over the seeds, and that of Tukey and
    McLaughlin's t interval. The bootstrap never leaves the scores' range, which few seeds must.
    """
    from scipy import stats

    def middle(sample: Any, axis: int = 0) -> Any:
        return stats.trim_mean(sample, 0.25, axis=axis)

    mean, count, cut = float(middle(scores)), len(scores), len(scores) // 4
    resampled = stats.bootstrap(
        [scores], middle, method="percentile", batch=1000, random_state=np.random.default_rng(0)
    )
    low, high = map(float, resampled.confidence_interval)
    ordered, kept = np.sort(scores), count - 2 * cut
    spread = np.var(ordered.clip(ordered[cut], ordered[-1 - cut])) * count
    margin = stats.t.ppf(0.975, kept - 1) * math.sqrt(spread / (kept * (kept - 1)))
    below, above = (math.hypot(max(side, margin), noise) for side in (mean - low, high - mean))
    return Estimate(mean, mean - below, mean + above)


def summarise(runs: dict[Path, Settings], folder: Path) -> dict[str, Any]:
    """Write the results and the chart of these seeds together, and return the results."""
    reports = [reading.read_json(run / folders.RESULTS)["against"] for run in runs]
    against = {}
    for opponent in reports[0]:
        rates = [Estimate(**report[opponent]["adjusted_win_rate"]) for report in reports]
        scores = [rate.mean for rate in rates]
        noise = float(np.mean([rate.margin for rate in rates]))
        mean, low, high = interquartile_mean(scores, noise)
        against[opponent] = {
            "by_seed": scores,
            "interquartile_mean": intervals.around(mean, mean - low, high - mean)._asdict(),
        }
    summary = {"format": 1, "seeds": [one.seed for one in runs.values()], "against": against}
    files.write(folder / folders.RESULTS, json.dumps(summary, indent=2))
    history.write_chart(folder, {run.name: folders.measurements(run, runs[run]) for run in runs})
    return summary


def _seeds_table(report: dict[str, Any]) -> str:
    each_named = len(report["seeds"]) <= history.MOST_RUNS_NAMED
    columns = [f"seed {seed}" for seed in report["seeds"]] if each_named else ["worst", "best"]
    rows = []
    for name, one in report["against"].items():
        scores = one["by_seed"] if each_named else (min(one["by_seed"]), max(one["by_seed"]))
        middle = Estimate(**one["interquartile_mean"])
        rows.append([name, middle.percent(), *map("{:.2%}".format, scores)])
    return tables.table(["against", "interquartile mean (95%)", *columns], rows)


def table(report: dict[str, Any]) -> str:
    against = report["against"].items()
    if "seeds" in report:
        return f"Luck-adjusted win rates over whole matches.\n\n{_seeds_table(report)}"
    keys = ("win_rate", "adjusted_win_rate", "regret_per_match")
    rows = [[name, *(Estimate(**one[key]).percent() for key in keys)] for name, one in against]
    return (
        f"After {report['steps']:,} steps; {report['games']:,} whole matches against each "
        f"baseline, with 95% intervals.\n\n"
        + tables.table(["against", "win rate", "luck-adjusted", "regret per match"], rows)
    )


def compare(named: Sequence[str], chart: reading.PathLike) -> str:
    """Chart these runs, each seed of each. Returns a table of their last measurements."""
    curves = {}
    for folder in map(reading.path, named):
        if not (folder / folders.SETTINGS).is_file():
            raise InputError(f"{folder} holds no {folders.SETTINGS}; name a run's folder")
        for run in folders.by_seed(folder, configs.load(folder / folders.SETTINGS)):
            curves[str(run)] = history.read_csv(run)
    history.chart(chart, curves)
    rows = [
        [
            name,
            f"{last['steps']:,.0f}",
            f"{last['adjusted_win_rate']:.2%}",
            f"{last['regret_per_match']:.3%}",
        ]
        for name, (*_, last) in curves.items()
    ]
    return tables.table(["run", "steps", f"against {history.YARDSTICK}", "regret"], rows)
