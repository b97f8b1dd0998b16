"""One training run, from top to bottom: resume, then update, measure and save until it ends.

An update is in `learning/learner.py`, and the network in `learning/layers.py`.
"""

import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from garbage_env import notices
from garbage_env.agents import seats, weights
from garbage_env.errors import InputError
from garbage_env.inputs import checks, reading
from garbage_env.output import files, run_folder
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, evaluation
from garbage_env.train.runs.logger import Reporter
from garbage_env.train.runs.metrics import Row

if TYPE_CHECKING:
    from garbage_env.train.learning.learner import Learner

_EARLY_UPDATES = 4  # Each of these is saved and measured: most of the learning is in them.


def train(
    settings: RunSettings,
    folder: Path,
    opponents: Sequence[seats.Player],
    on_measured: Callable[[Row], None] | None = None,
    pause_after: float = math.inf,
    start: weights.Stored | None = None,
) -> bool:
    """Start or go on with the run in a claimed folder. False if it paused after some seconds.

    `start` is the agent of `start_from`, which only a run with no checkpoint needs.
    """
    with notices.waiting("loading torch"):
        from garbage_env.train.learning.learner import Learner

    learner = Learner(settings, opponents)
    rows = _resume(learner, folder, start)
    if settings.algorithm == "dqn":  # A pause would lose its replay buffer.
        pause_after = math.inf
    cpu_seconds = rows[-1]["cpu_seconds"] if rows else 0.0
    saved_at, pause_at = learner.updates, time.monotonic() + pause_after
    steps = range(learner.steps, settings.updates * settings.rollout)

    with Reporter(folder, steps, on_measured) as report:
        report.resumed(rows)
        for update in range(learner.updates + 1, settings.updates + 1):
            began = time.process_time()
            learner.update()
            cpu_seconds += time.process_time() - began
            report.reached(learner.steps)

            if _is_measured(update, settings):
                rows.append(_measure(learner, cpu_seconds))
                _save(learner, rows, folder)
                report.measured(rows)
            elif update - saved_at == settings.checkpoint_every:
                _save(learner, rows, folder)
            else:
                continue
            saved_at = update
            if time.monotonic() > pause_at:
                return False
        report.finished(rows)

    if steps or not _has_results(folder):
        results = evaluation.final(learner.policy(), settings, learner.steps, report.has_bar)
        files.write(folder / run_folder.RESULTS, json.dumps(results, indent=2))
    return True


def _has_results(folder: Path) -> bool:
    try:
        checks.fields("results", reading.read_json(folder / run_folder.RESULTS), ["against"])
    except InputError:
        return False
    return True


def _measure(learner: "Learner", seconds: float) -> Row:
    rules, games = learner.settings.rules, learner.settings.eval_games
    effort = {"steps": learner.steps, "cpu_seconds": round(seconds, 2)}
    measured = evaluation.so_far(learner.policy(), rules, games, evaluation.PROGRESS_PRECISION)
    return effort | measured | learner.losses()


def _is_measured(update: int, settings: RunSettings) -> bool:
    spacing = math.ceil(settings.updates / settings.evaluations)
    return update <= _EARLY_UPDATES or update % spacing == 0 or update == settings.updates


def _resume(learner: "Learner", folder: Path, start: weights.Stored | None) -> list[Row]:
    """Restore the last checkpoint, or else save a first one. Returns the measurements so far."""
    checkpoint = checkpoints.load(folder, learner.settings)
    if checkpoint is None:
        if start is not None:
            learner.start_from(start)
        rows = [] if start is None else [_measure(learner, 0.0)]
        _save(learner, rows, folder)
        return rows
    learner.restore(checkpoint.tensors, checkpoint.steps)
    _save_weights(learner, folder)
    return list(checkpoint.rows)


def _save(learner: "Learner", rows: Sequence[Row], folder: Path) -> None:
    checkpoint = checkpoints.Checkpoint(learner.steps, learner.tensors(), rows)
    checkpoints.save(folder, checkpoint, learner.settings)
    _save_weights(learner, folder)


def _save_weights(learner: "Learner", folder: Path) -> None:
    notes = {"steps": learner.steps, "settings": learner.settings.to_dict()}
    weights.save(learner.policy(), folder / run_folder.WEIGHTS, **notes)
