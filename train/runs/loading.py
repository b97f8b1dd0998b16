"""Finds the runs in a folder, be it a run, its seeds, a sweep or the log of an `ArenaCallback`."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from garbage_env import rules
from garbage_env.agents import weights
from garbage_env.arena import Estimate
from garbage_env.arena.regret_checks import FAILED
from garbage_env.errors import InputError
from garbage_env.inputs import checks, reading
from garbage_env.output import run_folder
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, folders, metrics, reports, sweeps
from garbage_env.values.by_rules import is_exact

CALLBACK_FORMAT = 1
# These change how a run is kept or measured, and not what it learns.
_BESIDE_THE_POINT = (
    "format",
    "rules",
    "seed",
    "seeds",
    "keep_checkpoints",
    "eval_games",
    "final_games",
)
_DOUBTS = {
    FAILED: "it failed its check against the win rate",
    None: "an earlier release measured it without the unseen counts",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """One seed."""

    folder: Path
    seed: int | None
    settings: dict[str, Any]
    rules: rules.Rules
    family: Path | None = None  # Only runs of one family can be seeds of each other.
    has_ended: bool = False
    rows: Sequence[metrics.Row] = ()
    steps: int = 0
    rate: Estimate | None = None  # The best measurement there is, at `steps`.
    regret: float | None = None
    regret_doubt: str | None = None  # Why its regret may mislead.


def _with_rows(run: Run) -> Run:
    if not (run.folder / metrics.CSV).exists():
        return dataclasses.replace(run, has_ended=False)
    *_, last = rows = metrics.read_csv(run.folder)
    rate = Estimate(last["adjusted_win_rate"], last["adjusted_low"], last["adjusted_high"])
    steps, regret = int(last["steps"]), last["regret_per_match"]
    return dataclasses.replace(run, rows=rows, steps=steps, rate=rate, regret=regret)


def _check_trained_so(folder: Path, settings: RunSettings) -> None:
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
    for file in (folder / run_folder.START, folder.resolve().parent / run_folder.START):
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    return "unknown"


def _trained(folder: Path, settings: RunSettings) -> Run:
    own = {key: one for key, one in settings.to_dict().items() if key not in _BESIDE_THE_POINT}
    _check_trained_so(folder, settings)
    own |= {"start_checksum": _start_checksum(folder)} if settings.start_from else {}
    run = _with_rows(Run(folder, settings.seed, own, settings.rules))
    if not (file := folder / run_folder.RESULTS).exists() or not run.rows:
        return run
    results = reading.read_json(file)
    try:
        final, steps = results["against"][metrics.YARDSTICK], int(results["steps"])
        rate = Estimate(*(float(final["adjusted_win_rate"][key]) for key in Estimate._fields))
        regret = float(final["regret_per_match"]["mean"])
        doubt = None if is_exact(run.rules) else _DOUBTS.get(reports.regret_verdict(final))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not as training wrote it ({error!r})") from None
    # A seed that an extension has yet to reach still has the results of its earlier end.
    has_ended = steps >= settings.steps
    return dataclasses.replace(
        run, steps=steps, rate=rate, regret=regret, regret_doubt=doubt, has_ended=has_ended
    )


def read_callback(folder: Path) -> dict[str, Any]:
    file = folder / run_folder.CALLBACK
    data = reading.read_json(file)
    try:
        checks.version("callback", checks.fields("it", data, ["format"])["format"], CALLBACK_FORMAT)
        checks.fields("it", data, ["seed", "settings", "rules", "ended"])
        if data["seed"] is not None:
            checks.integer("seed", data["seed"], 0)
        checks.fields("settings", data["settings"], [])
        checks.boolean("ended", data["ended"])
        return data | {"rules": rules.resolve(checks.fields("rules", data["rules"], []))}
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _logged(folder: Path) -> Run:
    """A log cannot tell all that its program did, so only its folder's name makes it a seed."""
    data, place = read_callback(folder), folder.resolve()
    family = place.parent if _is_a_seed(place) else place
    return _with_rows(
        Run(folder, data["seed"], data["settings"], data["rules"], family, data["ended"])
    )


def _is_a_seed(folder: Path) -> bool:
    return bool(re.fullmatch("seed-[0-9]+", folder.name))


def _seeds(folder: Path, settings: RunSettings) -> Iterator[Run]:
    for run, its_settings in folders.by_seed(folder, settings).items():
        if folders.holds_run(run):  # One seed may have been extended alone.
            saved = configs.saved(run / run_folder.SETTINGS)
            its_settings = saved if saved.steps >= its_settings.steps else its_settings
        yield _trained(run, its_settings)


def runs_in(folder: Path) -> list[Run]:
    if (folder / run_folder.SETTINGS).is_file():
        return list(_seeds(folder, configs.saved(folder / run_folder.SETTINGS)))
    if sweeps.holds_sweep(folder):
        listed = sweeps.read(folder).items()
        return [run for name, settings in listed for run in _seeds(folder / name, settings)]
    if (folder / run_folder.CALLBACK).is_file():
        return [_logged(folder)]
    seeds = [one for one in folder.glob("seed-*") if _is_a_seed(one) and one.is_dir()]
    if not seeds:
        raise InputError(
            f"{folder} holds no {run_folder.SETTINGS}; name a run's folder, a sweep's or an "
            "ArenaCallback's"
        )
    return [run for one in sorted(seeds, key=lambda one: int(one.name[5:])) for run in runs_in(one)]
