"""A run's folder: its lock, its settings and its checkpoints. docs/formats.md lists the files."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from garbage_env.agents import tensor_files
from garbage_env.agents.weights import RUN_WEIGHTS
from garbage_env.errors import InputError
from garbage_env.kernel.layout import Array
from garbage_env.output import files
from garbage_env.train import history
from garbage_env.train import settings as configs
from garbage_env.train.settings import Settings

SETTINGS, RESULTS, CHECKPOINTS, LOCK = "settings.toml", "results.json", "checkpoints", ".lock"
CHECKPOINT_FORMAT = 1
_CHECKPOINTS_KEPT = 3
_OURS = (SETTINGS, RESULTS, CHECKPOINTS, RUN_WEIGHTS, history.CSV, history.CHART)


class Checkpoint(NamedTuple):
    steps: int
    tensors: Mapping[str, Array]
    rows: Sequence[history.Row]


def holds_run(folder: Path) -> bool:
    return (folder / SETTINGS).exists()


def _check_vacant(folder: Path, settings: Settings, resume: bool) -> None:
    if not holds_run(folder):
        taken = [name for name in _OURS if (folder / name).exists()]
        if resume and settings.seeds == 1:  # What is left of a run with several seeds.
            taken += [file.parent.name for file in sorted(folder.glob(f"seed-*/{SETTINGS}"))]
        if taken:
            raise InputError(f"{folder} holds {taken[0]} but no {SETTINGS}; choose another --out")
    elif not resume:
        raise InputError(f"{folder} holds a run; add --resume to go on, or choose another --out")
    elif differing := configs.load(folder / SETTINGS).differences(settings):
        raise InputError(
            f"{folder} was started with other settings ({'; '.join(differing)}); "
            "resume with the same ones, or choose another --out"
        )
    elif (folder / RUN_WEIGHTS).exists() and not _checkpoints(folder):
        raise InputError(
            f"{folder} holds weights but no checkpoint, and starting again would overwrite them; "
            "choose another --out"
        )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(folder / LOCK, timeout=0)
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"another run is using {folder}; wait, or choose another --out"
            ) from None
    try:
        yield
    finally:
        lock.release()


def check(folder: Path, settings: Settings, resume: bool) -> None:
    """Refuse now what `claim` would refuse, and change nothing."""
    with _locked(folder) if (folder / LOCK).exists() else contextlib.nullcontext():
        _check_vacant(folder, settings, resume)


@contextlib.contextmanager
def claim(folder: Path, settings: Settings, resume: bool) -> Iterator[None]:
    """Hold a folder for one run. The system drops the lock if the process dies."""
    import tomli_w

    with _locked(folder):
        _check_vacant(folder, settings, resume)
        if not holds_run(folder):
            files.write(folder / SETTINGS, tomli_w.dumps(settings.to_dict()))
        yield


def _checkpoints(folder: Path) -> list[Path]:
    return sorted((folder / CHECKPOINTS).glob("step-*.safetensors"))


def save_checkpoint(folder: Path, checkpoint: Checkpoint, settings: Settings) -> None:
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
    prune_checkpoints(folder, file)


def prune_checkpoints(folder: Path, newest: Path | None = None) -> None:
    """Keep the last few. Any after `newest` are damaged, and must not push out good ones."""
    good = [file for file in _checkpoints(folder) if newest is None or file <= newest]
    for old in good[:-_CHECKPOINTS_KEPT]:
        old.unlink()


def load_checkpoint(folder: Path, settings: Settings) -> Checkpoint | None:
    """The latest that is whole, or None if the run has not saved one yet."""
    found = _checkpoints(folder)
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
        if differing := configs.from_mapping(header["settings"]).differences(settings):
            raise InputError(f"{file} was made with other settings ({'; '.join(differing)})")
        return Checkpoint(header["steps"], tensors, [dict(row) for row in header["rows"]])
    return None


def measurements(folder: Path, settings: Settings) -> Sequence[history.Row]:
    """A run's rows, from its checkpoint: the CSV may lag while another program holds it."""
    checkpoint = load_checkpoint(folder, settings)
    return checkpoint.rows if checkpoint else []


def by_seed(folder: Path, settings: Settings) -> dict[Path, Settings]:
    """The folder and the settings of each seed's own run."""
    if settings.seeds == 1:
        return {folder: settings}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    return {
        folder / f"seed-{seed}": dataclasses.replace(settings, seed=seed, seeds=1) for seed in seeds
    }
