"""Trains runs on a Ray cluster that shares no disk with this machine.

A task takes a run's files, trains for a short while and returns them. So the local folder is never
far behind, and a task whose worker dies simply starts again from the files that it was given.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from garbage_env import cluster, files
from garbage_env.agents import seats
from garbage_env.train import folders, ppo
from garbage_env.train.settings import Settings

_TASK_SECONDS = 20


def _pack(folder: Path, pattern: str) -> dict[str, bytes]:
    found = (file for file in sorted(folder.glob(pattern)) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def _unpack(folder: Path, packed: Mapping[str, bytes]) -> None:
    for name, content in packed.items():
        with files.writing(folder / name):
            (folder / name).parent.mkdir(exist_ok=True)
        files.write(folder / name, content)


def _train_a_while(
    settings: Settings,
    opponents: Sequence[seats.Player],
    packed: Mapping[str, bytes],
    seconds: float,
) -> tuple[bool, dict[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _unpack(folder, packed)
        return ppo.train(settings, folder, opponents, pause_after=seconds), _pack(folder, "**/*")


def train(
    address: str,
    runs: Mapping[Path, Settings],
    opponents: Sequence[seats.Player],
    on_progress: Callable[[Path], None],
) -> None:
    """Train these claimed folders side by side."""
    joined = cluster.join(address)
    shared = joined.share(opponents)

    def submit(folder: Path) -> object:
        packed = _pack(folder, f"{folders.CHECKPOINTS}/step-*")
        return joined.submit(_train_a_while, runs[folder], shared, packed, _TASK_SECONDS)

    tasks = {submit(folder): folder for folder in runs}
    try:
        while tasks:
            task = joined.first_done(list(tasks))
            folder = tasks.pop(task)
            finished, packed = joined.collect(task)
            _unpack(folder, packed)
            folders.prune_checkpoints(folder)
            on_progress(folder)
            if not finished:
                tasks[submit(folder)] = folder
    finally:
        for task in tasks:
            joined.cancel(task)
