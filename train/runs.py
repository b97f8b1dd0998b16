"""What `garbage train` and `garbage compare` do: one seed or several, here or on Ray."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env import cluster, files, reading, tabular
from garbage_env.agents import seats
from garbage_env.arena import Estimate
from garbage_env.errors import InputError
from garbage_env.train import folders, history, ppo, remote
from garbage_env.train import settings as configs
from garbage_env.train.settings import Settings


def _by_folder(settings: Settings, folder: Path) -> dict[Path, Settings]:
    if settings.seeds == 1:
        return {folder: settings}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    return {
        folder / f"seed-{seed}": dataclasses.replace(settings, seed=seed, seeds=1) for seed in seeds
    }


def _print_row(row: history.Row, prefix: str = "") -> None:
    rate = Estimate(row["adjusted_win_rate"], row["adjusted_low"], row["adjusted_high"])
    print(
        f"{prefix}{row['steps']:>11,.0f} steps: wins {rate.percent()} against {history.YARDSTICK}, "
        f"regret {row['regret_per_match']:.3%}",
        file=sys.stderr,
    )


def interquartile_mean(scores: Sequence[float]) -> Estimate:
    """The mean of the middle half, with a percentile bootstrap over the seeds."""
    from scipy import stats

    def middle(sample: Any, axis: int = 0) -> Any:
        return stats.trim_mean(sample, 0.25, axis=axis)

    resamples = np.random.default_rng(0).choice(scores, (10_000, len(scores)))
    low, high = np.quantile(middle(resamples, axis=1), [0.025, 0.975]).tolist()
    return Estimate(float(middle(scores)), low, high)


def _summarise(runs: dict[Path, Settings], folder: Path) -> dict[str, Any]:
    reports = [reading.read_json(run / folders.RESULTS)["against"] for run in runs]
    against = {}
    for opponent in reports[0]:
        scores = [report[opponent]["adjusted_win_rate"]["mean"] for report in reports]
        against[opponent] = {
            "by_seed": scores,
            "interquartile_mean": interquartile_mean(scores)._asdict(),
        }
    summary = {"format": 1, "seeds": [one.seed for one in runs.values()], "against": against}
    files.write(folder / folders.RESULTS, json.dumps(summary, indent=2))
    history.chart(folder / history.CHART, {run.name: history.read_csv(run) for run in runs})
    return summary


def train(settings: Settings, folder: Path, resume: bool, ray: str | None = None) -> dict[str, Any]:
    """Train every seed. Returns what the folder's results file holds."""
    opponents = [seats.player(spec, settings.rules) for spec in settings.opponents]
    if ray is not None:
        cluster.join(ray)  # A wrong address is to leave no folder behind.
    runs = _by_folder(settings, folder)
    with contextlib.ExitStack() as claims:
        for run, its_settings in ({folder: settings} | runs).items():
            claims.enter_context(folders.claim(run, its_settings, resume))
        if ray is not None:
            remote.train(
                ray,
                runs,
                opponents,
                lambda run: _print_row(history.read_csv(run)[-1], f"{run.name}: "),
            )
        for run, its_settings in runs.items() if ray is None else ():
            print(f"Training seed {its_settings.seed} into {run}", file=sys.stderr)
            ppo.train(its_settings, run, opponents, _print_row)
        if settings.seeds > 1:
            return _summarise(runs, folder)
        return reading.read_json(folder / folders.RESULTS)


def table(report: dict[str, Any]) -> str:
    against = report["against"].items()
    if "seeds" in report:
        header = [
            "against",
            "interquartile mean (95%)",
            *(f"seed {seed}" for seed in report["seeds"]),
        ]
        rows = [
            [
                name,
                Estimate(**one["interquartile_mean"]).percent(),
                *map("{:.2%}".format, one["by_seed"]),
            ]
            for name, one in against
        ]
        return f"Luck-adjusted win rates over whole matches.\n\n{tabular.table(header, rows)}"
    keys = ("win_rate", "adjusted_win_rate", "regret_per_match")
    rows = [[name, *(Estimate(**one[key]).percent() for key in keys)] for name, one in against]
    return (
        f"After {report['steps']:,} steps; {report['games']:,} whole matches against each "
        f"baseline, with 95% intervals.\n\n"
        + tabular.table(["against", "win rate", "luck-adjusted", "regret per match"], rows)
    )


def compare(named: Sequence[str], chart: reading.PathLike) -> str:
    """Chart these runs, each seed of each. Returns a table of their last measurements."""
    curves = {}
    for folder in map(reading.path, named):
        if not (folder / folders.SETTINGS).is_file():
            raise InputError(f"{folder} holds no {folders.SETTINGS}; name a run's folder")
        for run in _by_folder(configs.load(folder / folders.SETTINGS), folder):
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
    return tabular.table(["run", "steps", f"against {history.YARDSTICK}", "regret"], rows)
