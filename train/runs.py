"""Trains each seed of a run, here or on Ray."""

import contextlib
from pathlib import Path
from typing import Any

from garbage_env.agents import seats
from garbage_env.inputs import reading
from garbage_env.parallel import cluster
from garbage_env.train import folders, ppo, progress, remote, reports
from garbage_env.train.settings import Settings


def train(settings: Settings, folder: Path, resume: bool, ray: str | None = None) -> dict[str, Any]:
    """Train every seed. Returns what the folder's results file holds."""
    opponents = [seats.player(spec, settings.rules) for spec in settings.opponents]
    runs = folders.by_seed(folder, settings)
    for run, its_settings in ({folder: settings} | runs).items():
        folders.check(run, its_settings, resume)
    if ray is not None:
        cluster.join(ray)  # A wrong address is to leave no folder behind.
    if resume and not folders.holds_run(folder):
        progress.tell(f"There is no run in {folder} to resume, so this starts one.")
    # A lock is an open file, so each seed's folder is claimed only while it trains.
    with folders.claim(folder, settings, resume) if len(runs) > 1 else contextlib.nullcontext():
        if ray is not None:
            remote.train(ray, runs, resume, opponents, progress.print_row)
        for run, its_settings in runs.items() if ray is None else ():
            with folders.claim(run, its_settings, resume):
                progress.tell(f"Training seed {its_settings.seed} into {run}")
                ppo.train(its_settings, run, opponents, progress.print_row)
        if len(runs) > 1:
            return reports.summarise(runs, folder)
    return reading.read_json(folder / folders.RESULTS)
