"""Trains runs on a Ray cluster that shares no disk with this machine.

A task takes a run's files, trains for a short while and returns them. So the local folder is never
far behind, and a task whose worker dies simply starts again from the files that it was given.
"""

import collections
import contextlib
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from garbage_env.agents import parcels, seats
from garbage_env.output import files
from garbage_env.parallel import cluster
from garbage_env.train import event_log, extra, folders, history, ppo
from garbage_env.train.settings import Settings

_TASK_SECONDS = 20
_MOST_AT_ONCE = 128  # Each holds a lock, and some systems allow only 256 open files.


def _pack(folder: Path, pattern: str) -> dict[str, bytes]:
    found = (file for file in sorted(folder.glob(pattern)) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def _unpack(folder: Path, packed: Mapping[str, bytes]) -> None:
    for name, content in packed.items():
        with files.writing(folder / name):
            (folder / name).parent.mkdir(exist_ok=True)
        is_report = name in (history.CSV, history.CHART)
        with history.unless_open_elsewhere() if is_report else contextlib.nullcontext():
            files.write(folder / name, content)


def _train_a_while(
    opponents: Sequence[seats.Player],
    settings: Settings,
    packed: Mapping[str, bytes],
    seconds: float,
) -> tuple[bool, dict[str, bytes]]:
    extra.require_extra()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _unpack(folder, packed)
        finished = ppo.train(settings, folder, opponents, pause_after=seconds)
        shutil.rmtree(folder / event_log.FOLDER)  # The local log is added to, never replaced.
        return finished, _pack(folder, "**/*")


def _take_in(folder: Path, settings: Settings, packed: Mapping[str, bytes]) -> history.Row:
    """Bring a folder up to date with what a task sent back. Returns its last measurement."""
    _unpack(folder, packed)
    folders.prune_checkpoints(folder)
    rows = folders.measurements(folder, settings)
    event_log.EventLog(folder).catch_up(rows)
    return rows[-1]


def train(
    address: str,
    runs: Mapping[Path, Settings],
    resume: bool,
    opponents: Sequence[seats.Player],
    on_progress: Callable[[history.Row, str], None],
) -> None:
    """Claim and train these folders, side by side."""
    joined = cluster.join(address)
    shared = joined.share(parcels.for_travel(opponents))
    waiting, tasks = collections.deque(runs), dict[Any, tuple[Path, contextlib.ExitStack]]()

    def submit(folder: Path, claim: contextlib.ExitStack) -> None:
        packed = _pack(folder, f"{folders.CHECKPOINTS}/step-*")
        task = joined.submit(_train_a_while, shared, runs[folder], packed, _TASK_SECONDS)
        tasks[task] = folder, claim

    def cancel_the_rest() -> None:
        for task in tasks:
            joined.cancel(task)

    with contextlib.ExitStack() as claims:
        claims.callback(cancel_the_rest)
        while waiting or tasks:
            while waiting and len(tasks) < _MOST_AT_ONCE:
                folder, claim = waiting.popleft(), claims.enter_context(contextlib.ExitStack())
                claim.enter_context(folders.claim(folder, runs[folder], resume))
                submit(folder, claim)
            task = joined.first_done(list(tasks))
            folder, claim = tasks.pop(task)
            finished, packed = joined.collect(task)
            on_progress(_take_in(folder, runs[folder], packed), f"{folder.name}: ")
            if finished:
                claim.close()
            else:
                submit(folder, claim)
