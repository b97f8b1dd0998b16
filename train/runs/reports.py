"""What finished runs come to: the summary of several seeds, and the table of a results file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env import notices, stats
from garbage_env.arena.regret_checks import FAILED
from garbage_env.inputs import reading
from garbage_env.output import files
from garbage_env.output.run_folder import RESULTS
from garbage_env.results.table import Table, render
from garbage_env.stats import Estimate
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, metrics

_MOST_SEEDS_SHOWN = 10


def iqm_of_rates(rates: Sequence[Estimate]) -> Estimate:
    return Estimate(*np.clip(stats.iqm_over_seeds(rates), 0, 1).tolist())


def regret_verdict(against: dict[str, Any]) -> str | None:
    """Of the check of regret against one baseline. Results of earlier releases have none."""
    return against.get("regret_check", {}).get("verdict")


@notices.waiting("comparing the seeds")
def summarise(runs: dict[Path, RunSettings], folder: Path) -> None:
    """Write the results and the chart of these seeds together."""
    by_seed = [reading.read_json(run / RESULTS)["against"] for run in runs]
    against = {}
    for opponent in by_seed[0]:
        rates = [Estimate(**results[opponent]["adjusted_win_rate"]) for results in by_seed]
        against[opponent] = {
            "by_seed": [rate.mean for rate in rates],
            "interquartile_mean": iqm_of_rates(rates)._asdict(),
        }
    seeds = [settings.seed for settings in runs.values()]
    summary = {"format": 1, "seeds": seeds, "against": against}
    files.write(folder / RESULTS, json.dumps(summary, indent=2))
    rows = {run.name: checkpoints.measurements(run, settings) for run, settings in runs.items()}
    metrics.write_chart(folder, rows)


def _table_of_seeds(summary: dict[str, Any]) -> str:
    shows_each = len(summary["seeds"]) <= _MOST_SEEDS_SHOWN
    columns = [f"seed {seed}" for seed in summary["seeds"]] if shows_each else ["worst", "best"]
    rows = []
    for opponent, result in summary["against"].items():
        rates = result["by_seed"]
        shown = [f"{rate:.2%}" for rate in (rates if shows_each else (min(rates), max(rates)))]
        rows.append([opponent, Estimate(**result["interquartile_mean"]), *shown])
    header = ["against", "interquartile mean (95%)", *columns]
    return render(["Luck-adjusted win rates over whole matches."], Table(header, rows))


def table(results: dict[str, Any]) -> str:
    """A results file as text."""
    if "seeds" in results:
        return _table_of_seeds(results)
    against, keys = results["against"], ("win_rate", "adjusted_win_rate", "regret_per_match")
    rows = [
        [name, f"{(results | one)['games']:,}", *(Estimate(**one[key]) for key in keys)]
        for name, one in against.items()
    ]
    caption = (
        f"After {results['steps']:,} steps; whole matches, with 95% intervals. A row stops once "
        f"it is precise enough, or at {results['games']:,}."
    )
    failed = ", ".join(name for name in against if regret_verdict(against[name]) == FAILED)
    return render(
        [caption],
        Table(["against", "matches", "win rate", "luck-adjusted", "regret per match"], rows),
        [f"Regret is not to be trusted against {failed}: it misses the lead."] if failed else [],
    )
