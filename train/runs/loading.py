"""Reads the runs in a folder, be it a run, its seeds, a sweep or the log of an `ArenaCallback`."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from garbage_env.agents import weights
from garbage_env.arena.regret_checks import FAILED
from garbage_env.errors import InputError
from garbage_env.inputs import checks, reading
from garbage_env.output.run_folder import CALLBACK, CSV, RESULTS, SETTINGS, START, SWEEP
from garbage_env.rules import Rules, resolve
from garbage_env.stats import Estimate
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, folders, metrics, reports, sweeps
from garbage_env.values.by_rules import is_exact

CALLBACK_FORMAT = 1
SEED_FOLDER = re.compile("seed-[0-9]+")
# These change how a run is kept or measured, and not what it learns.
_BOOKKEEPING = ("format", "seed", "seeds", "keep_checkpoints", "eval_games", "final_games")
_REGRET_DOUBTS = {
    FAILED: "it failed its check against the win rate",
    None: "an earlier release measured it without the unseen counts",
}


class Measurement(NamedTuple):
    steps: int
    rate: Estimate
    regret: float
    regret_doubt: str | None = None  # Why its regret may mislead.


@dataclass(eq=False)
class TrainingRun:
    """One seed."""

    folder: Path
    seed: int | None
    settings: dict[str, Any]
    rules: Rules
    family: Path | None = None  # Only runs of one family can be seeds of each other.
    has_ended: bool = False
    rows: Sequence[metrics.Row] = ()
    latest: Measurement | None = None


def _read_progress(run: TrainingRun) -> None:
    if (run.folder / CSV).exists():
        run.rows = metrics.read_csv(run.folder)
        last = run.rows[-1]
        run.latest = Measurement(int(last["steps"]), metrics.rate(last), last["regret_per_match"])


def _read_results(file: Path, rules: Rules) -> Measurement:
    results = reading.read_json(file)
    try:
        final = results["against"][metrics.OPPONENT]
        return Measurement(
            int(results["steps"]),
            Estimate(*(float(final["adjusted_win_rate"][key]) for key in Estimate._fields)),
            float(final["regret_per_match"]["mean"]),
            None if is_exact(rules) else _REGRET_DOUBTS.get(reports.regret_verdict(final)),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not as training wrote it ({error!r})") from None


def _check_not_edited(folder: Path, settings: RunSettings) -> None:
    try:
        used = configs.from_mapping(weights.read(folder).settings)
    except InputError:  # The measurements do not need the weights.
        return
    if differing := used.differences(settings, but=checkpoints.MAY_CHANGE):
        raise InputError(
            f"{folder} was trained with other settings than are saved for it "
            f"({'; '.join(differing)}); undo that edit"
        )


def _start_checksum(folder: Path) -> str:
    """One path may have held different agents at different times."""
    for file in (folder / START, folder.resolve().parent / START):
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    return "unknown"


def _read_run(folder: Path, settings: RunSettings) -> TrainingRun:
    _check_not_edited(folder, settings)
    compared = settings.to_dict()
    for key in ("rules", *_BOOKKEEPING):
        del compared[key]
    if settings.start_from:
        compared["start_checksum"] = _start_checksum(folder)
    _read_progress(run := TrainingRun(folder, settings.seed, compared, settings.rules))
    if run.rows and (folder / RESULTS).exists():
        run.latest = _read_results(folder / RESULTS, settings.rules)
        # A seed that an extension has yet to reach still has the results of its earlier end.
        run.has_ended = run.latest.steps >= settings.steps
    return run


def _read_seeds(folder: Path, settings: RunSettings) -> Iterator[TrainingRun]:
    for seed_folder, planned in folders.by_seed(folder, settings).items():
        saved = configs.saved(seed_folder / SETTINGS) if folders.holds_run(seed_folder) else planned
        # One seed may have been extended alone.
        yield _read_run(seed_folder, saved if saved.steps >= planned.steps else planned)


def read_callback(folder: Path) -> dict[str, Any]:
    data = reading.read_json(file := folder / CALLBACK)
    try:
        checks.version("callback", checks.fields("it", data, ["format"])["format"], CALLBACK_FORMAT)
        checks.fields("it", data, ["seed", "settings", "rules", "ended"])
        if data["seed"] is not None:
            checks.integer("seed", data["seed"], 0)
        checks.fields("settings", data["settings"], [])
        checks.boolean("ended", data["ended"])
        return data | {"rules": resolve(checks.fields("rules", data["rules"], []))}
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _read_log(folder: Path) -> TrainingRun:
    """A log cannot tell all that its program did, so only its folder's name makes it a seed."""
    data, path = read_callback(folder), folder.resolve()
    family = path.parent if SEED_FOLDER.fullmatch(path.name) else path
    _read_progress(
        run := TrainingRun(folder, data["seed"], data["settings"], data["rules"], family)
    )
    run.has_ended = data["ended"] and bool(run.rows)
    return run


def runs_in(folder: Path) -> list[TrainingRun]:
    if (folder / SETTINGS).is_file():
        return list(_read_seeds(folder, configs.saved(folder / SETTINGS)))
    if (folder / SWEEP).is_file():
        listed = sweeps.read(folder).items()
        return [run for name, settings in listed for run in _read_seeds(folder / name, settings)]
    if (folder / CALLBACK).is_file():
        return [_read_log(folder)]
    seeds = [path for path in folder.glob("seed-*/") if SEED_FOLDER.fullmatch(path.name)]
    if not seeds:
        raise InputError(
            f"{folder} holds no {SETTINGS}; name a run's folder, a sweep's or an ArenaCallback's"
        )
    seeds.sort(key=lambda path: int(path.name.removeprefix("seed-")))
    return [run for path in seeds for run in runs_in(path)]
