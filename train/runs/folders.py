"""The settings in a training run's folder, and which others may resume it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from garbage_env.errors import InputError
from garbage_env.output import files, run_folder
from garbage_env.output.run_folder import RESULTS, SETTINGS, WEIGHTS, checkpoint_files
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints


def holds_run(folder: Path) -> bool:
    return (folder / SETTINGS).exists()


def by_seed(folder: Path, settings: RunSettings) -> dict[Path, RunSettings]:
    """The folder and the settings of each seed's own run."""
    if settings.seeds == 1:
        return {folder: settings}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    return {
        folder / f"seed-{seed}": dataclasses.replace(settings, seed=seed, seeds=1) for seed in seeds
    }


def check_resumable(folder: Path, saved: RunSettings, settings: RunSettings) -> None:
    if differing := saved.differences(settings, but=checkpoints.MAY_CHANGE):
        raise InputError(
            f"{folder} was started with other settings ({'; '.join(differing)}); "
            "resume with the same ones, or choose another --out"
        )
    numbers = [file.stem.removeprefix("step-") for file in checkpoint_files(folder)]
    if not numbers and (folder / WEIGHTS).exists():
        reason = "holds weights but no checkpoint, and starting again would overwrite them"
        raise run_folder.refusal(SETTINGS, f"{folder} {reason}")
    done = max((int(number) for number in numbers if number.isdecimal()), default=0)
    if done > settings.updates * settings.rollout:
        raise InputError(
            f"{folder} has taken {done:,} steps, which is past {settings.steps:,}; "
            f"--steps is the new total, so give {done} or more"
        )


def _saved(folder: Path, settings: RunSettings) -> RunSettings:
    saved = configs.saved(folder / SETTINGS)
    check_resumable(folder, saved, settings)
    return saved


def check(folder: Path, settings: RunSettings, resume: bool) -> RunSettings | None:
    """Refuse a folder before any work, and write nothing. Returns its saved settings."""
    if run_folder.check(folder, SETTINGS, resume):
        return _saved(folder, settings)
    if resume and settings.seeds == 1 and (seeds := sorted(folder.glob(f"seed-*/{SETTINGS}"))):
        reason = f"{folder} holds {seeds[0].parent.name} but no {SETTINGS}"
        raise run_folder.refusal(SETTINGS, reason)
    return None


@contextlib.contextmanager
def claim(folder: Path, settings: RunSettings, resume: bool) -> Iterator[None]:
    """Hold a folder for one run, and save its settings there."""
    import tomli_w

    with run_folder.claim(folder, SETTINGS, resume) as resumes:
        saved = _saved(folder, settings) if resumes else None
        if saved and saved.updates != settings.updates:
            with files.writing(folder / RESULTS):  # They are no longer those of its end.
                (folder / RESULTS).unlink(missing_ok=True)
        if saved != settings:
            files.write(folder / SETTINGS, tomli_w.dumps(settings.to_dict()))
        yield
