"""A run's folder: its lock, its settings and its checkpoints. docs/formats.md lists the files."""

import contextlib
import dataclasses
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from garbage_env.agents import tensor_files
from garbage_env.agents.weights import CHECKPOINT_FORMAT, RUN_WEIGHTS
from garbage_env.errors import InputError
from garbage_env.kernel.layout import Array
from garbage_env.output import files
from garbage_env.output.locks import LOCK, locked
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import metrics
from garbage_env.train.runs.warm_start import CHECKPOINTS, checkpoints

SETTINGS, RESULTS, START = "settings.toml", "results.json", "start.safetensors"
SWEEP, CALLBACK = "sweep.json", "callback.json"  # These stand in the place of SETTINGS.
_OURS = (SETTINGS, RESULTS, CHECKPOINTS, RUN_WEIGHTS, metrics.CSV, metrics.CHART, START)
MAY_CHANGE = ("steps", "keep_checkpoints")  # On --resume.


class Checkpoint(NamedTuple):
    steps: int
    tensors: Mapping[str, Array]
    rows: Sequence[metrics.Row]


def holds_run(folder: Path) -> bool:
    return (folder / SETTINGS).exists()


def check_unused(folder: Path, missing: str, option: str = "--out") -> None:
    """Refuse a folder that lacks the file `missing`, but has others of our names."""
    for name in (SWEEP, CALLBACK, *_OURS):
        if (folder / name).exists():
            raise InputError(f"{folder} holds {name} but no {missing}; choose another {option}")


def check_goes_on(folder: Path, saved: RunSettings, settings: RunSettings) -> None:
    if differing := saved.differences(settings, but=MAY_CHANGE):
        raise InputError(
            f"{folder} was started with other settings ({'; '.join(differing)}); "
            "resume with the same ones, or choose another --out"
        )
    taken = (re.fullmatch("step-([0-9]+)", file.stem) for file in checkpoints(folder))
    done = max((int(found[1]) for found in taken if found), default=0)
    if done > settings.updates * settings.rollout:
        raise InputError(
            f"{folder} has taken {done:,} steps, which is past {settings.steps:,}; "
            f"--steps is the new total, so give {done} or more"
        )


def _check_vacant(folder: Path, settings: RunSettings, resume: bool) -> RunSettings | None:
    """Returns the settings that are saved there, if any."""
    if not holds_run(folder):
        check_unused(folder, SETTINGS)
        # What is left of a run with several seeds.
        if resume and settings.seeds == 1 and (left := sorted(folder.glob(f"seed-*/{SETTINGS}"))):
            raise InputError(
                f"{folder} holds {left[0].parent.name} but no {SETTINGS}; choose another --out"
            )
        return None
    if not resume:
        raise InputError(f"{folder} holds a run; add --resume to go on, or choose another --out")
    saved = configs.saved(folder / SETTINGS)
    check_goes_on(folder, saved, settings)
    if (folder / RUN_WEIGHTS).exists() and not checkpoints(folder):
        raise InputError(
            f"{folder} holds weights but no checkpoint, and starting again would overwrite them; "
            "choose another --out"
        )
    return saved


def check(folder: Path, settings: RunSettings, resume: bool) -> RunSettings | None:
    """Refuse now what `claim` would refuse, and change nothing. Returns its saved settings."""
    with locked(folder) if (folder / LOCK).exists() else contextlib.nullcontext():
        return _check_vacant(folder, settings, resume)


@contextlib.contextmanager
def claim(folder: Path, settings: RunSettings, resume: bool) -> Iterator[None]:
    """Hold a folder for one run, and save its settings there."""
    import tomli_w

    with locked(folder):
        saved = _check_vacant(folder, settings, resume)
        if (
            saved and saved.updates != settings.updates
        ):  # Its results are no longer those of its end.
            with files.writing(folder / RESULTS):
                (folder / RESULTS).unlink(missing_ok=True)
        if saved != settings:
            files.write(folder / SETTINGS, tomli_w.dumps(settings.to_dict()))
        yield


def save_checkpoint(folder: Path, checkpoint: Checkpoint, settings: RunSettings) -> None:
    file = folder / CHECKPOINTS / f"step-{checkpoint.steps:013}.safetensors"
    header = {
        "kind": "checkpoint",
        "format": CHECKPOINT_FORMAT,
        "steps": checkpoint.steps,
        "rows": [list(row.items()) for row in checkpoint.rows],  # Pairs keep their order.
        "settings": settings.to_dict(),
    }
    with files.writing(file):
        file.parent.mkdir(exist_ok=True)
        files.write(file, tensor_files.encode(checkpoint.tensors, header))
    prune_checkpoints(folder, file, settings.keep_checkpoints)


def prune_checkpoints(folder: Path, newest: Path | None = None, keep: int = 3) -> None:
    """Keep the last few. Any after `newest` are damaged, and must not push out good ones."""
    good = [file for file in checkpoints(folder) if newest is None or file <= newest]
    for old in good[:-keep]:
        old.unlink()


def load_checkpoint(folder: Path, settings: RunSettings) -> Checkpoint | None:
    """The latest that is whole, or None if the run has not saved one yet."""
    found = checkpoints(folder)
    for file in reversed(found):
        try:
            tensors, header = tensor_files.read(file, "checkpoint", CHECKPOINT_FORMAT)
        except InputError as error:
            if file == found[0]:
                raise InputError(
                    f"no checkpoint in {folder} can be used; {file.name}: {error}"
                ) from None
            warnings.warn(f"skipping {file}: {error}", stacklevel=2)
            continue
        saved = configs.from_mapping(header["settings"])
        if differing := saved.differences(settings, but=MAY_CHANGE):
            raise InputError(f"{file} was made with other settings ({'; '.join(differing)})")
        return Checkpoint(header["steps"], tensors, [dict(row) for row in header["rows"]])
    return None


def measurements(folder: Path, settings: RunSettings) -> Sequence[metrics.Row]:
    """A run's rows, from its checkpoint: the CSV may lag while another program holds it."""
    checkpoint = load_checkpoint(folder, settings)
    return checkpoint.rows if checkpoint else []


def by_seed(folder: Path, settings: RunSettings) -> dict[Path, RunSettings]:
    """The folder and the settings of each seed's own run."""
    if settings.seeds == 1:
        return {folder: settings}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    return {
        folder / f"seed-{seed}": dataclasses.replace(settings, seed=seed, seeds=1) for seed in seeds
    }
