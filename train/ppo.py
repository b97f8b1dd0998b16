"""One training run, from top to bottom. `python -m train.ppo` is `garbage train`."""

import gc
import json
import math
import runpy
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbage_env import arena
from garbage_env.agents import BASELINES, seats, weights
from garbage_env.agents.network import Network
from garbage_env.output import files, progress_bars
from garbage_env.train import folders, history
from garbage_env.train.event_log import EventLog
from garbage_env.train.history import YARDSTICK, Row
from garbage_env.train.settings import Settings

if TYPE_CHECKING:
    from garbage_env.train.learner import Learner

_EARLY_UPDATES = 4  # Each of these is saved and measured: most of the learning is in them.
_CHART_SECONDS = 20
# The learner's deals come from its own seed. These are the seeds of the measurements.
_PROGRESS_SEED, _FINAL_SEED = 2**63 + 1, 2**63 + 2


def _against(policy: Network, opponent: str, settings: Settings, games: int, seed: int) -> Any:
    agents: list[Any] = [policy, *[opponent] * (settings.rules.players - 1)]
    return arena.play(agents, settings.rules, games=games, seed=seed).agents[0]


def _measure(learner: "Learner", seconds: float) -> Row:
    settings = learner.settings
    result = _against(learner.policy(), YARDSTICK, settings, settings.eval_games, _PROGRESS_SEED)
    return {
        "steps": learner.steps,
        "cpu_seconds": round(seconds, 2),
        "adjusted_win_rate": result.adjusted_win_rate.mean,
        "adjusted_low": result.adjusted_win_rate.low,
        "adjusted_high": result.adjusted_win_rate.high,
        "win_rate": result.win_rate.mean,
        "regret_per_match": result.regret_per_match.mean,
        **learner.losses(),
    }


def _next_stretch(done: int, settings: Settings) -> tuple[int, bool]:
    """How many updates to make before the next checkpoint, and whether to measure there."""
    if done < _EARLY_UPDATES:
        return 1, True
    spacing = math.ceil(settings.updates / settings.evaluations)
    to_measure = min(spacing - done % spacing, settings.updates - done)
    return min(to_measure, settings.checkpoint_every), to_measure <= settings.checkpoint_every


def _save_weights(learner: "Learner", folder: Path) -> None:
    notes = {"steps": learner.steps, "settings": learner.settings.to_dict()}
    weights.save(learner.policy(), folder / weights.RUN_WEIGHTS, **notes)


def _finish(policy: Network, settings: Settings, folder: Path, rows: Sequence[Row]) -> None:
    history.write_csv(folder, rows)
    history.write_chart(folder, {folder.name: rows})
    results = {
        opponent: _against(policy, opponent, settings, settings.final_games, _FINAL_SEED).to_dict()
        for opponent in BASELINES
    }
    report = {"format": 1, "steps": rows[-1]["steps"], "games": settings.final_games}
    files.write(folder / folders.RESULTS, json.dumps(report | {"against": results}, indent=2))


def train(
    settings: Settings,
    folder: Path,
    opponents: Sequence[seats.Player],
    on_measured: Callable[[Row], None] | None = None,
    pause_after: float = math.inf,
) -> bool:
    """Start or go on with the run in a claimed folder. False if it paused after some seconds."""
    import torch

    from garbage_env.train.learner import Learner

    torch.set_num_threads(1)  # The net is too small for more, and sums then keep their order.
    learner, rows = Learner(settings, opponents), list[Row]()
    if checkpoint := folders.load_checkpoint(folder, settings):
        learner.restore(checkpoint.tensors, checkpoint.steps)
        rows = list(checkpoint.rows)
    else:
        folders.save_checkpoint(folder, folders.Checkpoint(0, learner.tensors(), rows), settings)
    _save_weights(learner, folder)
    log = EventLog(folder)
    log.catch_up(rows)
    seconds, began = rows[-1]["cpu_seconds"] if rows else 0.0, time.monotonic()
    charted, total = began, settings.updates * settings.rollout
    with progress_bars.bar(total, "step", on_measured is not None, learner.steps) as bar:
        while learner.updates < settings.updates:
            updates, measures = _next_stretch(learner.updates, settings)
            seconds -= time.process_time()
            learner.learn(updates)
            seconds += time.process_time()
            rows += [_measure(learner, seconds)] if measures else []
            folders.save_checkpoint(
                folder, folders.Checkpoint(learner.steps, learner.tensors(), rows), settings
            )
            _save_weights(learner, folder)
            bar.update(learner.steps - bar.n)
            if measures:
                history.write_csv(folder, rows)
                log.catch_up(rows)
                if on_measured:
                    bar.clear()
                    on_measured(rows[-1])
                if time.monotonic() - charted > _CHART_SECONDS:
                    history.write_chart(folder, {folder.name: rows})
                    gc.collect()  # A figure is 3 MB of cycles, which would pile up in a long run.
                    charted = time.monotonic()
            if time.monotonic() - began > pause_after:
                return False
    _finish(learner.policy(), settings, folder, rows)
    return True


if __name__ == "__main__":
    sys.argv.insert(1, "train")
    runpy.run_module("garbage_env", run_name="__main__")
