"""Saves and loads the checkpoints in a run's folder."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from garbage_env.agents import tensor_files
from garbage_env.agents.weights import CHECKPOINT_FORMAT
from garbage_env.errors import InputError
from garbage_env.kernel.layout import Array
from garbage_env.output import files
from garbage_env.output.run_folder import CHECKPOINTS, checkpoint_files
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs.metrics import Row

MAY_CHANGE = ("steps", "keep_checkpoints")  # The settings that a resume may change.


class Checkpoint(NamedTuple):
    steps: int
    tensors: Mapping[str, Array]
    rows: Sequence[Row]


def save(folder: Path, checkpoint: Checkpoint, settings: RunSettings) -> None:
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
    prune(folder, settings.keep_checkpoints, newest=file)


def prune(folder: Path, keep: int, newest: Path | None = None) -> None:
    """Keep the last few. Any after `newest` are damaged, and must not push out good ones."""
    good = [file for file in checkpoint_files(folder) if newest is None or file <= newest]
    for old in good[:-keep]:
        old.unlink()


def load(folder: Path, settings: RunSettings) -> Checkpoint | None:
    """The latest that is whole, or None if the run has not saved one yet."""
    found = checkpoint_files(folder)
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


def measurements(folder: Path, settings: RunSettings) -> Sequence[Row]:
    """A run's rows, from its checkpoint: the CSV may lag while another program holds it."""
    checkpoint = load(folder, settings)
    return checkpoint.rows if checkpoint else []
